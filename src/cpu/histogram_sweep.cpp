// Histograms. Each thread counts on its own, and adds its counts to the output when it leaves an image.

#include <bit>
#include <mutex>

#include "cpu/interpreter.hpp"
#include "cpu/sweeps.hpp"

namespace pixfuse::cpu {
namespace {

/// Counts with several copies of each bin, so that equal neighbours do not wait for each other's increments.
class Counters {
public:
    Counters(int sample_size, std::int64_t bins, Worker& worker)
        : bins_(sample_size == 1 ? std::min<std::int64_t>(bins, 256) : bins),
          copies_(sample_size == 1 ? byte_copies : (bins <= 2048 ? 4 : 1)),
          pitch_(sample_size == 1 ? byte_pitch : bins + 16),
          counts_(worker.take<std::uint32_t>(copies_ * pitch_)) {
        std::fill_n(counts_, copies_ * pitch_, 0);
    }

    void add(const std::uint8_t* samples, std::size_t count) {
        std::uint32_t* counts = counts_;
        std::size_t i = 0;
        for (; i + byte_copies <= count; i += byte_copies) {
            for (int k = 0; k < byte_copies; ++k) {
                ++counts[k * byte_pitch + samples[i + k]];
            }
        }
        for (; i < count; ++i) {
            ++counts[samples[i]];
        }
    }

    void add(const std::uint16_t* samples, std::size_t count) {
        std::uint32_t* counts = counts_;
        const std::int64_t pitch = copies_ == 1 ? 0 : pitch_;
        std::size_t i = 0;
        for (; i + 4 <= count; i += 4) {
            std::uint64_t four = 0;
            std::memcpy(&four, samples + i, sizeof four);
            if (four == std::rotl(four, 16)) {
                counts[samples[i]] += 4;
                continue;
            }
            for (int k = 0; k < 4; ++k) {
                ++counts[k * pitch + samples[i + k]];
            }
        }
        for (; i < count; ++i) {
            ++counts[samples[i]];
        }
    }

    /// Takes back samples that were counted as 0.
    void exclude(std::uint32_t count) { counts_[0] -= count; }

    void move_to(const Grid& output) {
        for (std::int64_t copy = 1; copy < copies_; ++copy) {
            for (std::int64_t bin = 0, bins = bins_; bin < bins; ++bin) {
                counts_[bin] += counts_[copy * pitch_ + bin];
            }
        }
        for (std::int64_t bin = 0, bins = bins_; bin < bins; ++bin) {
            *reinterpret_cast<std::int64_t*>(output.data + bin * output.column) += counts_[bin];
        }
        std::fill_n(counts_, copies_ * pitch_, 0);
    }

private:
    static constexpr int byte_copies = 8;
    /// The padding keeps the copies of a bin in different cache sets.
    static constexpr int byte_pitch = 256 + 16;

    std::int64_t bins_;
    std::int64_t copies_;
    std::int64_t pitch_;
    std::uint32_t* counts_;
};

class HistogramSweep final : public ir::Kernel {
public:
    explicit HistogramSweep(const ir::Stage& stage) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const ir::Sink& sink : stage.sinks) {
            const Register selected =
                sink.mask == ir::no_value ? ir::no_value : prologue.keep(prologue.truth(sink.mask));
            sinks_.push_back({prologue.keep(prologue.masked(sink.values[0], sink.mask)), selected,
                              size_of(prologue.dtype(sink.values[0])), sink.output, sink.channel});
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& /*arguments*/) const override { return 0; }

    void run(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const Tiling tiling(code_, {.rows = arguments.height, .columns = arguments.width});
        const std::int64_t pixels = arguments.height * arguments.width;
        const std::int64_t parts =
            std::max<std::int64_t>(pixels / std::max<std::int64_t>(16384, 4 * arguments.bins), 1);
        const double image_time = code_.pixel_time * static_cast<double>(pixels) +
                                  0.3 * static_cast<double>(std::ssize(sinks_) * (pixels + 4 * arguments.bins));
        for (std::int64_t image = 0; image < arguments.batch; ++image) {
            for (const Sink& sink : sinks_) {
                const Grid output = output_of(arguments, sink, image);
                for (std::int64_t bin = 0; bin < arguments.bins; ++bin) {
                    *reinterpret_cast<std::int64_t*>(output.data + bin * output.column) = 0;
                }
            }
        }
        std::mutex output;
        parallel(arguments.batch * parts, image_time * static_cast<double>(arguments.batch),
                 [&](Worker& worker) { count(arguments, tiling, parts, output, worker); });
    }

private:
    struct Sink {
        /// 0 wherever it is not selected.
        Register value;
        Register selected;
        int size;
        int output;
        int channel;
    };

    static Grid output_of(const ir::Arguments& arguments, const Sink& sink, std::int64_t image) {
        return grid_of(arguments.outputs[sink.output], {.image = image}, sink.channel);
    }

    void count(const ir::Arguments& arguments, const Tiling& tiling, std::int64_t parts, std::mutex& output,
               Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        auto* counters = worker.take<Counters>(sinks_.size());
        for (std::size_t i = 0; i < sinks_.size(); ++i) {
            new (counters + i) Counters(sinks_[i].size, arguments.bins, worker);
        }
        std::size_t pending = 0;
        for (std::int64_t task = worker.next(); task >= 0;) {
            const std::int64_t image = task / parts;
            tiling.each(image, task % parts, parts, [&](const Tile& tile) {
                pixels.run(tile);
                for (std::size_t i = 0; i < sinks_.size(); ++i) {
                    add(sinks_[i], pixels, tile.size(), counters[i]);
                }
                pending += tile.size();
            });
            task = worker.next();
            if (task < 0 || task / parts != image || pending >= 1U << 31) {
                const auto lock = parts > 1 ? std::unique_lock(output) : std::unique_lock<std::mutex>();
                for (std::size_t i = 0; i < sinks_.size(); ++i) {
                    counters[i].move_to(output_of(arguments, sinks_[i], image));
                }
                pending = 0;
            }
        }
    }

    void add(const Sink& sink, const Interpreter& pixels, std::size_t count, Counters& counters) const {
        if (sink.size == 1) {
            counters.add(pixels.at<std::uint8_t>(sink.value), count);
        } else {
            counters.add(pixels.at<std::uint16_t>(sink.value), count);
        }
        if (sink.selected != ir::no_value) {
            long long selected = 0;
            sum_(pixels.at(sink.selected), 1, count, &selected);
            counters.exclude(count - selected);
        }
    }

    Code code_;
    std::vector<Sink> sinks_;
    FoldLoop sum_ = row_fold(Fold::sum, DType::u8);
};

}  // namespace

std::unique_ptr<ir::Kernel> make_histogram_sweep(const ir::Stage& stage) {
    return std::make_unique<HistogramSweep>(stage);
}

}  // namespace pixfuse::cpu
