#include "arrays/dtypes.hpp"

#include <array>
#include <string_view>

namespace pixfuse::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Names {
    DType dtype;
    const char* python;
    char kind;
    Code code;
};

constexpr std::array<Names, 13> table{{
    {DType::boolean, "bool", 'b', Code::Bool},
    {DType::u8, "uint8", 'u', Code::UInt},
    {DType::s8, "int8", 'i', Code::Int},
    {DType::u16, "uint16", 'u', Code::UInt},
    {DType::s16, "int16", 'i', Code::Int},
    {DType::u32, "uint32", 'u', Code::UInt},
    {DType::s32, "int32", 'i', Code::Int},
    {DType::u64, "uint64", 'u', Code::UInt},
    {DType::s64, "int64", 'i', Code::Int},
    {DType::f16, "float16", 'f', Code::Float},
    {DType::bf16, "bfloat16", 'V', Code::Bfloat},
    {DType::f32, "float32", 'f', Code::Float},
    {DType::f64, "float64", 'f', Code::Float},
}};

const Names& names_of(DType dtype) { return table[static_cast<std::size_t>(dtype)]; }

template <class Matches>
std::optional<DType> find(Matches matches) {
    const auto* row = std::find_if(table.begin(), table.end(), matches);
    return row == table.end() ? std::nullopt : std::optional(row->dtype);
}

}  // namespace

const char* python_name(DType dtype) { return names_of(dtype).python; }

std::string with_python_names(std::string_view message) {
    std::string text;
    while (!message.empty()) {
        const std::string_view word = message.substr(0, std::max<std::size_t>(message.find_first_of(" ,;:()"), 1));
        const auto dtype = find([&](const Names& row) { return word == name_of(row.dtype); });
        text += dtype ? python_name(*dtype) : word;
        message.remove_prefix(word.size());
    }
    return text;
}

nb::object python_dtype(DType dtype) {
    const nb::str name(python_name(dtype));
    return dtype == DType::bf16 ? nb::object(name) : nb::module_::import_("numpy").attr("dtype")(name);
}

DType read_dtype(nb::handle object, Argument argument) {
    static const nb::handle name_of_dtype = imported("pixfuse._frameworks", "name_of_dtype");
    const nb::object text = nb::isinstance<nb::str>(object) ? nb::borrow(object) : name_of_dtype(object);
    const std::string_view name = nb::borrow<nb::str>(text).c_str();
    if (const auto dtype = find([&](const Names& row) { return name == row.python; })) {
        return *dtype;
    }
    argument.bad_type(
        "is {}; use bool, uint8, int8, uint16, int16, uint32, int32, int64, float16, bfloat16, float32 or float64",
        show(object));
}

char kind_of(DType dtype) { return names_of(dtype).kind; }

std::optional<DType> dtype_of_kind(char kind, std::int64_t bytes) {
    // V is any raw record, so it does not identify bfloat16.
    return find([&](const Names& row) { return kind != 'V' && row.kind == kind && size_of(row.dtype) == bytes; });
}

nb::dlpack::dtype to_dlpack(DType dtype) {
    return {static_cast<std::uint8_t>(names_of(dtype).code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

std::optional<DType> from_dlpack(nb::dlpack::dtype dtype) {
    return find([&](const Names& row) { return to_dlpack(row.dtype) == dtype; });
}

}  // namespace pixfuse::python
