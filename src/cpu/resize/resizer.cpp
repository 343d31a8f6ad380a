#include "cpu/resize/resizer.hpp"

#include <utility>

namespace pixfuse::cpu {

ir::Axes Resizer::place(const Tile& patch, const ir::Region& region) {
    const ir::Axes axes(setup_.method.rule, resize_.fitting, region, resize_.quirks);
    const auto [left, width] = axes.placed.horizontal;
    const auto [top, height] = axes.placed.vertical;
    content_ = {.y = std::max<int64_t>(patch.y, top), .x = std::max<int64_t>(patch.x, left)};
    content_.rows = std::min<int64_t>(patch.y + patch.rows, top + height) - content_.y;
    content_.columns = std::min<int64_t>(patch.x + patch.columns, left + width) - content_.x;
    if (content_.rows <= 0 || content_.columns <= 0) {
        content_ = {};
    } else {
        choose_frame(region.frame);
    }
    return axes;
}

void Resizer::compute_taps(const ir::Axes& axes) {
    const int64_t x = content_.x - axes.placed.horizontal.start;
    const int64_t y = content_.y - axes.placed.vertical.start;
    rounding_ = axes.rounding;
    permuted_stale_ |= horizontal_.compute(setup_.method.rule, setup_.loops.horizontal, axes.horizontal, rounding_, x,
                                           x + content_.columns);
    vertical_.compute(setup_.method.rule, setup_.loops.vertical, axes.vertical, rounding_, y, y + content_.rows);
}

void Resizer::start(const Tile& patch) {
    const ir::Region region = arguments_.region_of(patch.image);
    const ir::Axes axes = place(patch, region);
    halving_ = can_halve(axes);
    if (halving_) {
        corner_y_ = region.y - 2 * int64_t{axes.placed.vertical.start};
        corner_x_ = region.x - 2 * int64_t{axes.placed.horizontal.start};
    }
    if (halving_ || content_.size() == 0) {
        return;
    }
    compute_taps(axes);
    if (std::exchange(permuted_stale_, false)) {
        const bool permutes =
            source_columns() <= longest_permuted_row && setup_.prefers_permutes(axes.horizontal.scale());
        permuted_.compute(permutes ? setup_.permutes : PermuteLoops(), horizontal_, worker_);
    }
    middle_pitch_ = pitch_for(round_up(content_.columns, blend_lanes) * setup_.loops.vertical.in_size);
    middle_plane_ = middle_pitch_ * std::ssize(vertical_.lines);
    middle_ = middle_buffer_.take(worker_, middle_plane_ * std::ssize(setup_.planes));
    clear_spare_lanes();
    vertical_first_ = axes.vertical_first;
    if (permuted_.loop != nullptr && !vertical_first_) {
        permute_rows(region);
        return;
    }
    if (setup_.has_pairs() && setup_.loops.blend_pairs != nullptr && !vertical_first_ &&
        samples_in(source_columns()) >= word_bytes) {
        blend_pairs(region);
        return;
    }
    choose_gathering();
    const int64_t rows = vertical_first_ ? content_.rows : std::ssize(vertical_.lines);
    std::byte* shrunk = nullptr;
    if (vertical_first_) {
        shrunk = shrunk_buffer_.take(worker_, rows * staged_pitch());
        setup_.loops.vertical.blend({vertical_.runs, vertical_.weights(), stage(region, vertical_.lines),
                                     staged_pitch(), shrunk, staged_pitch(), staged_samples(), rounding_});
    }
    for (int64_t first = 0; first < rows; first += blend_lanes) {
        const int64_t count = std::min<int64_t>(blend_lanes, rows - first);
        if (vertical_first_) {
            blend_horizontal({shrunk + first * staged_pitch(), staged_pitch()}, first, count, {});
        } else {
            const auto lines = std::span(vertical_.lines).subspan(first, count);
            blend_horizontal(rows_of(region, lines), first, count, rows_after(region, lines.back()));
        }
    }
}

void Resizer::fill(std::span<const Code::Leaf> planes, const Interpreter& targets, const Tile& tile) {
    const bool padded =
        content_.columns != tile.columns || tile.y < content_.y || tile.y + tile.rows > content_.y + content_.rows;
    for (const Code::Leaf& plane : planes) {
        if (padded) {
            visit_size(setup_.loops.vertical.out_size, [&]<class T>(T) {
                std::fill_n(targets.at<T>(plane.value), tile.size(), static_cast<T>(resize_.pad));
            });
        }
        if (!halving_) {
            blend_vertical(plane.instruction.index, tile, targets.at(plane.value));
        }
    }
    if (halving_) {
        halve(planes, targets, tile);
    }
}

void Resizer::blend_vertical(int plane, const Tile& tile, std::byte* samples) {
    const int size = setup_.loops.vertical.out_size;
    const int64_t top = std::max(tile.y, content_.y);
    const int64_t rows = std::min(tile.y + tile.rows, content_.y + content_.rows) - top;
    if (rows <= 0) {
        return;
    }
    std::byte* lines = middle_ + plane * middle_plane_;
    Grid results{lines + (top - content_.y) * middle_pitch_, middle_pitch_, size};
    const Grid target{samples + ((top - tile.y) * tile.columns + content_.x - tile.x) * size, tile.columns * size,
                      size};
    if (!vertical_first_) {
        // Lines shorter than a block need room for one.
        const std::int64_t block = std::int64_t{blend_lanes} * size;
        results =
            content_.columns >= blend_lanes ? target : Grid{blended_buffer_.take(worker_, rows * block), block, size};
        setup_.loops.vertical.blend({std::span(vertical_.runs).subspan(top - content_.y, rows), vertical_.weights(),
                                     lines, middle_pitch_, results.data, results.row, content_.columns, rounding_});
    }
    if (results.data != target.data) {
        setup_.outs.copy(target, results, rows, content_.columns);
    }
}

void Resizer::clear_spare_lanes() {
    const int size = setup_.loops.vertical.in_size;
    const int64_t spare = blend_lanes - content_.columns;
    for (int64_t line = 0; spare > 0 && line < std::ssize(vertical_.lines) * std::ssize(setup_.planes); ++line) {
        std::memset(middle_ + line * middle_pitch_ + content_.columns * size, 0, spare * size);
    }
}

void Resizer::choose_frame(int frame) {
    image_ = setup_.method.listed ? 0 : frame;
    if (setup_.method.listed) {
        for (std::size_t i = 0; i < loads_.size(); ++i) {
            loads_[i] = arguments_.listed[i * resize_.frames.size() + frame];
        }
        pixels_.rebind();
        if (bytes_) {
            bytes_->rebind();
        }
    }
}

void Resizer::permute_rows(const ir::Region& region) {
    const std::vector<int>& lines = vertical_.lines;
    Tile row{image_, 0, region.x + horizontal_.lines.front(), 1, source_columns()};
    for (std::size_t i = 0; i < lines.size(); ++i) {
        row.y = region.y + lines[i];
        row.next_y = i + 1 < lines.size() ? lines[i + 1] - lines[i] : 1;
        pixels_.run(row);
        std::byte* out = middle_ + i * middle_pitch_;
        for (const Register plane : setup_.planes) {
            permuted_.loop(permuted_.table, pixels_.at(plane), out,
                           pixels_.ahead(row.size() * setup_.loops.horizontal.in_size));
            out += middle_plane_;
        }
    }
}

void Resizer::blend_pairs(const ir::Region& region) {
    const auto room = round_up(content_.columns, blend_lanes);
    const auto* weights = reinterpret_cast<const ir::OpenCvHorizontal::Weight*>(horizontal_.weights());
    offsets_.resize(content_.columns);
    pair_weights_.resize(2 * room);
    for (int64_t i = 0; i < content_.columns; ++i) {
        const Run& run = horizontal_.runs[i];
        offsets_[i] = static_cast<int>(run.first * setup_.pixel_samples);
        pair_weights_[2 * i] = static_cast<std::int16_t>(weights[run.weights]);
        pair_weights_[2 * i + 1] = static_cast<std::int16_t>(run.count == 2 ? weights[run.weights + 1] : 0);
    }
    PairBlend blend{offsets_,
                    pair_weights_.data(),
                    setup_.pixel_samples,
                    setup_.channels,
                    samples_in(source_columns()),
                    reinterpret_cast<std::uint64_t*>(staged_buffer_.take(worker_, room * word_bytes)),
                    middle_plane_};
    const std::vector<int>& lines = vertical_.lines;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const Grid row = source_row(region, lines[i]);
        blend.row = row.data;
        blend.ahead = (lines[std::min(i + 2, lines.size() - 1)] - lines[i]) * row.row;
        blend.out = middle_ + i * middle_pitch_;
        setup_.loops.blend_pairs(blend);
    }
}

}  // namespace pixfuse::cpu
