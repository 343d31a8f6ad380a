#pragma once

// One patch of a resample: a pass across the source rows that it needs, whose results are then blended down into the
// prologue's registers. The pass across picks taps that lie close together out of vectors of the row, and gathers
// OpenCV's pairs of bytes from any distance. Otherwise it transposes 64 rows, blends their columns and transposes back.

#include <vector>

#include "cpu/interpreter.hpp"
#include "cpu/resample_program.hpp"
#include "cpu/resample_taps.hpp"

namespace pixfuse::cpu::resampling {

using std::int64_t;

/// Gathering copies a word for each output, which is worth it once an output stands for more source bytes than this.
inline constexpr int word_bytes = 8;
inline constexpr int gathering_bytes = 12;
inline constexpr int crowding_pitch = 512;

/// A pitch that is not a multiple of 128 keeps the lines of a transpose from crowding into a few sets of the cache.
inline int64_t pitch_for(int64_t bytes) { return round_up(bytes, 128) + 64; }

/// One thread's work on patches.
class Resampler {
public:
    Resampler(const Program& program, const ir::Arguments& arguments, Worker& worker)
        : program_(program),
          resample_(static_cast<const ir::Resample&>(*arguments.core)),
          worker_(worker),
          loads_(arguments.source->loads.begin(), arguments.source->loads.end()),
          source_(with_loads(*arguments.source, loads_)),
          pixels_(program.source_code, source_, worker) {}

    /// Runs the pass across for the patch, after the pass down if that comes first.
    void start(const Tile& patch) {
        const ir::Region region = resample_.region_of(source_, patch.image);
        const ir::Axes axes(program_.form.rule, resample_.fitting, region, resample_.quirks);
        const auto [left, width] = axes.placed.across;
        const auto [top, height] = axes.placed.down;
        content_ = {.y = std::max<int64_t>(patch.y, top), .x = std::max<int64_t>(patch.x, left)};
        content_.rows = std::min<int64_t>(patch.y + patch.rows, top + height) - content_.y;
        content_.columns = std::min<int64_t>(patch.x + patch.columns, left + width) - content_.x;
        if (content_.rows <= 0 || content_.columns <= 0) {
            content_ = {};
            return;
        }
        rounding_ = axes.rounding;
        if (across_.compute(program_.form.rule, program_.loops.across, axes.across, rounding_, content_.x - left,
                            content_.x - left + content_.columns)) {
            const bool picks = source_columns() <= longest_picked_row && program_.prefers_picks(axes.across.scale());
            picked_.compute(picks ? program_.picks : PickLoops(), across_, worker_);
        }
        down_.compute(program_.form.rule, program_.loops.down, axes.down, rounding_, content_.y - top,
                      content_.y - top + content_.rows);
        middle_pitch_ = pitch_for(round_up(content_.columns, blend_lanes) * program_.loops.down.in_size);
        middle_plane_ = middle_pitch_ * std::ssize(down_.lines);
        middle_ = middle_buffer_.take(worker_, middle_plane_ * std::ssize(program_.planes));
        clear_spare_lanes();
        choose_frame(region.frame);
        down_first_ = axes.down_first;
        if (picked_.loop != nullptr && !down_first_) {
            pick_rows(region);
            return;
        }
        if (program_.has_pairs() && program_.loops.blend_pairs != nullptr && !down_first_ &&
            samples_in(source_columns()) >= word_bytes) {
            blend_pairs(region);
            return;
        }
        choose_gathering();
        const int64_t rows = down_first_ ? content_.rows : std::ssize(down_.lines);
        std::byte* shrunk = nullptr;
        if (down_first_) {
            shrunk = shrunk_buffer_.take(worker_, rows * staged_pitch());
            program_.loops.down.blend({down_.runs, down_.weights(), stage(region, down_.lines), staged_pitch(), shrunk,
                                       staged_pitch(), staged_samples(), rounding_});
        }
        for (int64_t first = 0; first < rows; first += blend_lanes) {
            const int64_t count = std::min<int64_t>(blend_lanes, rows - first);
            if (down_first_) {
                blend_across({shrunk + first * staged_pitch(), staged_pitch()}, first, count, {});
            } else {
                const auto lines = std::span(down_.lines).subspan(first, count);
                blend_across(rows_of(region, lines), first, count, rows_after(region, lines.back()));
            }
        }
    }

