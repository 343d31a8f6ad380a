#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace pixfuse {

/// The type of one sample. f16 and bf16 compute as f32; u64 can only be copied and rearranged.
enum class DType : std::uint8_t { boolean, u8, s8, u16, s16, u32, s32, u64, s64, f16, bf16, f32, f64 };

/// The bits of an IEEE half-precision sample.
struct Float16 {
    std::uint16_t bits;
};

/// The bits of a bfloat16 sample.
struct BFloat16 {
    std::uint16_t bits;
};

namespace detail {
inline constexpr std::array<std::int8_t, 13> sample_sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
}

/// Bytes in one sample.
constexpr int size_of(DType dtype) { return detail::sample_sizes[static_cast<std::size_t>(dtype)]; }

/// "bool", "u8", "f32" and so on.
constexpr std::string_view name_of(DType dtype) {
    constexpr std::array<std::string_view, 13> names{"bool", "u8",  "s8",  "u16",  "s16", "u32", "s32",
                                                     "u64",  "s64", "f16", "bf16", "f32", "f64"};
    return names[static_cast<std::size_t>(dtype)];
}

constexpr bool is_float(DType dtype) { return dtype >= DType::f16; }

/// False for floats.
constexpr bool is_signed_integer(DType dtype) {
    return dtype == DType::s8 || dtype == DType::s16 || dtype == DType::s32 || dtype == DType::s64;
}

/// The dtype of a C++ sample type.
template <class T>
inline constexpr DType dtype_of = [] {
    using Plain = std::remove_cv_t<T>;
    if constexpr (std::is_same_v<Plain, bool>) {
        return DType::boolean;
    } else if constexpr (std::is_integral_v<Plain>) {
        constexpr int rank = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
        return static_cast<DType>(1 + 2 * rank + (std::is_signed_v<Plain> ? 1 : 0));
    } else if constexpr (std::is_same_v<Plain, Float16>) {
        return DType::f16;
    } else if constexpr (std::is_same_v<Plain, BFloat16>) {
        return DType::bf16;
    } else {
        static_assert(std::is_same_v<Plain, float> || std::is_same_v<Plain, double>, "not a sample type");
        return sizeof(T) == 4 ? DType::f32 : DType::f64;
    }
}();

}  // namespace pixfuse
