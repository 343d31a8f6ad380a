#include "arrays/framework.hpp"

#include <unordered_map>

#include "arrays/dtypes.hpp"
#include "arrays/owned_array.hpp"

namespace pixfuse::python {
namespace {

const dlpack::Exchange* exchange_of(nb::handle type) {
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), dlpack::Exchange::capsule) == 0) {
        return nullptr;
    }
    const auto* table = static_cast<const dlpack::Exchange*>(nb::borrow<nb::capsule>(capsule).data());
    while (table != nullptr && table->version.major != dlpack::major_version) {
        table = table->older;
    }
    return table;
}

}  // namespace

Framework::Framework(nb::handle type) : exchange(exchange_of(type)) {
    const nb::object traits = nb::module_::import_("pixfuse._frameworks").attr("describe")(type);
    const auto flag = [&](const char* name) { return nb::cast<bool>(traits.attr(name)); };
    immutable = flag("immutable");
    is_torch = flag("is_torch");
    mode_probe_ = traits.attr("mode_probe");
    check_modes = traits.attr("check_modes");
    mark_written = traits.attr("mark_written");
    allocator_ = traits.attr("allocator");
    current_stream_ = traits.attr("current_stream");
    takes_strides_ = flag("takes_strides");
    if (flag("number")) {
        protocol = Protocol::number;
    } else if (flag("buffer")) {
        protocol = Protocol::buffer;
    } else if (type.is(nb::type<OwnedArray>())) {
        protocol = Protocol::image;
    } else if (exchange != nullptr && exchange->tensor_from_object != nullptr && allocates()) {
        // That function gives no read-only flag, so it suits only the frameworks whose traits are known.
        protocol = Protocol::exchange;
    }
}

Framework& Framework::of(nb::handle object) {
    // Never destroyed, since it holds Python objects; the GIL guards it.
    static auto& known = *new std::unordered_map<PyObject*, Framework>;
    const nb::handle type = object.type();
    if (const auto found = known.find(type.ptr()); found != known.end()) {
        return found->second;
    }
    Framework framework(type);
    // A weak reference, so that the cache does not keep a user's class alive, with all that its methods capture.
    const auto forget = [key = type.ptr()](nb::handle reference) {
        const auto entry = known.extract(key);
        reference.dec_ref();
    };
    nb::weakref(type, nb::cpp_function(forget)).release();
    return known.try_emplace(type.ptr(), std::move(framework)).first->second;
}

StreamHandle Framework::current_stream(Device device) const {
    if (exchange == nullptr) {
        return read_stream(current_stream_(device.index), device, "current stream");
    }
    void* native = nullptr;
    if (exchange->current_stream(nb::device::cuda::value, device.index, &native) != 0) {
        nb::raise_python_error();
    }
    return {wrap_stream(reinterpret_cast<std::uintptr_t>(native), device), {}};
}

const Framework::Allocator& Framework::allocator_for(DType dtype, Device device) {
    const std::pair key(dtype, device.is_cuda() ? device.index : -1);
    if (const auto found = allocators_.find(key); found != allocators_.end()) {
        return found->second;
    }
    const nb::object partial = allocator_(python_name(dtype), device.is_cuda() ? nb::cast(device.index) : nb::none());
    const nb::dict keywords = partial.attr("keywords");
    Allocator allocator{partial.attr("func"), nb::tuple(nb::handle(keywords)), {}};
    for (const auto& [name, value] : keywords) {
        allocator.values.push_back(nb::borrow(value));
    }
    return allocators_.try_emplace(key, std::move(allocator)).first->second;
}

nb::object Framework::allocate(const Array& like) {
    const Allocator& allocator = allocator_for(like.dtype, like.device);
    const nb::tuple shape = like.shape_tuple();
    nb::object strides;
    std::array<PyObject*, 6> arguments{shape.ptr()};
    std::size_t positional = 1;
    if (takes_strides_) {
        Array packed = like;
        packed.make_contiguous();
        strides = tuple_of(packed.strides, packed.rank, size_of(packed.dtype));
        arguments[positional++] = strides.ptr();
    }
    for (std::size_t index = 0; index < allocator.values.size(); ++index) {
        arguments.at(positional + index) = allocator.values[index].ptr();
    }
    return checked(
        PyObject_Vectorcall(allocator.function.ptr(), arguments.data(), positional, allocator.keywords.ptr()));
}

}  // namespace pixfuse::python
