#pragma once

// The types that an operation's parameters can have. Each says how the stubs annotate it, and how it is read.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "arrays/dtypes.hpp"
#include "binding/call.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::python {

/// An expression, an array or a number.
struct Operand : Expr {};

/// An expression or an array that has a height and a width.
struct Input : Expr {};

/// An image, or None for every pixel.
struct Mask : Expr {};

/// `per_channel=`, and the axes that the results have with it and without it.
template <Yields With, Yields Without>
struct ChannelFlag {
    bool value;
};

/// Keeps the channel axis of a pooled statistic.
using PerChannel = ChannelFlag<Yields::statistic, Yields::pooled>;

enum class Rescaling : std::uint8_t { inf, l1, l2, minmax };

nb::tuple read_fields(nb::handle object, std::size_t count, const char* fields, Argument argument);
double read_real(nb::handle object, Argument argument);
std::int64_t read_integer(nb::handle object, std::int64_t limit, Argument argument);
bool read_flag(nb::handle object, Argument argument);
Box read_box(nb::handle object, Argument argument);
Interval read_interval(nb::handle object, Argument argument);
std::vector<Expr> read_parts(Call& call, nb::handle object, const char* name);
std::size_t read_choice(nb::handle object, std::span<const char* const> choices, Argument argument);

template <class T>
struct Parameter;

template <>
struct Parameter<Operand> {
    using Given = Annotated<"pixfuse._types.Operand">;
    static Operand read(Call& call, nb::handle object, const char* name) { return {call.operand(object, name)}; }
};

template <>
struct Parameter<Input> {
    using Given = Annotated<"pixfuse._types.ImageLike">;
    static Input read(Call& call, nb::handle object, const char* name) { return {call.image(object, name)}; }
};

template <>
struct Parameter<Mask> {
    using Given = Annotated<"pixfuse._types.ImageLike">;
    static Mask read(Call& call, nb::handle object, const char* name) { return {call.mask(object, name)}; }
};

template <>
struct Parameter<std::vector<Expr>> {
    using Given = Annotated<"collections.abc.Sequence[pixfuse._types.Operand]">;
    static constexpr auto read = read_parts;
};

template <Yields With, Yields Without>
struct Parameter<ChannelFlag<With, Without>> {
    using Given = Annotated<"bool">;
    static ChannelFlag<With, Without> read(Call& call, nb::handle object, const char* name) {
        const bool value = read_flag(object, {call.operation, name});
        call.yields = value ? With : Without;
        return {value};
    }
};

template <class T>
struct Parameter<std::optional<T>> {
    using Given = typename Parameter<T>::Given;
    static std::optional<T> read(Call& call, nb::handle object, const char* name) {
        return object.is_none() ? std::nullopt : std::optional(Parameter<T>::read(call, object, name));
    }
};

/// A parameter that a plain function reads.
template <Text Annotation, auto Read>
struct Plain {
    using Given = Annotated<Annotation>;
    static auto read(Call& call, nb::handle object, const char* name) { return Read(object, {call.operation, name}); }
};

inline int read_int(nb::handle object, Argument argument) {
    return static_cast<int>(read_integer(object, INT32_MAX, argument));
}

/// Strings for an enumeration's values, in order from `First`.
template <auto First, Text... Choices>
auto read_enum(nb::handle object, Argument argument) {
    static constexpr std::array<const char*, sizeof...(Choices)> choices{Choices.letters...};
    return static_cast<decltype(First)>(static_cast<std::size_t>(First) + read_choice(object, choices, argument));
}

// clang-format off
template <> struct Parameter<double> : Plain<"float", read_real> {};
template <> struct Parameter<int> : Plain<"int", read_int> {};
template <> struct Parameter<bool> : Plain<"bool", read_flag> {};
template <> struct Parameter<DType> : Plain<"pixfuse._types.DTypeLike", read_dtype> {};
template <> struct Parameter<Box> : Plain<"tuple[int, int, int, int]", read_box> {};
template <> struct Parameter<Interval> : Plain<"tuple[float, float]", read_interval> {};
template <> struct Parameter<Norm>
    : Plain<"typing.Literal['inf', 'l1', 'l2']", read_enum<Norm::inf, "inf", "l1", "l2">> {};
template <> struct Parameter<Rescaling>
    : Plain<"typing.Literal['inf', 'l1', 'l2', 'minmax']", read_enum<Rescaling::inf, "inf", "l1", "l2", "minmax">> {};
template <> struct Parameter<Flip>
    : Plain<"typing.Literal['horizontal', 'vertical', 'both']",
            read_enum<Flip::horizontal, "horizontal", "vertical", "both">> {};
template <> struct Parameter<ColorOrder>
    : Plain<"typing.Literal['rgb', 'bgr']", read_enum<ColorOrder::rgb, "rgb", "bgr">> {};
template <> struct Parameter<Reduction>
    : Plain<"typing.Literal['sum', 'mean', 'min', 'max']", read_enum<Reduction::sum, "sum", "mean", "min", "max">> {};
template <> struct Parameter<Over>
    : Plain<"typing.Literal['height', 'width']", read_enum<Over::height, "height", "width">> {};
// clang-format on

}  // namespace pixfuse::python
