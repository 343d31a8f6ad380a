#pragma once

// Straight-line scalar programs: what a back end computes for each pixel, each table entry or each set of totals.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pixfuse/dtype.hpp"

namespace pixfuse::ir {

/// Each opcode's name, its number of operands, its cost in additions, and whether it is the C function of that name on
/// floats, which is all that a GPU and `detail::math` need to know of it.
///
/// Unless noted, the operands and the result have one dtype, which is an integer type other than u64, f32 or f64.
/// Integer arithmetic wraps: the graph has chosen types in which that happens only where it is meant to.
/// A bool is 0 or 1. f16 and bf16 are only loaded, stored and converted to or from f32; u64 arrives as s64.
// clang-format off
#define PIXFUSE_OPCODES(X) \
    X(load, 0, 0, false)          /* Channel `part` of `Stage::loads[index]`. Never bool: those are read as u8. */ \
    X(scalar, 0, 0, false)        /* `Arguments::scalars[index]`. */ \
    X(constant, 0, 0, false)      /* `bits`. */ \
    X(total, 0, 0, false)         /* In a finalize step: `Field(part)` of accumulator `index`. */ \
    X(neighbourhood, 0, 0, false) /* Result `part` of the window or resize of `InputStage::planes[index]`. */ \
    X(neighbor, 2, 0, false)      /* `a` at (y + index, x + part), with `Border(bits)` and the fill `b`. Planner only. */ \
    X(tap, 0, 0, false)           /* `Stencil::buffers[index]` at (y + part, x + bits). */ \
    X(entry, 0, 0, false)         /* In a table: its index, as a u8 or an s8. */ \
    X(lookup, 1, 2, false)        /* `Stage::tables[index]` at the bits of a u8 or an s8. */ \
    X(convert, 1, 1, false)       /* To a float, rounding to nearest even; or to an integer, keeping the low bits. */ \
    X(saturate, 1, 3, false)      /* To an integer: rounds half to even and clamps; NaN gives 0. */ \
    X(add, 2, 1, false)           /* `part` is 1 in an `add`, `mul` or `convert` that is known not to wrap. */ \
    X(sub, 2, 1, false) \
    X(mul, 2, 1, false) \
    X(abs, 1, 1, false)           /* Not of unsigned types. s8, s16 and s32 give the unsigned type of their width. */ \
    X(absdiff, 2, 1, false)       /* Exact on integers, with the dtypes of `abs`. */ \
    X(min, 2, 1, false)           /* `a < b || a != a ? a : b`. */ \
    X(max, 2, 1, false)           /* `a > b || a != a ? a : b`. */ \
    X(div, 2, 10, false)          /* Floats round correctly, as in `fma` and `sqrt`. s64 truncates, and gives 0 for / 0. */ \
    X(fma, 3, 1, true) \
    X(sqrt, 1, 10, true) \
    X(exp, 1, 15, true)           /* From `exp` to `cos` within 2 ulp of the truth, and `atan2` within 3. */ \
    X(log, 1, 20, true) \
    X(pow, 2, 60, true) \
    X(sin, 1, 40, true) \
    X(cos, 1, 40, true) \
    X(atan2, 2, 50, true) \
    X(fmod, 2, 60, true) \
    X(falloff, 1, 14, false)      /* 2^-x of an f32, and `cube_root` of one: see shared/approximations.hpp. */ \
    X(cube_root, 1, 16, false) \
    X(floor, 1, 2, true) \
    X(rint, 1, 2, true) \
    X(eq, 2, 1, false)            /* The four comparisons give bool. */ \
    X(ne, 2, 1, false) \
    X(lt, 2, 1, false) \
    X(le, 2, 1, false) \
    X(bit_and, 2, 1, false)       /* Bit operations take integers or bools. */ \
    X(bit_or, 2, 1, false) \
    X(bit_xor, 2, 1, false) \
    X(shr, 1, 1, false)           /* An integer shifted right by `index` bits, fewer than it has, rounding down. */ \
    X(select, 3, 1, false)        /* `a ? b : c`, where `a` is a bool or a u8, and `b` and `c` may be bools. */
// clang-format on

#define PIXFUSE_NAME(name, ...) name,
enum class Opcode : std::uint8_t { PIXFUSE_OPCODES(PIXFUSE_NAME) };
#undef PIXFUSE_NAME

struct OpcodeInfo {
    std::string_view name;
    int operands;
    int cost;
    bool is_math;
};

#define PIXFUSE_INFO(name, ...) OpcodeInfo{#name, __VA_ARGS__},
inline constexpr std::array opcodes{PIXFUSE_OPCODES(PIXFUSE_INFO)};
#undef PIXFUSE_INFO

constexpr const OpcodeInfo& info(Opcode opcode) { return opcodes.at(static_cast<std::size_t>(opcode)); }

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