    /// Gives one plane of a tile of the patch.
    void fill(int plane, const Tile& tile, std::byte* samples) {
        const int size = program_.loops.down.out_size;
        const int64_t top = std::max(tile.y, content_.y);
        const int64_t rows = std::min(tile.y + tile.rows, content_.y + content_.rows) - top;
        if (rows != tile.rows || content_.columns != tile.columns) {
            visit_size(size, [&]<class T>(T) {
                std::fill_n(reinterpret_cast<T*>(samples), tile.size(), static_cast<T>(resample_.pad));
            });
        }
        if (rows <= 0) {
            return;
        }
        std::byte* lines = middle_ + plane * middle_plane_;
        Grid results{lines + (top - content_.y) * middle_pitch_, middle_pitch_, size};
        const Grid target{samples + ((top - tile.y) * tile.columns + content_.x - tile.x) * size, tile.columns * size,
                          size};
        if (!down_first_) {
            // Lines shorter than a block need room for one.
            const std::int64_t block = std::int64_t{blend_lanes} * size;
            results = content_.columns >= blend_lanes ? target
                                                      : Grid{blended_buffer_.take(worker_, rows * block), block, size};
            program_.loops.down.blend({std::span(down_.runs).subspan(top - content_.y, rows), down_.weights(), lines,
                                       middle_pitch_, results.data, results.row, content_.columns, rounding_});
        }
        if (results.data != target.data) {
            program_.outs.copy(target, results, rows, content_.columns);
        }
    }

private:
    static ir::Arguments with_loads(ir::Arguments arguments, std::span<const ir::Plane> loads) {
        arguments.loads = loads;
        return arguments;
    }

    /// The pass down blends a block at least, and whatever was left past the last column could overflow its sums.
    void clear_spare_lanes() {
        const int size = program_.loops.down.in_size;
        const int64_t spare = blend_lanes - content_.columns;
        for (int64_t line = 0; spare > 0 && line < std::ssize(down_.lines) * std::ssize(program_.planes); ++line) {
            std::memset(middle_ + line * middle_pitch_ + content_.columns * size, 0, spare * size);
        }
    }

    void choose_frame(int frame) {
        image_ = program_.form.listed ? 0 : frame;
        if (program_.form.listed) {
            for (std::size_t i = 0; i < loads_.size(); ++i) {
                loads_[i] = source_.listed[i * resample_.frames.size() + frame];
            }
            pixels_.rebind();
        }
    }

    [[nodiscard]] Grid source_row(const ir::Region& region, int line) const {
        return grid_of(loads_.front(), {image_, region.y + line, region.x + across_.lines.front()}, 0);
    }

    void pick_rows(const ir::Region& region) {
        const std::vector<int>& lines = down_.lines;
        Tile row{image_, 0, region.x + across_.lines.front(), 1, source_columns()};
        for (std::size_t i = 0; i < lines.size(); ++i) {
            row.y = region.y + lines[i];
            row.next_y = i + 1 < lines.size() ? lines[i + 1] - lines[i] : 1;
            pixels_.run(row);
            std::byte* out = middle_ + i * middle_pitch_;
            for (const Register plane : program_.planes) {
                picked_.loop(picked_.table, pixels_.at(plane), out,
                             pixels_.ahead(row.size() * program_.loops.across.in_size));
                out += middle_plane_;
            }
        }
    }

