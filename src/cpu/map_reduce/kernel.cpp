// Stores, and totals of whole images or of boxes.

#include <numeric>

#include "cpu/kernels.hpp"
#include "cpu/map_reduce/image_totals.hpp"
#include "cpu/map_reduce/loops.hpp"
#include "cpu/stencil/traversal.hpp"

namespace pixfuse::cpu {
namespace {

/// The most parts that an image can have, whatever the program.
std::int64_t part_limit(const ir::ItemArguments& arguments) {
    constexpr std::int64_t least_pixels = 8192;
    constexpr std::int64_t parts_in_all = 256;
    const std::int64_t by_size = arguments.height * arguments.width / least_pixels;
    return by_size < 2 || arguments.batch == 0 ? 1 : std::min(by_size, divide_up(parts_in_all, arguments.batch));
}

/// Elements that go from a load to an output unchanged, and so need no register.
struct Move {
    int load;
    int load_channel;
    int output;
    int output_channel;
    Movers movers;
    /// Unless it is null, it moves whole pixels in place of `movers`.
    ReorderLoop reorder = nullptr;
    int pixel_bytes = 0;
    ByteOrder order{};
};

/// `moves` of each channel of packed pixels, as one.
Move reordering(std::span<const Move> moves, int size, ReorderLoop loop) {
    const int pixel = size * static_cast<int>(moves.size());
    Move all{moves[0].load, 0, moves[0].output, 0, {}, loop, pixel};
    for (const Move& move : moves) {
        for (int start = 0; start + pixel <= std::ssize(all.order); start += pixel) {
            std::uint8_t* sample = &all.order.at(start + move.output_channel * size);
            std::iota(sample, sample + size, static_cast<std::uint8_t>(start + move.load_channel * size));
        }
    }
    return all;
}

bool holds_whole_pixels(const ir::Access& access) {
    return (access.pattern == ir::Pattern::row || access.pattern == ir::Pattern::column) && access.channel_step == 1;
}

/// What a stage does, if that is only to move samples and it gains nothing from splitting pixels into registers.
std::vector<Move> moves_of(const ir::MapReduceStage& stage, const Code& code) {
    if (stage.stencil.is_used || !stage.accumulators.empty() || !code.steps.empty() || code.loads.size() != 1 ||
        code.stores.size() != 1) {
        return {};
    }
    const Port& from = code.loads[0];
    const Port& to = code.stores[0];
    if (!from.access.sampling.plain()) {
        return {};
    }
    std::vector<Move> moves;
    bool in_order = holds_whole_pixels(from.access) && holds_whole_pixels(to.access);
    for (const Port::Channel& channel : to.channels) {
        const int source = stage.prologue[channel.value].part;
        moves.push_back({from.index, source, to.index, channel.index, to.movers});
        in_order &= source == channel.index;
    }
    if (const Movers whole = movers(to.size * to.access.channels); in_order && whole.copy != nullptr) {
        if ((std::abs(from.access.step) == to.access.channels && std::abs(to.access.step) == to.access.channels) ||
            to.size * to.access.channels > 8) {
            return {{from.index, 0, to.index, 0, whole}};
        }
    }
    if (const ReorderLoop loop = reorder_loop(to.size * to.access.channels);
        loop != nullptr && !in_order && from.access.packed() && to.access.packed() &&
        from.access.channels == to.access.channels) {
        return {reordering(moves, to.size, loop)};
    }
    return std::abs(from.access.step) == 1 && std::abs(to.access.step) == 1 ? moves : std::vector<Move>();
}

class MapReduceKernel final : public ir::KernelFor<ir::ItemArguments> {
public:
    MapReduceKernel(const ir::MapReduceStage& stage, CodeBuilder& prologue)
        : totals_(stage, prologue),
          code_(prologue.finish(stage.stores)),
          moves_(moves_of(stage, code_)),
          stencil_(stencil_code(stage)),
          even_rows_(stage.accumulators.empty() && std::ranges::none_of(stage.outputs, [](const ir::Access& output) {
                         return output.sampling.y == ir::Pairing::none;
                     })) {}

    [[nodiscard]] std::size_t scratch_for(const ir::ItemArguments& arguments) const override {
        return totals_.scratch_bytes(arguments.batch, part_limit(arguments));
    }

    void run_on(ir::Backend& /*backend*/, const ir::ItemArguments& arguments) const override {
        const bool overlap = outputs_overlap_loads(code_, arguments);
        const bool moving = !moves_.empty() && !overlap;
        const ItemTiles items(arguments, code_, moving ? max_tile : code_.tile);
        const double image_time =
            (code_.pixel_time + (stencil_ ? stencil_->pixel_time() : 0)) * static_cast<double>(items.pixels()) + 50;
        const double time = image_time * static_cast<double>(arguments.batch);
        std::int64_t parts =
            std::clamp<std::int64_t>(static_cast<std::int64_t>(image_time / task_time), 1, part_limit(arguments));
        if (totals_.exact() && parts > 1) {
            // Each part looks for its own extremes, so there are only as many as it takes to even out the threads.
            constexpr int parts_to_steal = 16;
            parts = std::min(parts, divide_up(1 + parts_to_steal * (workers_for(time) - 1), arguments.batch));
        }
        parts = stencil_ ? stencil_->parts_within(parts, arguments) : parts;
        parallel(arguments.batch * parts, time, [&](Worker& worker) {
            if (moving) {
                move(arguments, items, parts, worker);
            } else {
                interpret(arguments, items, parts, overlap, worker);
            }
        });
        totals_.combine(arguments, parts);
    }

private:
    void move(const ir::ItemArguments& arguments, const ItemTiles& items, std::int64_t parts, Worker& worker) const {
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            items.each_tile(task, parts, [&](const Tile& tile) {
                for (const Move& move : moves_) {
                    const Grid to = grid_of(arguments.outputs[move.output], tile, move.output_channel);
                    const Grid from = grid_of(arguments.loads[move.load], tile, move.load_channel);
                    if (move.reorder != nullptr) {
                        move.reorder(to, from, tile.rows, tile.columns * move.pixel_bytes, move.order);
                    } else {
                        move.movers.copy(to, from, tile.rows, tile.columns);
                    }
                }
            });
        }
    }

    void interpret(const ir::ItemArguments& arguments, const ItemTiles& items, std::int64_t parts, bool overlap,
                   Worker& worker) const {
        Interpreter pixels(code_, arguments, worker, overlap);
        ImageTotals::Part part(totals_, arguments, parts, worker);
        Traversal traversal(items, stencil_.get(), arguments, worker, even_rows_);
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            traversal.run(task, parts, pixels, [&](const Tile& tile) {
                // The accumulators come first, because they may be reading what a store overwrites.
                part.add(pixels, tile);
                pixels.store(tile);
            });
            part.end(task);
        }
        part.flush();
    }

    ImageTotals totals_;
    Code code_;
    std::vector<Move> moves_;
    std::unique_ptr<const StencilCode> stencil_;
    /// Whether all that the stage gives comes from even rows.
    bool even_rows_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::MapReduceStage& stage) {
    CodeBuilder prologue(stage);
    return std::make_unique<MapReduceKernel>(stage, prologue);
}

}  // namespace pixfuse::cpu
