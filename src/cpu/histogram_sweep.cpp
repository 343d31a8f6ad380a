// Histograms. Each thread counts on its own, and adds its counts to the output when it leaves an image.

#include <mutex>
#include <utility>

#include "cpu/builder.hpp"
#include "cpu/interpreter.hpp"
#include "cpu/items.hpp"
#include "cpu/simd/spread.hpp"
#include "cpu/sweeps.hpp"

namespace pixfuse::cpu {
namespace {

constexpr std::int64_t byte_values = 256;

/// Counts `Sample`s in `Copies` tables, so that equal neighbours do not wait for each other's increments.
template <class Sample, int Copies>
void count_samples(const std::byte* samples, std::size_t count, std::uint32_t* counts, std::int64_t pitch) {
    const auto sample = [&](std::size_t i) {
        Sample value = 0;
        std::memcpy(&value, samples + i * sizeof value, sizeof value);
        return value;
    };
    std::size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        if constexpr (Copies == 1) {
            // With one table, it is flat areas that would wait.
            if (std::memcmp(samples + i * sizeof(Sample), samples + (i + 4) * sizeof(Sample), 8) == 0) [[unlikely]] {
                for (int k = 0; k < 4; ++k) {
                    counts[sample(i + k)] += 2;
                }
                continue;
            }
        }
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) {
            ++counts[k % Copies * pitch + sample(i + k)];
        }
    }
    for (; i < count; ++i) {
        ++counts[sample(i)];
    }
}

/// Counts pairs of bytes, and returns how many samples it took. A counter is one byte, so that the table stays in the
/// cache and is quick to gather; one that wraps carries into `counts`.
std::size_t count_pairs(const std::byte* samples, std::size_t count, std::uint8_t* pairs, std::uint32_t* counts) {
    // Distant runs take turns, since neighbours would wait for the same counter. In a flat tile even they would.
    if (count == 0 || (samples[0] == samples[count / 2] && samples[0] == samples[count - 1])) {
        return 0;
    }
    const std::size_t run = count / 16 * 2;
    for (std::size_t i = 0; i < run; i += 2) {
#pragma GCC unroll 8
        for (std::size_t k = 0; k < 8; ++k) {
            std::uint16_t pair = 0;
            std::memcpy(&pair, samples + k * run + i, sizeof pair);
            if (++pairs[pair] == 0) [[unlikely]] {
                counts[pair % byte_values] += byte_values;
                counts[pair / byte_values] += byte_values;
            }
        }
    }
    return 8 * run;
}

/// Moves the first `rows` of a table of pairs into `counts`.
void gather_pairs(std::uint8_t* pairs, std::int64_t rows, std::uint32_t* counts) {
    std::uint16_t columns[byte_values]{};
    for (std::int64_t high = 0; high < rows; ++high) {
        std::uint16_t row = 0;
        for (std::int64_t low = 0; low < byte_values; ++low) {
            row += pairs[high * byte_values + low];
            columns[low] += pairs[high * byte_values + low];
        }
        counts[high] += row;
    }
    std::transform(columns, columns + byte_values, counts, counts, std::plus{});
    std::fill_n(pairs, rows * byte_values, 0);
}

/// One thread's counts of one sink.
class Counters {
public:
    /// An increment takes as long for a pair of bytes as for one, but `pairs` need a large table.
    Counters(int sample_size, std::int64_t bins, bool pairs, Worker& worker)
        : sample_size_(sample_size),
          bins_(sample_size == 1 ? std::min(bins, byte_values) : bins),
          copies_(bins_ <= 2048 ? 4 : 1),
          pitch_(sample_size == 1 ? byte_values : bins),
          counts_(worker.take<std::uint32_t>(copies_ * pitch_)),
          pairs_(pairs && sample_size == 1 ? worker.take<std::uint8_t>(bins_ * byte_values) : nullptr) {
        std::fill_n(counts_, copies_ * pitch_, 0);
        std::fill_n(pairs_, pairs_ == nullptr ? 0 : bins_ * byte_values, 0);
    }

    void add(const std::byte* samples, std::size_t count) {
        if (sample_size_ == 1) {
            const std::size_t paired = pairs_ != nullptr ? count_pairs(samples, count, pairs_, counts_) : 0;
            count_samples<std::uint8_t, 4>(samples + paired, count - paired, counts_, byte_values);
        } else {
            (copies_ == 1 ? count_samples<std::uint16_t, 1> : count_samples<std::uint16_t, 4>)(samples, count, counts_,
                                                                                               pitch_);
        }
    }

    /// Brings all the counts into the first table.
    void gather() {
        const std::int64_t bins = bins_;
        for (std::int64_t copy = 1; copy < copies_; ++copy) {
            for (std::int64_t bin = 0; bin < bins; ++bin) {
                counts_[bin] += std::exchange(counts_[copy * pitch_ + bin], 0);
            }
        }
        if (pairs_ != nullptr) {
            gather_pairs(pairs_, bins, counts_);
        }
    }

    void move_to(const Grid& output) {
        for (std::int64_t bin = 0, bins = bins_; bin < bins; ++bin) {
            *reinterpret_cast<std::int64_t*>(output.data + bin * output.column) += std::exchange(counts_[bin], 0);
        }
    }

private:
    int sample_size_;
    std::int64_t bins_;
    std::int64_t copies_;
    std::int64_t pitch_;
    std::uint32_t* counts_;
    std::uint8_t* pairs_;
};

class HistogramSweep final : public ir::Kernel {
public:
    explicit HistogramSweep(const ir::Stage& stage) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const ir::Sink& sink : stage.sinks) {
            const bool masked = sink.mask != ir::no_value;
            sinks_.push_back({prologue.keep(sink.values[0]), masked ? prologue.keep(sink.mask) : ir::no_value,
                              masked ? prologue.summarize(Fold::count, sink.mask) : Summary(),
                              size_of(prologue.dtype(sink.values[0])), sink.output, sink.channel});
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& /*arguments*/) const override { return 0; }

    void run(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const Items items(arguments, code_, code_.tile);
        const std::int64_t pixels = items.pixels();
        const std::int64_t parts =
            std::max<std::int64_t>(pixels / std::max<std::int64_t>(16384, 4 * arguments.bins), 1);
        const double image_time = code_.pixel_time * static_cast<double>(pixels) +
                                  0.3 * static_cast<double>(std::ssize(sinks_) * (pixels + 4 * arguments.bins));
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
        Summary selected;
        int size;
        int output;
        int channel;
    };

    static Grid output_of(const ir::Arguments& arguments, const Sink& sink, std::int64_t image) {
        return grid_of(arguments.outputs[sink.output], {.image = image}, sink.channel);
    }

    void count(const ir::Arguments& arguments, const Items& items, std::int64_t parts, bool pairs, std::mutex& output,
               Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        auto* counters = worker.take<Counters>(sinks_.size());
        for (std::size_t i = 0; i < sinks_.size(); ++i) {
            new (counters + i) Counters(sinks_[i].size, arguments.bins, pairs, worker);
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
                    counters[i].move_to(output_of(arguments, sinks_[i], image));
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
