// Histograms. Each thread counts on its own, and adds its counts to the output when it leaves an image.

#include <mutex>

#include "cpu/builder.hpp"
#include "cpu/counters.hpp"
#include "cpu/interpreter.hpp"
#include "cpu/items.hpp"
#include "cpu/simd/spread.hpp"
#include "cpu/sweeps.hpp"

namespace pixfuse::cpu {
namespace {

class HistogramSweep final : public ir::Kernel {
public:
    explicit HistogramSweep(const ir::Stage& stage) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const ir::Sink& sink : stage.sinks) {
            const bool masked = sink.mask != ir::no_value;
            sinks_.push_back({prologue.keep(sink.values[0]), masked ? prologue.keep(sink.mask) : ir::no_value,
                              masked ? prologue.summarize(Fold::count, sink.mask) : TileTotal(),
                              size_of(prologue.dtype(sink.values[0])), sink.output, sink.channel, sink.table,
                              sink.table < 0 ? 0 : size_of(stage.tables[sink.table].back().dtype)});
            if (sink.table >= 0) {
                prologue.keep_tables();
            }
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& /*arguments*/) const override { return 0; }

    void run(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const Items items(arguments, code_, code_.tile);
        const std::int64_t pixels = items.pixels();
        const std::int64_t bins = counted_bins(arguments);
        const std::int64_t parts = std::max<std::int64_t>(pixels / std::max<std::int64_t>(16384, 4 * bins), 1);
        const double image_time = code_.pixel_time * static_cast<double>(pixels) +
                                  0.3 * static_cast<double>(std::ssize(sinks_) * (pixels + 4 * bins));
        const double time = image_time * static_cast<double>(arguments.batch);
        // Tables of pairs have to fit the second-level cache, and to be worth clearing.
        const bool pairs = sinks_.size() <= 4 &&
                           pixels >= 80'000 * divide_up(workers_for(time), std::max<std::int64_t>(arguments.batch, 1));
        std::mutex output;
        parallel(arguments.batch * parts, time,
                 [&](Worker& worker) { count(arguments, items, parts, pairs, output, worker); });
    }

private:
    struct Sink {
        Register value;
        Register mask;
        TileTotal selected;
        int size;
        int output;
        int channel;
        /// As `ir::Sink::table`, and the bytes of its entries.
        int table;
        int bin_size;
    };

    [[nodiscard]] std::int64_t counted_bins(const ir::Arguments& arguments) const {
        return sinks_.front().table < 0 ? arguments.bins : byte_values;
    }

    static void hand_in(const Sink& sink, const Interpreter& pixels, Counters& counters, const Grid& output,
                        std::int64_t bins) {
        if (sink.table < 0) {
            counters.move_to(output);
        } else if (sink.bin_size == 1) {
            counters.move_to(output, reinterpret_cast<const std::uint8_t*>(pixels.table(sink.table)), bins);
        } else {
            counters.move_to(output, reinterpret_cast<const std::uint16_t*>(pixels.table(sink.table)), bins);
        }
    }

    static Grid output_of(const ir::Arguments& arguments, const Sink& sink, std::int64_t image) {
        return grid_of(arguments.outputs[sink.output], {.image = image}, sink.channel);
    }

    void count(const ir::Arguments& arguments, const Items& items, std::int64_t parts, bool pairs, std::mutex& output,
               Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        auto* counters = worker.take<Counters>(sinks_.size());
        for (std::size_t i = 0; i < sinks_.size(); ++i) {
            new (counters + i) Counters(sinks_[i].size, counted_bins(arguments), pairs, worker);
        }
        std::byte* room = worker.take(code_.tile * sizeof(std::uint16_t));
        std::size_t pending = 0;
        for (std::int64_t task = worker.next(); task >= 0;) {
            const std::int64_t image = task / parts;
            items.each_tile(task, parts, [&](const Tile& tile) {
                pixels.run(tile);
                for (std::size_t i = 0; i < sinks_.size(); ++i) {
                    add(sinks_[i], pixels, tile.size(), room, counters[i]);
                }
                pending += tile.size();
            });
            task = worker.next();
            if (task < 0 || task / parts != image || pending >= 1U << 31) {
                std::for_each_n(counters, sinks_.size(), [](Counters& counts) { counts.gather(); });
                const auto lock = parts > 1 ? std::unique_lock(output) : std::unique_lock<std::mutex>();
                for (std::size_t i = 0; i < sinks_.size(); ++i) {
                    hand_in(sinks_[i], pixels, counters[i], output_of(arguments, sinks_[i], image), arguments.bins);
                }
                pending = 0;
            }
        }
    }

    /// The samples that a mask selects are first moved together in `room`, so that the others cost no increment.
    static void add(const Sink& sink, const Interpreter& pixels, std::size_t count, std::byte* room,
                    Counters& counters) {
        const std::size_t selected = sink.mask == ir::no_value ? count : pixels.total<long long>(sink.selected);
        if (selected == count) {
            counters.add(pixels.at(sink.value), count);
        } else if (selected != 0) {
            compress_samples(pixels.at(sink.value), sink.size, pixels.at<std::uint8_t>(sink.mask), count, room);
            counters.add(room, selected);
        }
    }

    Code code_;
    std::vector<Sink> sinks_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_histogram_sweep(const ir::Stage& stage) {
    return std::make_unique<HistogramSweep>(stage);
}

}  // namespace pixfuse::cpu
