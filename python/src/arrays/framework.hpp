#pragma once

// What is known about a type of array. pixfuse/_frameworks.py describes each framework; this caches its answers.

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "arrays/array.hpp"
#include "arrays/dlpack.hpp"
#include "arrays/streams.hpp"

namespace pixfuse::python {

class Framework {
public:
    enum class Protocol : std::uint8_t {
        number,    ///< NumPy's scalars.
        buffer,    ///< NumPy's arrays.
        exchange,  ///< DLPack's table of C functions.
        image,     ///< pixfuse's own.
        methods,   ///< `__dlpack__` or `__cuda_array_interface__`, if the object has either.
    };

    static Framework& of(nb::handle object);

    Protocol protocol = Protocol::methods;
    const dlpack::Exchange* exchange = nullptr;
    bool immutable = false;
    bool is_torch = false;
    nb::object mark_written;  ///< None, or a function to call on each array given as `out`.
    nb::object check_modes;   ///< Takes an operation's name and an array, and raises if the work must not run.

    [[nodiscard]] bool has_current_stream() const { return exchange != nullptr || !current_stream_.is_none(); }
    [[nodiscard]] StreamHandle current_stream(Device device) const;

    /// Whether the framework may be recording this thread's work, as a tracer does. `check_modes` then decides.
    [[nodiscard]] bool has_modes() const {
        return !mode_probe_.is_none() && nb::bool_(checked(PyObject_CallNoArgs(mode_probe_.ptr())));
    }

    [[nodiscard]] bool allocates() const { return !allocator_.is_none(); }

    /// A new row-major array with the dtype, device and shape of `like`.
    nb::object allocate(const Array& like);

private:
    explicit Framework(nb::handle type);

    /// A function of the shape, with its keyword arguments laid out for a vector call.
    struct Allocator {
        nb::object function;
        nb::object keywords;
        std::vector<nb::object> values;
    };

    const Allocator& allocator_for(DType dtype, Device device);

    nb::object allocator_;
    nb::object current_stream_;
    nb::object mode_probe_;
    bool takes_strides_ = false;
    std::map<std::pair<DType, int>, Allocator> allocators_;
};

}  // namespace pixfuse::python
