// The part of `Resizer` that stages source rows, and blends them horizontally by transposing.

#include "cpu/resize/resizer.hpp"

namespace pixfuse::cpu {
namespace {

/// Gathering copies a word for each output, which is worth it once an output stands for more source bytes than this.
constexpr int gathering_bytes = 12;
constexpr int crowding_pitch = 512;

}  // namespace

Upcoming Resizer::rows_after(const ir::Region& region, int line) const {
    if (setup_.channels.empty() || ir::fixed_taps(setup_.method.rule) != 0) {
        return {};
    }
    const Grid row = source_row(region, line);
    return {std::bit_cast<std::uintptr_t>(row.data) + row.row, row.row,
            std::min<int64_t>(blend_lanes, region.height - 1 - line),
            staged_samples() * setup_.loops.horizontal.in_size};
}

void Resizer::choose_gathering() {
    const int taps = ir::fixed_taps(setup_.method.rule);
    const int pixel = setup_.pixel_samples * setup_.loops.horizontal.in_size;
    gathered_.clear();
    if (!setup_.channels.empty() && taps != 0 && taps * pixel <= word_bytes &&
        source_columns() * pixel > gathering_bytes * content_.columns) {
        for (const Run& run : horizontal_.runs) {
            gathered_.push_back({std::ssize(gathered_) * taps, run.weights, run.count});
        }
    }
}

void Resizer::gather(const std::byte* row, int64_t bytes, std::byte* staged) const {
    const int64_t pixel = int64_t{setup_.pixel_samples} * setup_.loops.horizontal.in_size;
    const int64_t slot = ir::fixed_taps(setup_.method.rule) * pixel;
    for (const Run& run : horizontal_.runs) {
        if (const int64_t at = run.first * pixel; at + word_bytes <= bytes) {
            std::memcpy(staged, row + at, word_bytes);
        } else {
            std::memcpy(staged, row + at, bytes - at);
        }
        staged += slot;
    }
}

std::byte* Resizer::stage(const ir::Region& region, std::span<const int> lines) {
    const int size = setup_.loops.horizontal.in_size;
    const int64_t pitch = staged_pitch();
    const int64_t bytes = staged_samples() * size;
    const int64_t skipped = (source_columns() - staged_columns()) * setup_.pixel_samples * size;
    std::byte* staged = staged_buffer_.take(worker_, std::ssize(lines) * pitch);
    for (int64_t i = 0; i < std::ssize(lines); ++i) {
        const Tile row{image_, region.y + lines[i], region.x + horizontal_.lines.front(), 1, staged_columns()};
        if (!gathered_.empty()) {
            gather(grid_of(loads_.front(), row, 0).data, bytes + skipped, staged + i * pitch);
            continue;
        }
        if (!setup_.channels.empty()) {
            std::memcpy(staged + i * pitch, grid_of(loads_.front(), row, 0).data, bytes);
            continue;
        }
        Tiling(setup_.source_code, row).each([&](const Tile& tile) {
            pixels_.run(tile);
            for (int64_t plane = 0; plane < std::ssize(setup_.planes); ++plane) {
                std::memcpy(staged + i * pitch + (plane * row.columns + tile.x - row.x) * size,
                            pixels_.at(setup_.planes[plane]), tile.size() * size);
            }
        });
    }
    return staged;
}

Grid Resizer::rows_of(const ir::Region& region, std::span<const int> lines) {
    const auto apart = [](int above, int below) { return below != above + 1; };
    if (!setup_.channels.empty() && gathered_.empty() && std::ranges::adjacent_find(lines, apart) == lines.end()) {
        if (const Grid rows = source_row(region, lines.front()); rows.row % crowding_pitch != 0) {
            return rows;
        }
    }
    return {stage(region, lines), staged_pitch()};
}

void Resizer::blend_horizontal(const Grid& staged, int64_t first, int64_t rows, Upcoming upcoming) {
    const PassLoops& loops = setup_.loops.horizontal;
    const int64_t samples = staged_samples();
    const int64_t line = int64_t{blend_lanes} * loops.in_size;
    std::byte* transposed = transposed_buffer_.take(worker_, samples * line);
    setup_.ins.copy({transposed, line, loops.in_size}, {staged.data, loops.in_size, staged.row}, samples, rows);

    const int64_t out_line = int64_t{blend_lanes} * loops.out_size;
    std::byte* blended = blended_buffer_.take(worker_, content_.columns * out_line);
    upcoming.rows = divide_up(upcoming.rows, std::ssize(setup_.planes));
    for (int64_t plane = 0; plane < std::ssize(setup_.planes); ++plane) {
        loops.blend({gathered_.empty() ? horizontal_.runs : gathered_, horizontal_.weights(),
                     transposed + (setup_.channels.empty() ? plane * staged_columns() : setup_.channels[plane]) * line,
                     setup_.pixel_samples * line, blended, out_line, rows, rounding_, upcoming});
        upcoming.first += upcoming.rows * upcoming.pitch;
        setup_.middles.copy({middle_ + plane * middle_plane_ + first * middle_pitch_, middle_pitch_, loops.out_size},
                            {blended, loops.out_size, out_line}, rows, content_.columns);
    }
}

}  // namespace pixfuse::cpu
