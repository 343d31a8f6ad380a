// The resize stage: each task makes a patch of one item, and runs the stage on it.

#include <cmath>

#include "cpu/kernels.hpp"
#include "cpu/map_reduce/image_totals.hpp"
#include "cpu/resize/resizer.hpp"

namespace pixfuse::cpu {
namespace {

/// Of a patch's source, so that the staged rows stay in the second-level cache.
constexpr int patch_row_bytes = 2048;
constexpr int patch_rows = 4 * blend_lanes;
/// Pairs and permutes stage nothing, so their patches are wide and low, and memory is read and written in long runs.
constexpr int low_row_bytes = 16384;
constexpr int low_rows = 32;
/// It leaves a permuted row room for the taps at its ends.
constexpr double most_row_pixels = longest_permuted_row - 128;

/// Nanoseconds for each staged byte, and for each sample of the output.
constexpr double staging_time = 0.2;
constexpr double output_time = 0.3;

/// How the output of an item is cut into patches.
struct Patches {
    int64_t rows, columns, vertical, horizontal;
    /// Of one item, in nanoseconds.
    double time;

    [[nodiscard]] int64_t count() const { return vertical * horizontal; }
};

/// Whether all that the stage does is to write pixels of the source, of several channels, as they are.
bool copies_pixels(const ir::ResizeStage& stage, const Setup& setup, const Code& code) {
    if (setup.method.arithmetic != ir::Arithmetic::copy || setup.channels.size() < 2 || !stage.accumulators.empty() ||
        code.stores.size() != 1 || !code.stores[0].access.packed()) {
        return false;
    }
    return std::ranges::all_of(stage.stores, [&](const ir::Store& store) {
        const ir::Instruction& stored = stage.prologue[store.value];
        return stored.opcode == ir::Opcode::neighbourhood && setup.channels[stored.index] == store.channel;
    });
}

class ResizeKernel final : public ir::KernelFor<ir::ResizeArguments> {
public:
    ResizeKernel(const ir::ResizeStage& stage, CodeBuilder& prologue)
        : setup_(stage),
          totals_(stage, prologue),
          code_(prologue.finish(stage.stores)),
          copies_pixels_(copies_pixels(stage, setup_, code_)) {}

    [[nodiscard]] std::size_t scratch_for(const ir::ResizeArguments& arguments) const override {
        return totals_.scratch_bytes(arguments.batch, patches_of(arguments).count());
    }

    void run_on(ir::Backend& /*backend*/, const ir::ResizeArguments& arguments) const override {
        const Patches patches = patches_of(arguments);
        const int64_t parts = patches.count();
        const bool overlap = outputs_overlap_loads(code_, arguments);
        parallel(arguments.batch * parts, patches.time * static_cast<double>(arguments.batch), [&](Worker& worker) {
            Resizer resizer(setup_, arguments, worker);
            Interpreter pixels(code_, arguments, worker, overlap);
            ImageTotals::Part part(totals_, arguments, parts, worker);
            for (int64_t task = worker.next(); task >= 0; task = worker.next()) {
                // Vertically first, since the patches of a column share their horizontal taps.
                Tile patch{task / parts, task % patches.vertical * patches.rows,
                           task % parts / patches.vertical * patches.columns};
                patch.rows = std::min(patches.rows, arguments.height - patch.y);
                patch.columns = std::min(patches.columns, arguments.width - patch.x);
                if (copies_pixels_ &&
                    resizer.copy_pixels(patch, code_.stores[0].access.channels,
                                        grid_of(arguments.outputs[code_.stores[0].index], patch, 0))) {
                    continue;
                }
                resizer.start(patch);
                Tiling(code_.tile, false, patch).each([&](const Tile& tile) {
                    pixels.begin(tile);
                    resizer.fill(code_.inputs, pixels, tile);
                    pixels.compute(tile.size());
                    part.add(pixels, tile);
                    pixels.store(tile);
                });
                part.end(task);
            }
            part.flush();
        });
        totals_.combine(arguments, parts);
    }

private:
    [[nodiscard]] Patches patches_of(const ir::ResizeArguments& arguments) const {
        const ir::ResizeBounds bounds = arguments.bounds();
        const auto planes = static_cast<double>(setup_.planes.size());
        const double pixel_bytes = planes * setup_.loops.horizontal.in_size;
        const double support = ir::support(setup_.method.rule, bounds.vertical);
        const double rows_each = std::min(bounds.vertical, support);
        const auto share = [](int64_t length, double wanted, int64_t least, int64_t most) {
            const int64_t size = std::clamp(static_cast<int64_t>(std::min(wanted, 1e6)), least, most);
            return divide_up(length, divide_up(length, size));
        };
        // A patch is no wider than a tile, and tall enough that few of its source rows are its neighbour's too.
        const bool low = setup_.prefers_permutes(bounds.horizontal) || setup_.has_pairs();
        const double row_pixels = std::min((low ? low_row_bytes : patch_row_bytes) / pixel_bytes, most_row_pixels);
        const int64_t columns = share(arguments.width, row_pixels / bounds.horizontal, 8, code_.tile / 64 * 64);
        const int64_t rows =
            share(arguments.height, (patch_rows - support) / rows_each + 1, 8, low ? low_rows : patch_rows / 2);
        const auto pixels = static_cast<double>(arguments.height * arguments.width);
        return {rows, columns, divide_up(arguments.height, rows), divide_up(arguments.width, columns),
                pixels * (rows_each * bounds.horizontal * pixel_bytes * staging_time + planes * output_time +
                          code_.pixel_time)};
    }

    Setup setup_;
    ImageTotals totals_;
    Code code_;
    bool copies_pixels_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::ResizeStage& stage) {
    CodeBuilder prologue(stage);
    return std::make_unique<ResizeKernel>(stage, prologue);
}

}  // namespace pixfuse::cpu