    void blend_pairs(const ir::Region& region) {
        const auto room = round_up(content_.columns, blend_lanes);
        const auto* weights = reinterpret_cast<const ir::OpenCvAcross::Weight*>(across_.weights());
        pair_offsets_.resize(content_.columns);
        pair_weights_.resize(2 * room);
        for (int64_t i = 0; i < content_.columns; ++i) {
            const Run& run = across_.runs[i];
            pair_offsets_[i] = static_cast<int>(run.first * program_.pixel_samples);
            pair_weights_[2 * i] = static_cast<std::int16_t>(weights[run.weights]);
            pair_weights_[2 * i + 1] = static_cast<std::int16_t>(run.count == 2 ? weights[run.weights + 1] : 0);
        }
        PairBlend blend{pair_offsets_,
                        pair_weights_.data(),
                        program_.pixel_samples,
                        program_.channels,
                        samples_in(source_columns()),
                        reinterpret_cast<std::uint64_t*>(staged_buffer_.take(worker_, room * word_bytes)),
                        middle_plane_};
        const std::vector<int>& lines = down_.lines;
        for (std::size_t i = 0; i < lines.size(); ++i) {
            const Grid row = source_row(region, lines[i]);
            blend.row = row.data;
            blend.ahead = (lines[std::min(i + 2, lines.size() - 1)] - lines[i]) * row.row;
            blend.out = middle_ + i * middle_pitch_;
            program_.loops.blend_pairs(blend);
        }
    }

    /// What will be staged next, if the filter skips no rows. The next patch is usually the one below.
    [[nodiscard]] Upcoming rows_after(const ir::Region& region, int line) const {
        if (program_.channels.empty() || ir::fixed_taps(program_.form.rule) != 0) {
            return {};
        }
        const Grid row = source_row(region, line);
        return {std::bit_cast<std::uintptr_t>(row.data) + row.row, row.row,
                std::min<int64_t>(blend_lanes, region.height - 1 - line),
                staged_samples() * program_.loops.across.in_size};
    }

    /// Where the taps across skip most pixels, only theirs are staged, with one word's copy for each output.
    void choose_gathering() {
        const int taps = ir::fixed_taps(program_.form.rule);
        const int pixel = program_.pixel_samples * program_.loops.across.in_size;
        gathered_.clear();
        if (!program_.channels.empty() && taps != 0 && taps * pixel <= word_bytes &&
            source_columns() * pixel > gathering_bytes * content_.columns) {
            for (const Run& run : across_.runs) {
                gathered_.push_back({std::ssize(gathered_) * taps, run.weights, run.count});
            }
        }
    }

    /// `row` has only `bytes` that may be read.
    void gather(const std::byte* row, int64_t bytes, std::byte* staged) const {
        const int64_t pixel = int64_t{program_.pixel_samples} * program_.loops.across.in_size;
        const int64_t slot = ir::fixed_taps(program_.form.rule) * pixel;
        for (const Run& run : across_.runs) {
            if (const int64_t at = run.first * pixel; at + word_bytes <= bytes) {
                std::memcpy(staged, row + at, word_bytes);
            } else {
                std::memcpy(staged, row + at, bytes - at);
            }
            staged += slot;
        }
    }

    [[nodiscard]] int64_t source_columns() const { return across_.lines.back() + 1 - across_.lines.front(); }

    [[nodiscard]] int64_t staged_columns() const {
        return gathered_.empty() ? source_columns() : content_.columns * ir::fixed_taps(program_.form.rule);
    }

    /// Up to the last channel that is read of so many interleaved pixels.
    [[nodiscard]] int64_t samples_in(int64_t pixels) const {
        return (pixels - 1) * program_.pixel_samples + std::ranges::max(program_.channels) + 1;
    }

    /// A staged row has its pixels whole, or else one plane after another.
    [[nodiscard]] int64_t staged_samples() const {
        return program_.channels.empty() ? staged_columns() * std::ssize(program_.planes)
                                         : samples_in(staged_columns());
    }

    [[nodiscard]] int64_t staged_pitch() const {
        return pitch_for(round_up(staged_samples(), blend_lanes) * program_.loops.across.in_size);
    }

