// The part of `Resizer` that keeps no rows between two passes: halving, and copying the nearest pixels.

#include <limits>

#include "cpu/resize/resizer.hpp"

namespace pixfuse::cpu {
namespace {

/// Past this, the libraries' positions in f32 have no room for the half.
constexpr int longest_halved = 1 << 22;

template <int64_t Size>
void copy_at(std::span<const int> offsets, const std::byte* row, int64_t ahead, std::byte* out) {
#pragma GCC unroll 4
    for (const int offset : offsets) {
        prefetch_lines(std::bit_cast<std::uintptr_t>(row + offset) + ahead);
        std::memcpy(out, row + offset, Size);
        out += Size;
    }
}

}  // namespace

bool Resizer::can_halve(const ir::Axes& axes) const {
    const auto halved = [](const ir::Axis& axis) {
        return axis.input == 2 * axis.output && axis.input <= longest_halved;
    };
    return setup_.halves.upper != nullptr && halved(axes.horizontal) && halved(axes.vertical) && !axes.vertical_first &&
           (setup_.method.arithmetic != ir::Arithmetic::area_bytes || axes.rounding.nudge != 0) &&
           content_.columns >= vector_bytes && 2 * content_.columns <= longest_permuted_row;
}

void Resizer::halve(std::span<const Code::Leaf> planes, const Interpreter& targets, const Tile& tile) {
    const bool bytes = setup_.method.arithmetic == ir::Arithmetic::area_bytes;
    if (bytes && !bytes_) {
        bytes_.emplace(setup_.byte_code, source_, worker_);
    }
    Interpreter& source = bytes ? *bytes_ : pixels_;
    const std::vector<Register>& registers = bytes ? setup_.byte_planes : setup_.planes;
    const int64_t size = setup_.loops.vertical.out_size;
    const int64_t pitch = pitch_for(content_.columns * int64_t{sizeof(float)});
    std::byte* sums = middle_buffer_.take(worker_, pitch * std::ssize(planes));
    const int64_t end = std::min(tile.y + tile.rows, content_.y + content_.rows);
    for (int64_t y = std::max(tile.y, content_.y); y < end; ++y) {
        const int64_t at = ((y - tile.y) * tile.columns + content_.x - tile.x) * size;
        Tile row{image_, corner_y_ + 2 * y, corner_x_ + 2 * content_.x, 1, 2 * content_.columns, 1};
        for (const HalveLoop loop : {setup_.halves.upper, setup_.halves.lower}) {
            source.run(row);
            for (std::byte* line = sums; const auto& [value, instruction] : planes) {
                loop(source.at(registers[instruction.index]), content_.columns, line, targets.at(value) + at,
                     source.ahead(row.size() * size));
                line += pitch;
            }
            ++row.y;
        }
    }
}

bool Resizer::copy_pixels(const Tile& patch, int channels, const Grid& out) {
    const int64_t size = int64_t{setup_.loops.horizontal.in_size} * channels;
    // Narrower pixels are faster to permute in vectors.
    const auto loop = visit_constant<decltype(&copy_at<4>), 4, 6, 8, 12, 16, 24, 32>(
        size, [](auto bytes) { return &copy_at<decltype(bytes)::value>; });
    if (loop == nullptr) {
        return false;
    }
    const ir::Region region = arguments_.region_of(patch.image);
    const ir::Axes axes = place(patch, region);
    if (content_.size() != patch.size()) {
        return false;
    }
    compute_taps(axes);
    const int64_t pixel = int64_t{setup_.pixel_samples} * setup_.loops.horizontal.in_size;
    if (source_columns() * pixel > std::numeric_limits<int>::max()) {
        return false;
    }
    offsets_.resize(patch.columns);
    std::ranges::transform(horizontal_.runs, offsets_.begin(),
                           [&](const Run& run) { return static_cast<int>(run.first * pixel); });
    const std::vector<int>& lines = vertical_.lines;
    std::byte* to = out.data;
    for (int64_t y = 0; y < patch.rows; ++y, to += out.row) {
        const int64_t line = vertical_.runs[y].first;
        if (y > 0 && line == vertical_.runs[y - 1].first) {
            std::memcpy(to, to - out.row, patch.columns * size);
        } else {
            const Grid row = source_row(region, lines[line]);
            loop(offsets_, row.data, (lines[std::min(line + 1, std::ssize(lines) - 1)] - lines[line]) * row.row, to);
        }
    }
    return true;
}

}  // namespace pixfuse::cpu
