#include "cuda/resize/tuning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cuda/launch/compiled.hpp"

namespace pixfuse::cuda {
namespace {

using std::int64_t;

/// What every driver takes.
constexpr int max_parameter_bytes = 4096;

int parameter_bytes(const ir::Stage& stage) {
    return static_cast<int>(sizeof(gpu::Geometry) +
                            (stage.loads.size() + std::max<std::size_t>(stage.outputs.size(), 1)) * sizeof(gpu::Plane) +
                            (stage.scalar_count + 1) * sizeof(std::uint64_t));
}

/// The arithmetic of one pixel, roughly in additions. Unlike `Cost::arithmetic` it leaves out loads and constants, and
/// the thresholds in this file were measured on that scale.
int operations_of(const ir::Program& program) {
    int cost = 1;
    for (const ir::Instruction& instruction : program) {
        cost += ir::info(instruction.opcode).cost * std::max(size_of(instruction.dtype) / 4, 1);
    }
    return cost;
}

int64_t block_count(const ir::Arguments& arguments, int64_t rows, int64_t columns) {
    return arguments.batch * divide_up(arguments.height, rows) * divide_up(arguments.width, columns);
}

ResizeTiles direct_tiles(const ResizeTuning& tuning, const ir::Arguments& arguments, int multiprocessors) {
    // The widest tile that leaves few threads with no column.
    int columns = gpu::direct_tile_side;
    while (columns > 32 && divide_up(arguments.width, columns) * columns > arguments.width + arguments.width / 16) {
        columns /= 2;
    }
    // A block repeats while that leaves enough blocks, to spread the cost of its tables and taps.
    const int step = gpu::resize_threads / columns * tuning.shape.unroll;
    const int64_t enough = int64_t{multiprocessors} * (tuning.max_rounds > 4 ? 6 : 12);
    const int64_t rounds = block_count(arguments, step, columns) / enough;
    const int64_t most =
        step * std::clamp<int64_t>(rounds, 1, std::min(gpu::direct_tile_side / step, tuning.max_rounds));
    const int64_t rows = divide_up(divide_up(arguments.height, divide_up(arguments.height, most)), step) * step;
    return {std::countr_zero(static_cast<unsigned>(columns)), static_cast<int>(rows)};
}

/// Nothing if the tile needs more than `most` bytes.
std::optional<ResizeTiles> lay_out(const ResizeTuning& tuning, const ir::ResizeBounds& bounds, int columns, int rows,
                                   int most) {
    const bool bytes = tuning.method.arithmetic == ir::Arithmetic::pillow_bytes;
    const int per = bytes ? 4 : 1;
    const int cell = per * tuning.sample_bytes;
    const int weights = bytes ? 16 : cell;
    // The samples that some neighbouring outputs can reach.
    const auto reach = [&](double scale, int outputs) {
        return static_cast<int64_t>((outputs - 1) * scale + ir::support(tuning.method.rule, scale)) + 2;
    };
    const auto cells = [](int64_t samples, int unit) { return divide_up(samples + unit - 1, unit); };
    const int64_t column_cells = cells(reach(bounds.horizontal, 1), per);
    const int64_t row_cells = cells(reach(bounds.vertical, 1), per);
    // Odd pitches put the lanes of a warp in different banks.
    const int64_t staged_pitch =
        cells(reach(bounds.horizontal, columns), tuning.shape.group) * (tuning.shape.group / per) * tuning.planes | 1;
    const int64_t middle_pitch = cells(reach(bounds.vertical, rows), per) * tuning.planes | 1;

    int64_t end = 0;
    const auto after = [&](int64_t size) { return static_cast<int>(end += divide_up(size, 16) * 16); };
    const gpu::SharedLayout layout{after((columns + rows) * 2 * sizeof(int)),
                                   after(columns * column_cells * weights),
                                   after(rows * row_cells * weights),
                                   after(gpu::staged_rows * staged_pitch * cell),
                                   static_cast<int>(column_cells),
                                   static_cast<int>(row_cells),
                                   static_cast<int>(staged_pitch),
                                   static_cast<int>(middle_pitch)};
    const int total = after(columns * middle_pitch * cell);
    if (end > most) {
        return {};
    }
    return ResizeTiles{std::countr_zero(static_cast<unsigned>(columns)), rows, layout, total};
}

std::optional<ResizeTiles> staged_tiles(const ResizeTuning& tuning, const ir::Arguments& arguments,
                                        const ir::ResizeBounds& bounds, int multiprocessors, int most) {
    const double support = ir::support(tuning.method.rule, bounds.vertical);
    // Narrow tiles can be taller, and so stage fewer rows twice. Wide ones let a small job run in one wave.
    const bool is_small = arguments.batch * arguments.height * arguments.width < int64_t{multiprocessors} * 4096;
    int widest = is_small && arguments.width % 64 == 0 && bounds.horizontal < 5 ? 64 : 32;
    // Each round of staging waits for memory once, so it should read more than a few bytes of each row.
    while (widest < 128 && widest * bounds.horizontal * tuning.planes * tuning.sample_bytes < 192 &&
           4 * widest <= arguments.width) {
        widest *= 2;
    }
    // First the tiles of which a multiprocessor holds four, and then any that fit.
    for (const int limit : {std::min(most, 52 * 1024), most}) {
        for (int columns = widest; columns >= (limit == most ? 2 : 16); columns /= 2) {
            std::optional<ResizeTiles> chosen;
            // As many rows as some whole rounds of staging make, while that leaves enough blocks.
            const int fewest = static_cast<int>(std::min(std::ceil(2 * support / gpu::staged_rows), 1e6));
            for (int rounds = fewest; rounds < fewest + 5; ++rounds) {
                const double fitting = (1.0 * rounds * gpu::staged_rows - support) / bounds.vertical + 1;
                const int64_t tiles =
                    divide_up(arguments.height, static_cast<int64_t>(std::clamp(fitting, 1.0, 128.0)));
                const auto rows = static_cast<int>(divide_up(arguments.height, tiles));
                const std::optional<ResizeTiles> next = lay_out(tuning, bounds, columns, rows, limit);
                if (!next || (chosen && block_count(arguments, rows, columns) < int64_t{multiprocessors} * 4)) {
                    break;
                }
                chosen = next;
            }
            if (chosen) {
                return chosen;
            }
        }
    }
    return {};
}

}  // namespace

ResizeTuning::ResizeTuning(const ir::ResizeStage& stage, bool in_pairs)
    : method(stage.method),
      fixed_taps(in_pairs ? 2 : ir::fixed_taps(method.rule)),
      planes(static_cast<int>(stage.input.planes.size())),
      sample_bytes(size_of(stage.input.dtype)) {
    int loaded_bytes = 0;
    int loaded_registers = 0;
    for (const ir::Access& load : stage.input.loads) {
        const int registers = load.channels * std::max(size_of(load.dtype) / 4, 1);
        const gpu::GroupLayout layout = group_layout(load, 1);
        const int halves = load.sampling.x == ir::Pairing::even ? 2 : 1;
        const bool in_chunks = (load.pattern == ir::Pattern::row || halves == 2) && load.step != 0;
        loaded_bytes += in_chunks ? layout.bytes * layout.planes / halves : 4 * registers;
        loaded_registers += registers;
    }
    const int cost = operations_of(stage.input.prologue);
    const int taps = std::max(fixed_taps, 1);
    const int per = method.arithmetic == ir::Arithmetic::pillow_bytes ? 4 : 1;
    const int held_bytes = std::max(loaded_bytes, planes * sample_bytes);
    shape.threads = gpu::resize_threads;
    if (is_direct()) {
        shape.unroll = power_of_two_within(std::min(24 / (taps * taps * std::max(loaded_registers, planes)),
                                                    1024 / (taps * taps * cost + operations_of(stage.prologue))),
                                           1, 4);
    } else {
        shape.group = power_of_two_within(std::min(64 / held_bytes, 1024 / cost), per, 4 * per);
    }
    // Memory is read best by short blocks, and arithmetic is done best by long ones.
    // So are taps that take long to find, and pixels so small that a short block would do little else.
    const bool costly_taps = method.rule == ir::Rule::pillow_nearest || method.rule == ir::Rule::torch_cubic;
    max_rounds = costly_taps || planes == 1 ? 32 : cost > 16 ? 8 : taps == 1 ? 1 : 4;
    const bool light = stage.accumulators.empty() && stage.loads.empty() && held_bytes <= 4 &&
                       cost + operations_of(stage.prologue) <= 64;
    min_blocks = light && taps < 4 ? (is_direct() ? 6 : 5) : 1;

    const int room = max_parameter_bytes - parameter_bytes(stage) - parameter_bytes(stage.input) -
                     static_cast<int>(sizeof(gpu::ResizeLaunch));
    frame_bytes = static_cast<int>(sizeof(gpu::FrameHeader) + stage.input.loads.size() * sizeof(gpu::FramePlane));
    max_frames = method.listed ? std::max(room / frame_bytes, 1) : 0;
}

ResizeTiles choose_tiles(const ResizeTuning& tuning, const ir::Arguments& arguments, const ir::ResizeBounds& bounds,
                         int multiprocessors, int max_shared_bytes) {
    if (tuning.is_direct()) {
        return direct_tiles(tuning, arguments, multiprocessors);
    }
    return staged_tiles(tuning, arguments, bounds, multiprocessors, max_shared_bytes)
        .value_or(ResizeTiles{.column_bits = 5, .rows = gpu::resize_threads / 32, .is_unfused = true});
}

}  // namespace pixfuse::cuda
