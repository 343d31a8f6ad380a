#include "support/reference/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace pixfuse::test {
namespace {

template <class T>
T load(const std::byte* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <class T>
void store(T value, std::byte* bytes) {
    std::memcpy(bytes, &value, sizeof value);
}

/// Rounds half to even, in a format of `digits` bits whose smallest step is 2^`finest`.
double round_narrow(double value, int digits, int finest, double largest) {
    if (!std::isfinite(value) || value == 0) {
        return value;
    }
    const int step = std::max(std::ilogb(value) - digits + 1, finest);
    const double rounded = std::ldexp(std::rint(std::ldexp(value, -step)), step);
    return std::abs(rounded) > largest ? std::copysign(inf, value) : rounded;
}

double from_half(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double special = fraction == 0 ? inf : nan;
    const double finite = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    return std::copysign(exponent == 31 ? special : finite, bits >> 15 != 0 ? -1.0 : 1.0);
}

std::uint16_t to_half(double value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) {
        return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
    }
    const int exponent = std::max(std::ilogb(value), -14);
    return sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(std::abs(value), 10 - exponent)));
}

}  // namespace

Number highest(DType dtype) {
    switch (dtype) {
        case DType::boolean:
            return 1;
        case DType::f16:
            return 65504;
        case DType::bf16:
            return 0x1.fep127;
        case DType::f32:
            return std::numeric_limits<float>::max();
        case DType::f64:
            return std::numeric_limits<double>::max();
        default:
            return ~std::uint64_t{0} >> (64 - 8 * size_of(dtype) + (is_signed_integer(dtype) ? 1 : 0));
    }
}

Number lowest(DType dtype) {
    if (is_float(dtype)) {
        return -highest(dtype);
    }
    return is_signed_integer(dtype) ? -highest(dtype) - 1 : 0;
}

Number round_to(DType dtype, Number value) {
    switch (dtype) {
        case DType::boolean:
            return value != 0 ? 1 : 0;
        case DType::f16:
            return round_narrow(static_cast<float>(value), 11, -24, 65504);
        case DType::bf16:
            return round_narrow(static_cast<float>(value), 8, -133, 0x1.fep127);
        case DType::f32:
            return static_cast<float>(value);
        case DType::f64:
            return static_cast<double>(value);
        default:
            // Adding 0 drops the sign of a zero.
            return std::isnan(value) ? 0 : std::clamp(std::rint(value), lowest(dtype), highest(dtype)) + 0.0L;
    }
}

Number decode(DType dtype, const std::byte* bytes) {
    switch (dtype) {
        case DType::boolean:
        case DType::u8:
            return load<std::uint8_t>(bytes);
        case DType::s8:
            return load<std::int8_t>(bytes);
        case DType::u16:
            return load<std::uint16_t>(bytes);
        case DType::s16:
            return load<std::int16_t>(bytes);
        case DType::u32:
            return load<std::uint32_t>(bytes);
        case DType::s32:
            return load<std::int32_t>(bytes);
        case DType::u64:
            return load<std::uint64_t>(bytes);
        case DType::s64:
            return load<std::int64_t>(bytes);
        case DType::f16:
            return from_half(load<std::uint16_t>(bytes));
        case DType::bf16:
            return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(bytes)} << 16);
        case DType::f32:
            return load<float>(bytes);
        default:
            return load<double>(bytes);
    }
}

void encode(DType dtype, Number value, std::byte* bytes) {
    static_assert(std::endian::native == std::endian::little);
    switch (dtype) {
        case DType::u64:
            return store(static_cast<std::uint64_t>(value), bytes);
        case DType::f16:
            return store(to_half(static_cast<double>(value)), bytes);
        case DType::bf16:
            return store<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16, bytes);
        case DType::f32:
            return store(static_cast<float>(value), bytes);
        case DType::f64:
            return store(static_cast<double>(value), bytes);
        default:
            const auto whole = static_cast<std::int64_t>(value);
            std::memcpy(bytes, &whole, size_of(dtype));
    }
}

}  // namespace pixfuse::test