    std::byte* stage(const ir::Region& region, std::span<const int> lines) {
        const int size = program_.loops.across.in_size;
        const int64_t pitch = staged_pitch();
        const int64_t bytes = staged_samples() * size;
        const int64_t skipped = (source_columns() - staged_columns()) * program_.pixel_samples * size;
        std::byte* staged = staged_buffer_.take(worker_, std::ssize(lines) * pitch);
        for (int64_t i = 0; i < std::ssize(lines); ++i) {
            const Tile row{image_, region.y + lines[i], region.x + across_.lines.front(), 1, staged_columns()};
            if (!gathered_.empty()) {
                gather(grid_of(loads_.front(), row, 0).data, bytes + skipped, staged + i * pitch);
                continue;
            }
            if (!program_.channels.empty()) {
                std::memcpy(staged + i * pitch, grid_of(loads_.front(), row, 0).data, bytes);
                continue;
            }
            Tiling(program_.source_code, row).each([&](const Tile& tile) {
                pixels_.run(tile);
                for (int64_t plane = 0; plane < std::ssize(program_.planes); ++plane) {
                    std::memcpy(staged + i * pitch + (plane * row.columns + tile.x - row.x) * size,
                                pixels_.at(program_.planes[plane]), tile.size() * size);
                }
            });
        }
        return staged;
    }

    /// Neighbouring rows of whole pixels need no staging, unless their pitch would crowd them in the cache.
    Grid rows_of(const ir::Region& region, std::span<const int> lines) {
        const auto apart = [](int above, int below) { return below != above + 1; };
        if (!program_.channels.empty() && gathered_.empty() &&
            std::ranges::adjacent_find(lines, apart) == lines.end()) {
            if (const Grid rows = source_row(region, lines.front()); rows.row % crowding_pitch != 0) {
                return rows;
            }
        }
        return {stage(region, lines), staged_pitch()};
    }

    void blend_across(const Grid& staged, int64_t first, int64_t rows, Upcoming upcoming) {
        const PassLoops& loops = program_.loops.across;
        const int64_t samples = staged_samples();
        const int64_t line = int64_t{blend_lanes} * loops.in_size;
        std::byte* turned = turned_buffer_.take(worker_, samples * line);
        program_.ins.copy({turned, line, loops.in_size}, {staged.data, loops.in_size, staged.row}, samples, rows);

        const int64_t out_line = int64_t{blend_lanes} * loops.out_size;
        std::byte* blended = blended_buffer_.take(worker_, content_.columns * out_line);
        upcoming.rows = divide_up(upcoming.rows, std::ssize(program_.planes));
        for (int64_t plane = 0; plane < std::ssize(program_.planes); ++plane) {
            loops.blend(
                {gathered_.empty() ? across_.runs : gathered_, across_.weights(),
                 turned + (program_.channels.empty() ? plane * staged_columns() : program_.channels[plane]) * line,
                 program_.pixel_samples * line, blended, out_line, rows, rounding_, upcoming});
            upcoming.first += upcoming.rows * upcoming.pitch;
            program_.middles.copy(
                {middle_ + plane * middle_plane_ + first * middle_pitch_, middle_pitch_, loops.out_size},
                {blended, loops.out_size, out_line}, rows, content_.columns);
        }
    }

    const Program& program_;
    const ir::Resample& resample_;
    Worker& worker_;
    std::vector<ir::Plane> loads_;
    ir::Arguments source_;
    Interpreter pixels_;
    int64_t image_ = 0;
    /// The part of the patch that is not padding.
    Tile content_;
    ir::AreaRounding rounding_;
    bool down_first_ = false;
    AxisTaps across_, down_;
    PickedTaps picked_;
    /// The runs across, counted in the staged pixels, if those are gathered.
    std::vector<Run> gathered_;
    std::vector<int> pair_offsets_;
    std::vector<std::int16_t> pair_weights_;
    /// The results of the pass across, by plane and row.
    std::byte* middle_ = nullptr;
    int64_t middle_pitch_ = 0;
    int64_t middle_plane_ = 0;
    Buffer staged_buffer_, shrunk_buffer_, turned_buffer_, blended_buffer_, middle_buffer_;
};

}  // namespace pixfuse::cpu::resampling
