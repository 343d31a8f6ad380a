#pragma once

#include <algorithm>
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

    void move_to(const Grid& output);

    /// For counts of bytes, whose bins are in a table.
    template <class Bin>
    void move_to(const Grid& output, const Bin* table, std::int64_t bins) {
        for (std::int64_t byte = 0; byte < byte_values; ++byte) {
            // A byte that is never selected need not have a bin.
            const std::int64_t bin = std::min<std::int64_t>(table[byte], bins - 1);
            *reinterpret_cast<std::int64_t*>(output.data + bin * output.column) += std::exchange(counts_[byte], 0);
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
