#include "tiff/no_data.hpp"

#include <charconv>
#include <cmath>
#include <limits>

#include "pixfuse/pointwise.hpp"

namespace pixfuse::io {
namespace {

/// Programs print the largest f32 with as few as 6 digits, and may then store either number.
constexpr double nearly_largest_f32 = 3.4028e38;

template <class T>
std::optional<T> number_spelled(std::string_view text) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<NoData> NoData::parse(std::string_view text, DType dtype) {
    text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
    text = text.substr(0, text.find_first_of(" \r\n"));
    const std::optional<double> number = number_spelled<double>(text);
    if (!number) {
        return std::nullopt;
    }
    if (is_float(dtype)) {
        constexpr double largest = std::numeric_limits<float>::max();
        const bool overflows = dtype == DType::f32 && std::isfinite(*number) && std::abs(*number) > largest;
        const double value = overflows ? std::copysign(largest, *number) : *number;
        return NoData(cast(Expr(value), dtype), value);
    }
    if (const auto exact = number_spelled<std::int64_t>(text); exact && dtype == DType::s64) {
        return NoData(*exact, *number);
    }
    if (dtype == DType::u64) {
        const auto exact = number_spelled<std::uint64_t>(text);
        return exact ? std::optional(NoData(static_cast<std::int64_t>(*exact), *number)) : std::nullopt;
    }
    const double end = std::ldexp(1, 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0));
    if (*number != std::trunc(*number) || *number >= end || *number < (is_signed_integer(dtype) ? -end : 0)) {
        return std::nullopt;
    }
    return NoData(cast(Expr(*number), dtype), *number);
}

NoData NoData::scaled_from(int largest) const {
    const double scaled = std::round(number_ * 255 / largest);
    return {static_cast<int>(scaled), scaled};
}

Expr NoData::marks(const Expr& samples) const {
    if (std::isnan(number_)) {
        return samples != samples;  // NOLINT(misc-redundant-expression): only NaN differs from itself.
    }
    if (samples.dtype() == DType::f32 && std::isfinite(number_) && std::abs(number_) > nearly_largest_f32) {
        return isfinite(samples) & (number_ < 0 ? samples < -nearly_largest_f32 : samples > nearly_largest_f32);
    }
    return samples == value_;
}

}  // namespace pixfuse::io
