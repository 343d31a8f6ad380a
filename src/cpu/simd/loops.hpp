#pragma once

// The loops that are compiled for each instruction set. Each function here returns those of the one in use.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.hpp"
#include "ir/shared/sampling.hpp"
#include "ir/shared/totals.hpp"

namespace pixfuse::cpu {

/// The bytes of the widest vector, and so the most samples that one holds.
inline constexpr int vector_bytes = 64;

/// A uniform value fills this many vectors, which is as far as a loop is unrolled.
inline constexpr int unrolled = 4;

/// The most samples that a loop is given at once. Their 32-bit partial sums rely on it.
inline constexpr int max_tile = 16384;

/// Whether the instruction set in use has vectors.
bool has_vectors();

/// Tells the instruction sets apart.
std::int64_t current_target();

/// Prefetches the cache lines of `bytes` bytes at an address that need not be valid. Locality 3 is L1, and 2 is L2.
template <int Locality = 3>
[[gnu::always_inline]] inline void prefetch_lines(std::uintptr_t address, std::int64_t bytes = 1) {
    for (std::int64_t line = 0; line < bytes; line += 64) {
        __builtin_prefetch(std::bit_cast<const void*>(address + line), 0, Locality);
    }
}

struct Step;

/// Runs one instruction on `count` samples. The result overlaps no operand. The last vector overlaps the one before
/// it, so nothing past the end is touched unless `count` is under `vector_bytes`: then all must have room for that.
/// As it goes, it prefetches `count * step.width` bytes from `ahead`, which may be any address.
using Loop = void (*)(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead);

/// The `ahead` of a loop that has nothing to prefetch. It is in the cache already, so a loop need not check for it.
inline const std::byte* nothing_ahead(std::byte* const* registers) {
    return reinterpret_cast<const std::byte*>(registers);
}

/// One operand of an n-ary step.
struct Term {
    enum class How : std::uint8_t {
        add,
        subtract,
        multiply_add,  ///< Floats round twice.
        fma,
    };

