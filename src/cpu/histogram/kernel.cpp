// Histograms. Each thread counts on its own, and adds its counts to the output when it leaves an image.

#include <functional>
#include <mutex>

#include "cpu/histogram/counters.hpp"
#include "cpu/histogram/loops.hpp"
#include "cpu/interpreter/builder.hpp"
#include "cpu/kernels.hpp"
#include "cpu/stencil/traversal.hpp"

namespace pixfuse::cpu {
namespace {

class HistogramKernel final : public ir::KernelFor<ir::HistogramArguments> {
public:
    explicit HistogramKernel(const ir::HistogramStage& stage) : stencil_(stencil_code(stage)) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const auto [bin, mask, table] : stage.channels) {
            const bool masked = mask != ir::no_value;
            channels_.push_back({prologue.keep(bin), masked ? prologue.keep(mask) : ir::no_value,
                                 masked ? prologue.reduce(Reduction::count, mask) : TileTotal(),
                                 size_of(prologue.dtype(bin)), table,
                                 table < 0 ? 0 : size_of(stage.tables[table].back().dtype)});
            if (table >= 0) {
                prologue.keep_tables();
            }
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_for(const ir::HistogramArguments& /*arguments*/) const override { return 0; }

    void run_on(ir::Backend& /*backend*/, const ir::HistogramArguments& arguments) const override {
        const ItemTiles items(arguments, code_, code_.tile);
        const std::int64_t pixels = items.pixels();
        const std::int64_t bins = counted_bins(arguments);
        std::int64_t parts = std::max<std::int64_t>(pixels / std::max<std::int64_t>(16384, 4 * bins), 1);
        parts = stencil_ ? stencil_->parts_within(parts, arguments) : parts;
        const double image_time =
            (code_.pixel_time + (stencil_ ? stencil_->pixel_time() : 0)) * static_cast<double>(pixels) +
            0.3 * static_cast<double>(std::ssize(channels_) * (pixels + 4 * bins));
        const double time = image_time * static_cast<double>(arguments.batch);
        // Tables of pairs have to fit the second-level cache, and to be worth clearing.
        const bool pairs = channels_.size() <= 4 &&
                           pixels >= 80'000 * divide_up(workers_for(time), std::max<std::int64_t>(arguments.batch, 1));
        std::mutex output;
        parallel(arguments.batch * parts, time,
                 [&](Worker& worker) { count(arguments, items, parts, pairs, output, worker); });
    }

private:
    struct Channel {
        Register value;
        Register mask;
        TileTotal selected;
        int size;
        /// As `ir::HistogramStage::Channel::table`, and the bytes of its entries.
        int table;
        int bin_size;
    };

    [[nodiscard]] std::int64_t counted_bins(const ir::HistogramArguments& arguments) const {
        return channels_.front().table < 0 ? arguments.bins : byte_values;
    }

    static void flush(const Channel& channel, const Interpreter& pixels, Counters& counters, const Grid& output,
                      std::int64_t bins) {
        if (channel.table < 0) {
            counters.move_to(output, std::identity());
            return;
        }
        visit_size(channel.bin_size, [&]<class Bin>(Bin) {
            // A byte that the mask never selects may have a bin that is out of range.
            const auto* table = reinterpret_cast<const Bin*>(pixels.table(channel.table));
            counters.move_to(output, [=](std::int64_t byte) { return std::min<std::int64_t>(table[byte], bins - 1); });
        });
    }

    void count(const ir::HistogramArguments& arguments, const ItemTiles& items, std::int64_t parts, bool pairs,
               std::mutex& output, Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        auto* counters = worker.take<Counters>(channels_.size());
        for (std::size_t i = 0; i < channels_.size(); ++i) {
            new (counters + i) Counters(channels_[i].size, counted_bins(arguments), pairs, worker);
        }
        std::byte* room = worker.take(code_.tile * sizeof(std::uint16_t));
        Traversal traversal(items, stencil_.get(), arguments, worker);
        std::size_t pending = 0;
        for (std::int64_t task = worker.next(); task >= 0;) {
            const std::int64_t image = task / parts;
            traversal.run(task, parts, pixels, [&](const Tile& tile) {
                for (std::size_t i = 0; i < channels_.size(); ++i) {
                    add(channels_[i], pixels, tile.size(), room, counters[i]);
                }
                pending += tile.size();
            });
            task = worker.next();
            if (task < 0 || task / parts != image || pending >= 1U << 31) {
                std::for_each_n(counters, channels_.size(), [](Counters& counts) { counts.gather(); });
                const auto lock = parts > 1 ? std::unique_lock(output) : std::unique_lock<std::mutex>();
                for (std::size_t i = 0; i < channels_.size(); ++i) {
                    const Grid bins = grid_of(arguments.outputs[0], {.image = image}, static_cast<int>(i));
                    flush(channels_[i], pixels, counters[i], bins, arguments.bins);
                }
                pending = 0;
            }
        }
    }

    /// The samples that a mask selects are first moved together in `room`, so that the others cost no increment.
    static void add(const Channel& channel, const Interpreter& pixels, std::size_t count, std::byte* room,
                    Counters& counters) {
        const std::size_t selected = channel.mask == ir::no_value ? count : pixels.total<long long>(channel.selected);
        if (selected == count) {
            counters.add(pixels.at(channel.value), count);
        } else if (selected != 0) {
            compress_samples(pixels.at(channel.value), channel.size, pixels.at<std::uint8_t>(channel.mask), count,
                             room);
            counters.add(room, selected);
        }
    }

    std::unique_ptr<const StencilCode> stencil_;
    Code code_;
    std::vector<Channel> channels_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::HistogramStage& stage) {
    return std::make_unique<HistogramKernel>(stage);
}

}  // namespace pixfuse::cpu
