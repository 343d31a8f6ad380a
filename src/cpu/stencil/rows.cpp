#include "cpu/stencil/rows.hpp"

#include <numeric>

#include "cpu/interpreter/builder.hpp"

namespace pixfuse::cpu {

StencilCode::StencilCode(const ir::Stage& stage) : stencil_(stage.stencil) {
    for (int index = 0; index < std::ssize(stencil_.phases); ++index) {
        CodeBuilder builder(stage, stencil_.phases[index]);
        std::vector<Result> results;
        for (int buffer = 0; buffer < std::ssize(stencil_.buffers); ++buffer) {
            if (stencil_.buffers[buffer].phase == index) {
                results.push_back({buffer, builder.keep(stencil_.buffers[buffer].value), false});
            }
        }
        Code code = builder.finish();
        for (Result& result : results) {
            result.in_place = std::ranges::count(code.steps, result.value, &Step::result) != 0 &&
                              std::ranges::count(results, result.value, &Result::value) == 1;
        }
        phases_.push_back({std::move(code), std::move(results)});
    }
    int column_bytes = 1;
    for (const ir::LineBuffer& buffer : stencil_.buffers) {
        column_bytes += buffer.rows * size_of(buffer.dtype);
        padding_ = std::max(padding_, round_up(stencil_.halo() + buffer.reach_x * stencil_.channels, vector_bytes));
    }
    // The lines should fit the first-level cache, unless that leaves too few columns to repay a row's margins and
    // setup.
    widest_strip_ = std::max<std::int64_t>({cache_budget / 2 / column_bytes, 1024, 8 * stencil_.halo()});
}

double StencilCode::pixel_time() const {
    return std::transform_reduce(phases_.begin(), phases_.end(), 0.0, std::plus(),
                                 [](const Phase& phase) { return phase.code.pixel_time; });
}

/// Strips hold whole pixels, and start at even columns.
std::int64_t StencilCode::strip_columns(const ir::Arguments& arguments) const {
    const std::int64_t width = std::max<std::int64_t>(arguments.width, 1);
    return round_up(divide_up(width, divide_up(width, widest_strip_)), std::lcm(vector_bytes, stencil_.channels));
}

/// Each band first runs its phases on the rows above it.
std::int64_t StencilCode::most_bands(const ir::Arguments& arguments) const {
    return std::max<std::int64_t>(arguments.height / std::max(16, 8 * stencil_.lead()), arguments.height == 0 ? 0 : 1);
}

std::int64_t StencilCode::parts_within(std::int64_t wanted, const ir::Arguments& arguments) const {
    const std::int64_t strips = divide_up(arguments.width, strip_columns(arguments));
    // Each part should have as many cells as any other.
    return wanted < strips || strips == 0
               ? wanted
               : std::max<std::int64_t>(std::min(wanted / strips, most_bands(arguments)) * strips, 1);
}

StencilRows::StencilRows(const StencilCode& code, const ir::Arguments& arguments, Worker& worker)
    : code_(code),
      arguments_(arguments),
      strip_columns_(code.strip_columns(arguments)),
      phases_(worker.take<Interpreter>(code.phases_.size())),
      lines_(worker.take<Lines>(code.stencil_.buffers.size())) {
    for (std::size_t i = 0; i < code.phases_.size(); ++i) {
        new (phases_ + i) Interpreter(code.phases_[i].code, arguments, worker);
    }
    // A loop may touch a vector past the end of a short piece.
    const std::int64_t samples = strip_columns_ + 2 * code.padding_ + vector_bytes;
    for (Lines* lines = lines_; const ir::LineBuffer& buffer : code.stencil_.buffers) {
        const int size = size_of(buffer.dtype);
        *lines = {worker.take(samples * size * (buffer.rows + 1)), samples * size, size, buffer.rows, 0, 0};
        if (buffer.border == ir::Border::constant) {
            const ir::Instruction& fill = buffer.fill;
            count_samples(fill.opcode == ir::Opcode::scalar ? arguments.scalars[fill.index] : fill.bits, 0, size,
                          samples, lines->data + buffer.rows * lines->pitch);
        }
        ++lines;
    }
}

void StencilRows::advance(std::int64_t y, std::int64_t top) {
    const ir::Stencil& stencil = code_.stencil_;
    for (std::size_t index = 0; index < stencil.phases.size(); ++index) {
        const ir::Phase& phase = stencil.phases[index];
        const std::int64_t row = y + phase.lead;
        if (row < top - phase.lead || (!stencil.wraps() && (row < 0 || row >= arguments_.height))) {
            continue;
        }
        const std::int64_t margin = phase.margin * stencil.channels;
        const std::int64_t left = stencil.wraps() ? left_ - margin : std::max<std::int64_t>(left_ - margin, 0);
        const std::int64_t right = stencil.wraps() ? right_ + margin : std::min(right_ + margin, arguments_.width);
        const std::span results(code_.phases_[index].results);
        for (const StencilCode::Result& result : results) {
            Lines& lines = lines_[result.buffer];
            lines.newest_row = row;
            lines.newest_slot = lines.newest_slot + 1 == lines.rows ? 0 : lines.newest_slot + 1;
        }
        Interpreter& pixels = phases_[index];
        each_piece(pixels, row, left, right, [&](const Tile& tile, std::int64_t x) {
            for (const auto& [buffer, value, in_place] : results) {
                if (in_place) {
                    pixels.place(value, at(buffer, slot_of(buffer, row), x));
                }
            }
            pixels.compute(tile.size());
            pixels.fetch_rest();
            for (const auto& [buffer, value, in_place] : results) {
                if (!in_place) {
                    std::memcpy(at(buffer, slot_of(buffer, row), x), pixels.at(value),
                                tile.size() * lines_[buffer].size);
                }
            }
        });
        for (const StencilCode::Result& result : stencil.wraps() ? results.first(0) : results) {
            const ir::LineBuffer& buffer = stencil.buffers[result.buffer];
            const std::int64_t inset = buffer.border == ir::Border::inner ? stencil.channels : 0;
            const std::int64_t reach = buffer.reach_x * stencil.channels;
            if (left == 0) {
                add_border(result.buffer, row, -reach, inset);
            }
            if (right == arguments_.width) {
                add_border(result.buffer, row, right - inset, right + reach);
            }
        }
    }
}

void StencilRows::add_border(int buffer, std::int64_t y, std::int64_t left, std::int64_t right) {
    const ir::LineBuffer& spec = code_.stencil_.buffers[buffer];
    const int channels = code_.stencil_.channels;
    const std::int64_t slot = slot_of(buffer, y);
    const std::int64_t width = arguments_.width / channels;
    for (std::int64_t x = left / channels; x * channels < right; ++x) {
        const std::int64_t source = ir::source_index(spec.border, x, width);
        std::memmove(at(buffer, slot, x * channels),
                     source < 0 ? at(buffer, spec.rows, left_) : at(buffer, slot, source * channels),
                     channels * lines_[buffer].size);
    }
}

}  // namespace pixfuse::cpu
