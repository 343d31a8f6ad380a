#pragma once

// From dtypes to C++ types.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/divide.hpp"
#include "pixfuse/dtype.hpp"

namespace pixfuse::cpu {

/// Calls `f` with a zero of the type that holds samples of `dtype`: u8 for bool, s64 for u64, and u16 for the halves.
template <class F>
decltype(auto) visit(DType dtype, F&& f) {
    switch (dtype) {
        case DType::boolean:
        case DType::u8:
            return f(std::uint8_t{});
        case DType::s8:
            return f(std::int8_t{});
        case DType::u16:
        case DType::f16:
        case DType::bf16:
            return f(std::uint16_t{});
        case DType::s16:
            return f(std::int16_t{});
        case DType::u32:
            return f(std::uint32_t{});
        case DType::s32:
            return f(std::int32_t{});
        case DType::u64:
        case DType::s64:
            return f(std::int64_t{});
        case DType::f32:
            return f(float{});
        case DType::f64:
            break;
    }
    return f(double{});
}

/// Calls `f` with a zero of the unsigned type of 1, 2, 4 or 8 bytes.
template <class F>
decltype(auto) visit_size(int size, F&& f) {
    switch (size) {
        case 1:
            return f(std::uint8_t{});
        case 2:
            return f(std::uint16_t{});
        case 4:
            return f(std::uint32_t{});
        default:
            return f(std::uint64_t{});
    }
}

/// Calls `f` with `size` as a compile-time constant if it is one of `Sizes`, and otherwise returns null.
template <class Result, int... Sizes, class F>
Result visit_constant(std::int64_t size, F f) {
    Result result = nullptr;
    ((result = size == Sizes ? f(std::integral_constant<int, Sizes>()) : result), ...);
    return result;
}

/// As `Instruction::bits`.
template <class T>
std::uint64_t bits_of(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
}

/// Calls `f(sample, total)` with the types of a pair that is worth loops of its own: others are converted first.
template <class Result, class F>
Result visit_pair(DType dtype, DType totals, F f) {
    const auto with = [&]<class Total>(Total total) -> Result {
        if (dtype == DType::u8 || dtype == DType::boolean) {
            return f(std::uint8_t{}, total);
        }
        if (dtype == DType::u16) {
            return f(std::uint16_t{}, total);
        }
        if constexpr (std::is_floating_point_v<Total>) {
            if (dtype == DType::f32) {
                return f(float{}, total);
            }
        }
        return size_of(dtype) == sizeof(Total) && is_float(dtype) == std::is_floating_point_v<Total> ? f(total, total)
                                                                                                     : nullptr;
    };
    if (totals == DType::f64) {
        return with(double{});
    }
    return size_of(totals) == 8 ? with(std::uint64_t{}) : with(std::uint32_t{});
}

}  // namespace pixfuse::cpu
