#pragma once

// A stage is one pass over pixels, which becomes one kernel. It fixes structure, dtypes and access patterns; sizes,
// pointers and the values of numbers are its `Arguments`. This file has what all kinds of stage share, and the kinds
// that read no neighbours. any_stage.hpp lists them all.

#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "ir/access.hpp"
#include "ir/program.hpp"
#include "ir/shared/boxes.hpp"
#include "ir/stencil.hpp"

namespace pixfuse::ir {

/// Sends `value` to one channel of an output. Every channel of an output gets one.
struct Store {
    int output = 0;
    int channel = 0;
    Value value = no_value;
};

/// Accumulators take integers, f32 or f64; `sum` takes bools too. shared/totals.hpp says how partial totals combine.
enum class AccumulatorKind : std::uint8_t {
    sum,        ///< Exact for integers, and in f64 for floats.
    sqr_sum,    ///< Exact for integers of up to 16 bits; others are converted to f64 and then squared.
    min,        ///< NaN propagates. Of no pixels, the highest value of the dtype (Inf for floats).
    max,        ///< NaN propagates. Of no pixels, the lowest value of the dtype (-Inf for floats).
    first_min,  ///< The first NaN, or else the first smallest value, in row order, with its place.
    first_max,
    moments,  ///< Exact for integers of up to 16 bits; others are converted to f64 and taken about a pivot.
};

/// What a finalize step reads from an accumulator.
enum class Field : std::uint8_t {
    value,     ///< Sums as f64, rounded once; extremes in their own dtype.
    integer,   ///< An exact sum as s64, saturated.
    x,         ///< s64; -1 if nothing was selected, and then `value` means nothing.
    y,         ///< As `x`.
    mean,      ///< f64; NaN if nothing was selected.
    variance,  ///< As `mean`.
};

std::string_view field_name(Field field);

struct Accumulator {
    AccumulatorKind kind{};
    /// Values of one dtype that go into the same total. Several only for the kinds that take no mask.
    std::vector<Value> values;
    /// A bool or a u8; non-zero selects. For the kinds before `first_min`, the prologue has instead replaced the values
    /// that are not selected.
    Value mask = no_value;

    friend bool operator==(const Accumulator&, const Accumulator&) = default;
};

inline bool has_place(const Accumulator& accumulator) {
    return accumulator.kind == AccumulatorKind::first_min || accumulator.kind == AccumulatorKind::first_max;
}

/// What every kind of stage does first: it loads a pixel of each image, and runs the prologue on them.
struct Stage {
    std::vector<Access> loads;
    std::vector<Access> outputs;
    /// Functions of a u8 or s8 `entry`, scalars, constants and perhaps uniform loads. The last instruction of each is
    /// its value.
    std::vector<Program> tables;
    Program prologue;
    int scalar_count = 0;
    /// Only a map-reduce or a histogram of whole images has one. No output of theirs is then the memory of a load.
    Stencil stencil;
};

struct Arguments {
    /// The pixels to run over; each is under 2^31. With no pixels, results must still be written.
    std::int64_t batch = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// The width before rows were joined: pixel `i = y * width + x` has the place (i % place_width, i / place_width).
    std::int64_t place_width = 0;
    std::span<const Plane> loads;
    std::span<const Plane> outputs;
    /// Laid out as `Instruction::bits`, in the dtype of the instruction that reads each.
    std::span<const std::uint64_t> scalars;
    /// `Kernel::scratch_bytes` of uninitialised memory, aligned to 16 bytes.
    std::byte* scratch = nullptr;
    /// Whether the stream is being captured into a CUDA graph.
    bool capturing = false;
};

/// A stage that adds values to accumulators. `finalize` is the arithmetic on their totals, such as a division by a
/// count.
struct ReducingStage : Stage {
    std::vector<Accumulator> accumulators;
    Program finalize;
    std::vector<Store> results;
};

/// A stage that may also store values at each pixel. Its accumulators run over whole images, and their results go to
/// pixel (0, 0). An output may be the very memory of a load, so all loads of a pixel must come before its stores.
struct StoringStage : ReducingStage {
    std::vector<Store> stores;
};

/// The work before a window or a resize, which filters each of the `planes`. It has no outputs, and no output of the
/// stage that holds it is the memory of one of its loads.
struct InputStage : Stage {
    DType dtype{};
    std::vector<Value> planes;
};

/// What a stage has a result for.
struct Items {
    /// Boxes, rather than whole images.
    bool are_regions = false;
    /// Whether the planes are transposed, while regions and places are still those of the caller's image.
    bool transposed = false;
};

/// Unless the items are regions or transposed, rows that follow each other in every plane may have been joined.
struct ItemArguments : Arguments {
    /// With these, `batch` counts regions, and so does the outputs' batch stride.
    const Regions* regions = nullptr;
};

/// Pointwise work and totals. Over regions it has no stores. It takes `ItemArguments`.
struct MapReduceStage : StoringStage {
    Items items;
};

/// The `sum`, `min` or `max` of each row, written to pixel (y, 0), or of each column, written to pixel (0, x).
struct ProjectionStage : ReducingStage {
    enum class Lines : std::uint8_t { rows, columns };
    Lines lines{};
};

/// Counts each channel into its one s64 output, which is 1 high and starts as zeros.
struct HistogramStage : Stage {
    struct Channel {
        /// A u8 or a u16, which is less than the number of bins wherever the mask selects.
        Value bin = no_value;
        Value mask = no_value;
        /// For all channels or for none: `bin` is instead a byte, whose bin is in this table.
        int table = -1;
    };

    std::vector<Channel> channels;
    Items items;
};

struct HistogramArguments : ItemArguments {
    std::int64_t bins = 0;
};

/// Writes the (H + 1) x (W + 1) integral of each of the `sums`, in outputs with equally many channels. u32, s32 and s64
/// tables take integers and wrap; f32 and f64 tables add in f64 (or exactly), and round when they store.
struct ScanStage : Stage {
    std::vector<Store> sums;
};

/// The places in a stage that name a value of its prologue.
std::vector<Value*> prologue_uses(ReducingStage& stage);
std::vector<Value*> prologue_uses(StoringStage& stage);
std::vector<Value*> prologue_uses(InputStage& stage);
std::vector<Value*> prologue_uses(HistogramStage& stage);
std::vector<Value*> prologue_uses(ScanStage& stage);

/// Those values, in order and each once.
template <class Kind>
std::vector<Value> prologue_results(Kind stage) {
    std::set<Value> results;
    for (const Value* use : prologue_uses(stage)) {
        results.insert(*use);
    }
    return {results.begin(), results.end()};
}

}  // namespace pixfuse::ir
