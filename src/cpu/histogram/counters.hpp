#pragma once

#include <utility>

#include "cpu/simd/loops.hpp"
#include "cpu/threads.hpp"

namespace pixfuse::cpu {

inline constexpr std::int64_t byte_values = 256;

/// One thread's counts of one histogram.
class Counters {
public:
    /// An increment takes as long for a pair of bytes as for one, but `pairs` need a large table.
    Counters(int sample_size, std::int64_t bins, bool pairs, Worker& worker);

    void add(const std::byte* samples, std::size_t count);

    /// Brings all the counts into the first table.
    void gather();

    /// Adds counter `i` to bin `bin_of(i)` of the output, and clears it. Call `gather` first.
    template <class F>
    void move_to(const Grid& output, F bin_of) {
        for (std::int64_t i = 0, count = bins_; i < count; ++i) {
            *reinterpret_cast<std::int64_t*>(output.data + bin_of(i) * output.column) += std::exchange(counts_[i], 0);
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

}  // namespace pixfuse::cpu
