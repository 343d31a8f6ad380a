#pragma once

// Straight-line scalar programs: what a back end computes for each pixel, each table entry or each set of totals.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pixfuse/dtype.hpp"

namespace pixfuse::ir {

/// Unless noted, the operands and the result have one dtype, which is an integer type other than u64, f32 or f64.
/// Integer arithmetic wraps: the graph has chosen types in which that happens only where it is meant to.
/// A bool is 0 or 1. f16 and bf16 are only loaded, stored and converted to or from f32; u64 arrives as s64.
enum class Opcode : std::uint8_t {
    load,           ///< Channel `part` of `Stage::loads[index]`. Never bool: those are read as u8.
    scalar,         ///< `Arguments::scalars[index]`.
    constant,       ///< `bits`.
    total,          ///< In a finalize step: `Field(part)` of `Stage::accumulators[index]`.
    neighbourhood,  ///< Result `part` of a window or a resize of `InputStage::planes[index]`.
    entry,          ///< In a table: its index, as a u8 or an s8.
    lookup,         ///< `Stage::tables[index]` at the bits of a u8 or an s8.
    convert,   ///< From any dtype to a float, rounding to nearest even; or from a bool or an integer to an integer,
               ///< keeping the low bits.
    saturate,  ///< From an integer or a float to an integer: rounds half to even and clamps; NaN gives 0.
    add,
    sub,
    mul,
    abs,      ///< Of a float or a signed integer. s8, s16 and s32 give the unsigned type of their width.
    absdiff,  ///< Integers only, and exact. s8, s16 and s32 give the unsigned type of their width.
    min,      ///< `a < b || a != a ? a : b`.
    max,      ///< `a > b || a != a ? a : b`.
    div,      ///< Floats only, from here to `floor`. `div`, `fma` and `sqrt` round correctly.
    fma,
    sqrt,
    exp,  ///< `exp`, `log` and `pow` have C's special values, and are within 2 ulp of the truth.
    log,
    pow,
    floor,
    eq,  ///< Comparisons give bool.
    ne,
    lt,
    le,
    bit_and,  ///< Bit operations take integers or bools.
    bit_or,
    bit_xor,
    shr,     ///< An integer shifted right by `index` bits, fewer than it has, rounding down.
    select,  ///< `a ? b : c`, where `a` is a bool or a u8, and `b` and `c` may be bools.
};

struct OpcodeInfo {
    std::string_view name;
    int operands;
    int cost;  ///< Roughly in additions; decides what is worth a table.
};

const OpcodeInfo& info(Opcode opcode);

/// The index of the instruction that computes a value.
using Value = int;
inline constexpr Value no_value = -1;

struct Instruction {
    Opcode opcode{};
    DType dtype{};
    std::array<Value, 3> operands{no_value, no_value, no_value};
    int index = 0;
    int part = 0;
    std::uint64_t bits = 0;  ///< A constant's bytes, as its dtype lays them out, in the low end.

    friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// Operands come before their uses. Nothing is computed twice, and nothing is unused.
using Program = std::vector<Instruction>;

}  // namespace pixfuse::ir
