#include "cpu/histogram/counters.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "cpu/histogram/loops.hpp"

namespace pixfuse::cpu {
namespace {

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

}  // namespace

Counters::Counters(int sample_size, std::int64_t bins, bool pairs, Worker& worker)
    : sample_size_(sample_size),
      bins_(sample_size == 1 ? std::min(bins, byte_values) : bins),
      copies_(bins_ <= 2048 ? 4 : 1),
      pitch_(sample_size == 1 ? byte_values : bins),
      counts_(worker.take<std::uint32_t>(copies_ * pitch_)),
      pairs_(pairs && sample_size == 1 ? worker.take<std::uint8_t>(bins_ * byte_values) : nullptr) {
    std::fill_n(counts_, copies_ * pitch_, 0);
    std::fill_n(pairs_, pairs_ == nullptr ? 0 : bins_ * byte_values, 0);
}

void Counters::add(const std::byte* samples, std::size_t count) {
    // In a flat or two-tone image, each increment would wait for the one before.
    if (const TwoValues few = count_two_values(samples, sample_size_, count); few.done != 0) {
        counts_[few.values[0]] += few.firsts;
        counts_[few.values[1]] += few.done - few.firsts;
        samples += few.done * sample_size_;
        count -= few.done;
    }
    if (sample_size_ == 1) {
        const std::size_t paired = pairs_ != nullptr ? count_pairs(samples, count, pairs_, counts_) : 0;
        count_samples<std::uint8_t, 4>(samples + paired, count - paired, counts_, byte_values);
    } else {
        (copies_ == 1 ? count_samples<std::uint16_t, 1> : count_samples<std::uint16_t, 4>)(samples, count, counts_,
                                                                                           pitch_);
    }
}

void Counters::gather() {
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

}  // namespace pixfuse::cpu
