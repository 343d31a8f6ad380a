#pragma once

// One pass over pixels:  loads -> prologue -> stores and sinks -> finisher -> results.
// A stage fixes structure, dtypes and access patterns. Sizes, pointers and the values of numbers are `Arguments`.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/boxes.hpp"
#include "ir/core.hpp"
#include "ir/program.hpp"
#include "ir/sampling.hpp"
#include "pixfuse/view.hpp"

namespace pixfuse::ir {

/// What a stage may assume about an operand's strides. `Plane::strides` are right whatever the pattern.
enum class Pattern : std::uint8_t {
    row,      ///< Along a row, pixels are `step` samples apart.
    column,   ///< Down a column, pixels are `step` samples apart: a transposed image.
    uniform,  ///< One value for each image and channel. Only loads are uniform.
    general,
};

struct Access {
    DType dtype{};
    int channels = 1;
    Pattern pattern = Pattern::general;
    /// For `row` and `column`: from -16 to 16, and not 0.
    int step = 0;
    /// For `row` and `column`: the signed samples between channels that lie within one step (1 for one channel), or 0
    /// if each channel is a plane of its own. The samples that a step has to spare are someone else's: they are never
    /// written, and may be read only between the first and the last sample of a row.
    int channel_step = 0;
    /// Of a load. Unless it is plain, the pattern is `general`, the strides are those of the stored pixels, and so are
    /// the steps, if they have a `row` pattern.
    Sampling sampling{};
    /// Whether such stored pixels have a `column` pattern.
    bool stored_down = false;

    /// Channels in order, with nothing between them or between pixels.
    [[nodiscard]] bool packed() const { return pattern == Pattern::row && step == channels && channel_step == 1; }

    friend bool operator==(const Access&, const Access&) = default;
};

/// Writes `value`, which has the output's dtype, to one channel. Every channel of an output is written.
struct Store {
    int output = 0;
    int channel = 0;
    Value value = no_value;
};

/// Sinks take integers, f32 or f64; `sum` takes bools too. See totals.hpp for how partial totals combine.
enum class SinkKind : std::uint8_t {
    sum,        ///< Exact for integers, and in f64 for floats.
    sqr_sum,    ///< Exact for integers of up to 16 bits; others are converted to f64 and then squared.
    min,        ///< NaN propagates. Of no pixels, the highest value of the dtype (Inf for floats).
    max,        ///< NaN propagates. Of no pixels, the lowest value of the dtype (-Inf for floats).
    first_min,  ///< The first NaN, or else the first smallest value, in row order, with its place.
    first_max,
    moments,    ///< Exact for integers of up to 16 bits; others are converted to f64 and taken about a pivot.
    histogram,  ///< Adds 1 to column `value` of its s64 output, which is `Arguments::bins` wide and starts as zeros.
                ///< The value is a u8 or a u16, and is less than `bins` wherever the mask selects.
    integral,   ///< Writes the whole (H + 1) x (W + 1) table of an integer or float value. u32, s32 and s64 tables
                ///< take integers and wrap; f32 and f64 tables add in f64 (or exactly), and round when they store.
};

/// What a finisher reads from a sink.
enum class Field : std::uint8_t {
    value,     ///< Sums as f64, rounded once; extremes in their own dtype.
    integer,   ///< An exact sum as s64, saturated.
    x,         ///< s64; -1 if nothing was selected, and then `value` means nothing.
    y,         ///< As `x`.
    mean,      ///< f64; NaN if nothing was selected.
    variance,  ///< As `mean`.
};

std::string_view field_name(Field field);

struct Sink {
    SinkKind kind{};
    /// Values of one dtype that go into the same total. Only `sum`, `sqr_sum`, `min` and `max` have more than one.
    std::vector<Value> values;
    /// A bool or a u8; non-zero selects. Only `first_min`, `first_max`, `moments` and `histogram` have one: for the
    /// others, the prologue has replaced what is not selected.
    Value mask = no_value;
    /// Where a `histogram` or an `integral` goes.
    int output = -1;
    int channel = 0;
    /// For all the sinks of a histogram or for none: the value is a byte, and its bin is in this table.
    int table = -1;

    friend bool operator==(const Sink&, const Sink&) = default;
};

inline bool has_place(const Sink& sink) { return sink.kind == SinkKind::first_min || sink.kind == SinkKind::first_max; }

/// What a stage's sinks run over. Only `image` stages have stores, or more than one family of sinks.
enum class Sweep : std::uint8_t {
    image,      ///< Any sinks up to `moments`, or none. The finisher runs for each image, and writes its pixel (0, 0).
    rows,       ///< `sum`, `min` and `max` of each row. The finisher runs for each, and writes pixel (y, 0).
    columns,    ///< `sum`, `min` and `max` of each column. The finisher runs for each, and writes pixel (0, x).
    histogram,  ///< One `histogram` sink for each channel of one output.
    integral,   ///< One `integral` sink for each channel of each output.
};

struct Stage {
    Sweep sweep = Sweep::image;
    /// Whether the items of an `image` or a `histogram` sweep are `Arguments::regions`. It then has no stores or core.
    bool has_regions = false;
    /// On a GPU: whether the planes are transposed, while regions and places are still those of the caller's image. Its
    /// rows are never joined.
    bool turned = false;
    std::vector<Access> loads;
    /// Of the stores, the sinks and the results.
    std::vector<Access> outputs;
    /// Functions of a u8 or s8 `entry`, scalars, constants and, on the CPU, uniform loads. The last instruction of each
    /// is its value.
    std::vector<Program> tables;
    Program prologue;
    /// An output may be the very memory of a load, so all loads of a pixel must come before its stores.
    std::vector<Store> stores;
    std::vector<Sink> sinks;
    /// Reads totals, scalars and constants.
    Program finisher;
    std::vector<Store> results;
    int scalar_count = 0;
    /// If the stage has a core, what feeds it. Store `i` of this is plane `i`, and its output has only a dtype. No
    /// output of a stage with a core is the memory of a source load, and its rows and images are never joined.
    std::shared_ptr<const Stage> source;
    CoreForm core;
};

/// Where an operand is. The pointer is aligned to its sample size and no more.
struct Plane {
    std::byte* data = nullptr;
    Strides strides{};
};

struct Arguments {
    /// The pixels to run over; each is under 2^31. With no pixels the finisher and the sinks must still write.
    /// In `image` and `histogram` sweeps, rows that follow each other in every operand may have been joined.
    std::int64_t batch = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// The width before rows were joined: pixel `y * width + x` has the place (i % place_width, i / place_width).
    std::int64_t place_width = 0;
    std::int64_t bins = 0;
    std::span<const Plane> loads;
    std::span<const Plane> outputs;
    /// Laid out as `Instruction::bits`, in the dtype of the instruction that reads each.
    std::span<const std::uint64_t> scalars;
    /// `Kernel::scratch_bytes` of uninitialised memory, aligned to 16 bytes.
    std::byte* scratch = nullptr;
    /// Whether the stream is being captured into a CUDA graph.
    bool capturing = false;
    /// With these, `batch` counts regions, and so does the outputs' batch stride.
    const Regions* regions = nullptr;
    /// For a core: its arguments, and the sizes, loads and scalars of `Stage::source`, whose batch may be another.
    const CoreSpec* core = nullptr;
    const Arguments* source = nullptr;
    /// For a source whose images are a list: each load's plane in every image, one load after another.
    std::span<const Plane> listed;
};

/// A listing of the stage, for `explain`.
std::string describe(const Stage& stage);

}  // namespace pixfuse::ir