    int samples = 0;
    /// The step's own dtype, or in a sum a narrower one of u8, u16 and s16.
    DType dtype{};
    bool is_uniform = false;
    How how = How::add;
    /// For the last two ways: a register whose first sample, of the step's dtype, is the weight, or its negative.
    int weight = 0;
    bool negates = false;
};

/// What becomes of a sum of integers after `Step::shift`, or of a sum of f32.
struct Ending {
    bool is_signed = false;
    /// `saturate` to u8, or for f32 also to u16. Otherwise `convert`, to a narrower integer or to f16.
    bool saturates = false;
    int size = 0;
};

struct Step {
    Loop loop = nullptr;
    int result = 0;
    std::array<int, 3> operands{};
    /// Sample `i` of an operand is at `i & index_mask`. A uniform one has a mask of 0.
    std::array<std::size_t, 3> index_masks{};
    int shift = 0;
    /// The bytes of its widest sample.
    int width = 0;
    /// Of an n-ary step, which has no other operands.
    std::vector<Term> terms{};
    /// Whether a sum of integers takes its plain terms as products too, so that all are of one kind.
    bool multiplies_all = false;
    Ending ending{};
};

/// Adds up `Step::terms` in order. Null unless `dtype` is a float, or an integer of 16 or 32 bits.
Loop sum_loop(DType dtype);

/// The `min` or the `max` of `Step::terms`, in order. None is uniform.
Loop extreme_loop(ir::Opcode opcode, DType dtype);

/// From `add` to `select`, but for those of the next few functions. `dtype` is that of the last operand.
Loop arithmetic_loop(ir::Opcode opcode, DType dtype);

/// `add` and `sub` of 8 or 16 bits that clamp.
Loop saturating_loop(ir::Opcode opcode, DType dtype);

/// `a * b`, and if `adds` then `+ c`, where `a` is first converted from `narrow`. Null unless that is common.
Loop scaling_loop(DType narrow, DType dtype, bool adds);

/// `exp`, `log` and `pow`.
Loop math_loop(ir::Opcode opcode, DType dtype);

/// `sin`, `cos`, `atan2` and `fmod`.
Loop trigonometry_loop(ir::Opcode opcode, DType dtype);

/// `convert` and `saturate`.
Loop conversion_loop(ir::Opcode opcode, DType from, DType to);

/// Its second operand is a table of 256 entries, each of `size` bytes.
Loop lookup_loop(int size);

/// `count` is of the samples that are not 0, and `moments` are the `ir::PivotMoments` of f32 or f64 samples.
enum class Reduction : std::uint8_t { sum, sqr_sum, min, max, count, moments };

/// The type that samples of `T` add up in.
template <class T>
using SumOf =
    std::conditional_t<std::is_floating_point_v<T>, double, std::conditional_t<sizeof(T) == 8, ir::Int128, long long>>;

/// `sum` and `sqr_sum` can share a loop, and so can `min` and `max`.
constexpr bool share_loop(Reduction a, Reduction b) {
    return a == b || (a <= Reduction::max && static_cast<int>(a) / 2 == static_cast<int>(b) / 2);
}

/// Where in its result a `total_loop` puts a total.
constexpr int total_offset(Reduction reduction) {
    return reduction == Reduction::sqr_sum || reduction == Reduction::max ? 16 : 0;
}

/// What a `total_loop` reduces.
struct Reduced {
    DType dtype{};
    /// Its last operand is a byte, and it leaves out the samples where that is 0.
    bool masked = false;
    /// The samples are the `absdiff` of two operands, and not the first itself.
    bool distance = false;
};

/// Reduces a tile into one total, or into the `pair` that share a loop: a `SumOf` the samples, a `long long` count, or
/// an extreme in their own type. `sqr_sum` takes u8, u16, f32 and f64, `sum` all but s8, and `count` no mask. Distances
/// are for the sums and the `max` of u8, u16 and f32. It reads nothing past the end.
Loop total_loop(Reduction reduction, bool pair, Reduced samples);

/// How far apart the channels' totals are in the result.
inline constexpr int channel_total_bytes = 32;

/// As `total_loop`, but a sample of its first operand is a whole pixel. Null unless the case is common: sums and
/// extremes of 3 or 4 channels of u8 or u16. Of `min` and `max`, it always gives both.
Loop channels_loop(Reduction reduction, bool pair, Reduced samples, int channels);

/// Reduces a dense tile into running totals, and reads nothing outside it. It prefetches as much from `ahead`.
using LinesLoop = void (*)(const void* samples, std::size_t rows, std::size_t columns, void* totals, const void* ahead);

/// One total for each column, as above.
LinesLoop column_loop(Reduction reduction, DType dtype);

/// Column sums in totals of a given dtype, where integers wrap. Null if there is no loop for the pair.
LinesLoop column_sum(DType dtype, DType totals);

/// Elements in memory, with distances in bytes.
struct Grid {
    std::byte* data = nullptr;
    std::int64_t row = 0;
    std::int64_t column = 0;
    /// From each element to one that is worth prefetching.
    std::int64_t ahead = 0;

    [[nodiscard]] Grid transposed() const { return {data, column, row, ahead}; }
};

/// Lines of pixels that each span `lanes` samples, from 2 to `max_channels`, and the dense plane of each lane.
struct Interleaving {
    std::byte* pixels = nullptr;
    std::int64_t pitch = 0;
    std::int64_t lines = 0;
    std::int64_t length = 0;
    int lanes = 0;
    /// The lanes that the last pixel of a line has. All of them, for `join`.
    int last_lanes = 0;
    std::byte* const* planes = nullptr;
    /// How far from each pixel to prefetch.
    std::int64_t ahead = 0;
};

/// From pixels to planes if `split`, and otherwise back.
using InterleaveLoop = void (*)(const Interleaving& interleaving);
InterleaveLoop interleave_loop(int size, bool split);

/// Loops that move elements of one size, which need no alignment.
struct Movers {
    /// Between any two layouts.
    void (*copy)(Grid to, Grid from, std::int64_t rows, std::int64_t columns) = nullptr;
    /// Null unless the size is that of a sample.
    InterleaveLoop split = nullptr;
    InterleaveLoop join = nullptr;
};

/// `copy` is null if there are no loops for the size.
Movers movers(int size);

/// Writes each of `count` samples of 1 or 2 bytes twice. They are `step` samples apart, and nothing past the last is
/// read.
void repeat_samples(const std::byte* stored, int size, std::int64_t step, std::int64_t count, std::byte* out);

/// Writes the low bits of `first`, `first + step` and so on to `count` samples of `size` bytes, and up to a vector
/// more.
void count_samples(std::uint64_t first, std::int64_t step, int size, std::int64_t count, std::byte* out);

/// Unpacks the first of `count` pairs, as many as vectors can, and tells how many.
std::int64_t unpack_pairs(const std::uint8_t* stored, ir::Packing packing, std::int64_t count, std::uint16_t* out);

}  // namespace pixfuse::cpu
