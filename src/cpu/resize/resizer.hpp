#pragma once

// One patch of a resize: a horizontal pass over the source rows that it needs, whose results are then blended
// vertically into the prologue's registers. The horizontal pass permutes taps that lie close together out of vectors of
// the row, and gathers OpenCV's pairs of bytes from any distance. Otherwise it transposes 64 rows, blends their columns
// and transposes back. Halving, and the nearest of whole pixels, take one pass.

#include <optional>
#include <vector>

#include "cpu/interpreter/interpreter.hpp"
#include "cpu/resize/setup.hpp"
#include "cpu/resize/taps.hpp"

namespace pixfuse::cpu {

using std::int64_t;

inline constexpr int word_bytes = 8;

/// A pitch that is not a multiple of 128 keeps the lines of a transpose from crowding into a few sets of the cache.
inline int64_t pitch_for(int64_t bytes) { return round_up(bytes, 128) + 64; }

/// One thread's work on patches.
class Resizer {
public:
    Resizer(const Setup& setup, const ir::ResizeArguments& arguments, Worker& worker)
        : setup_(setup),
          arguments_(arguments),
          resize_(*arguments.resize),
          worker_(worker),
          loads_(arguments.input.loads.begin(), arguments.input.loads.end()),
          source_(with_loads(arguments.input, loads_)),
          pixels_(setup.source_code, source_, worker) {}

    /// Runs the horizontal pass for the patch, after the vertical pass if that comes first.
    void start(const Tile& patch);

    /// Gives some planes of a tile of the patch to their registers.
    void fill(std::span<const Code::Leaf> planes, const Interpreter& targets, const Tile& tile);

    /// In place of both, for the nearest filter on the first `channels` of interleaved pixels: writes the patch
    /// as packed pixels, and tells whether it could.
    bool copy_pixels(const Tile& patch, int channels, const Grid& out);

private:
    static ir::Arguments with_loads(ir::Arguments arguments, std::span<const ir::Plane> loads) {
        arguments.loads = loads;
        return arguments;
    }

    /// Finds the content of the patch, and its frame.
    ir::Axes place(const Tile& patch, const ir::Region& region);

    void compute_taps(const ir::Axes& axes);

    void blend_vertical(int plane, const Tile& tile, std::byte* samples);

    [[nodiscard]] bool can_halve(const ir::Axes& axes) const;

    void halve(std::span<const Code::Leaf> planes, const Interpreter& targets, const Tile& tile);

    /// The vertical pass blends a block at least, and whatever was left past the last column could overflow its sums.
    void clear_spare_lanes();

    void choose_frame(int frame);

    [[nodiscard]] Grid source_row(const ir::Region& region, int line) const {
        return grid_of(loads_.front(), {image_, region.y + line, region.x + horizontal_.lines.front()}, 0);
    }

    void permute_rows(const ir::Region& region);

    void blend_pairs(const ir::Region& region);

    /// What will be staged next, if the filter skips no rows. The next patch is usually the one below.
    [[nodiscard]] Upcoming rows_after(const ir::Region& region, int line) const;

    /// Where the horizontal taps skip most pixels, only theirs are staged, with one word's copy for each output.
    void choose_gathering();

    /// `row` has only `bytes` that may be read.
    void gather(const std::byte* row, int64_t bytes, std::byte* staged) const;

    [[nodiscard]] int64_t source_columns() const { return horizontal_.lines.back() + 1 - horizontal_.lines.front(); }

    [[nodiscard]] int64_t staged_columns() const {
        return gathered_.empty() ? source_columns() : content_.columns * ir::fixed_taps(setup_.method.rule);
    }

    /// Up to the last channel that is read of so many interleaved pixels.
    [[nodiscard]] int64_t samples_in(int64_t pixels) const {
        return (pixels - 1) * setup_.pixel_samples + std::ranges::max(setup_.channels) + 1;
    }

    /// A staged row has its pixels whole, or else one plane after another.
    [[nodiscard]] int64_t staged_samples() const {
        return setup_.channels.empty() ? staged_columns() * std::ssize(setup_.planes) : samples_in(staged_columns());
    }

    [[nodiscard]] int64_t staged_pitch() const {
        return pitch_for(round_up(staged_samples(), blend_lanes) * setup_.loops.horizontal.in_size);
    }

    std::byte* stage(const ir::Region& region, std::span<const int> lines);

    /// Neighbouring rows of whole pixels need no staging, unless their pitch would crowd them in the cache.
    Grid rows_of(const ir::Region& region, std::span<const int> lines);

    void blend_horizontal(const Grid& staged, int64_t first, int64_t rows, Upcoming upcoming);

    const Setup& setup_;
    const ir::ResizeArguments& arguments_;
    const ir::ResizeSpec& resize_;
    Worker& worker_;
    std::vector<ir::Plane> loads_;
    ir::Arguments source_;
    Interpreter pixels_;
    /// Of `Setup::byte_code`.
    std::optional<Interpreter> bytes_;
    int64_t image_ = 0;
    /// The part of the patch that is not padding.
    Tile content_;
    ir::AreaRounding rounding_;
    bool vertical_first_ = false;
    bool halving_ = false;
    /// When halving, where in the source the output's first pixel would start.
    int64_t corner_y_ = 0;
    int64_t corner_x_ = 0;
    AxisTaps horizontal_, vertical_;
    PermutedTaps permuted_;
    /// Whether `permuted_` has yet to be made from `horizontal_`.
    bool permuted_stale_ = true;
    /// The horizontal runs, counted in the staged pixels, if those are gathered.
    std::vector<Run> gathered_;
    /// Of each output's first tap in a source row, in bytes.
    std::vector<int> offsets_;
    std::vector<std::int16_t> pair_weights_;
    /// The results of the horizontal pass, by plane and row.
    std::byte* middle_ = nullptr;
    int64_t middle_pitch_ = 0;
    int64_t middle_plane_ = 0;
    LazyScratch staged_buffer_, shrunk_buffer_, transposed_buffer_, blended_buffer_, middle_buffer_;
};

}  // namespace pixfuse::cpu
