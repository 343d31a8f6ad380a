#pragma once

// What a chain is made of.

#include <array>
#include <cstdint>

#include "pixfuse/dtype.hpp"

namespace pixfuse::cpu {

/// One operation of a chain, on a running value `v` of 32 bits and operands `a`, `b` and `c`.
struct Link {
    enum class Kind : std::uint8_t {
        load,       ///< `a`.
        widen_f32,  ///< `a`, which is `narrow`: u8, u16, s16 or, for f32, f16.
        widen_u32,
        add_scaled_f32,  ///< `a * b + v`, where `a` is `narrow`: u8 or u16. It rounds twice.
        add_scaled_u32,
        add_f32,  ///< From here to `shr_s32`, the opcode, with `v` as its first operand.
        add_u32,
        mul_f32,
        mul_u32,
        sub_f32,
        sub_u32,
        div_f32,
        absdiff_f32,
        min_f32,
        min_s32,
        max_f32,
        max_s32,
        fma_f32,
        sqrt_f32,
        floor_f32,
        shr_u32,
        shr_s32,
        sub_from_f32,  ///< `a - v`.
        s32_to_f32,
        replace_f32,  ///< `a == b ? c : v`.
        keep_where,   ///< `a ? v : b`, where `a` is a byte.
        round_f32,    ///< Leaves in the low `bits` what `saturate` gives for the unsigned type that has as many.
        store_32,     ///< From here on, the ends of a chain, which write to `a`. These three keep the low bits.
        store_16,
        store_8,
        store_f16,
        saturate_8,  ///< From s32 to u8.
    };

    Kind kind{};
    DType narrow{};
    std::array<bool, 3> uniform{};
    std::array<int, 3> operands{};
    int bits = 0;
};

}  // namespace pixfuse::cpu
