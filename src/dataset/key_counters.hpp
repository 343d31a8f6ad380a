#pragma once

// Two ways to count samples into the bins of a `SparseHistogram`: an array for where most of them lie, and a hash table
// for any others.

#include <vector>

#include "bins.hpp"

namespace pixfuse::dataset {

/// A hash table with linear probing. Whenever it holds more bins than a histogram may have, it is emptied into one,
/// which raises the shift.
class HashedCounter {
public:
    explicit HashedCounter(int shift) : shift_(shift) {}

    void add(std::int64_t key) {
        SparseHistogram::Bin& slot = slot_of(shifted(key, shift_));
        if (slot.count++ == 0 && ++used_ > slots_.size() / 4) {
            make_room();
        }
    }

    [[nodiscard]] SparseHistogram histogram() &&;

private:
    SparseHistogram::Bin& slot_of(std::int64_t key) {
        std::size_t slot = static_cast<std::uint64_t>(key ^ (key >> 29)) * 0x9e3779b97f4a7c15 >> (64 - hash_bits_);
        while (slots_[slot].key != key && slots_[slot].count != 0) {
            slot = (slot + 1) & (slots_.size() - 1);
        }
        slots_[slot].key = key;
        return slots_[slot];
    }

    void make_room();
    SparseHistogram::Bins take_bins();

    int shift_;
    int hash_bits_ = 8;
    std::vector<SparseHistogram::Bin> slots_ = std::vector<SparseHistogram::Bin>(std::size_t{1} << hash_bits_);
    std::size_t used_ = 0;
    SparseHistogram emptied_;
};

/// A count for each of 65,536 adjacent bins of magnitudes, and for each sign.
class DenseCounter {
public:
    /// With fewer samples, clearing and reading the array costs more than hashing them.
    static constexpr std::int64_t least_samples = 1 << 13;
    static constexpr std::int64_t most_samples = 1 << 30;
    /// Past this, the finite magnitudes have too few bins to fill the array.
    static constexpr int most_shift = 46;

    /// The array is centred on the median magnitude of `some` of the samples, and holds neither zero nor NaN.
    DenseCounter(const std::vector<double>& some, int shift);

    /// Tells whether the sample lies in the array's range, and so was counted.
    bool add(double sample) {
        const auto bits = std::bit_cast<std::uint64_t>(sample);
        const std::uint64_t place = (bits << 1 >> (shift_ + 1)) - first_;
        if (place >= width) {
            return false;
        }
        ++counts_[place + (bits >> 63) * width];
        return true;
    }

    [[nodiscard]] SparseHistogram histogram() const;

private:
    static constexpr std::uint64_t width = 65536;

    // Not ints, which the compiler would have to read again after each count that it stores.
    std::uint64_t shift_;
    std::uint64_t first_;
    std::vector<std::uint32_t> counts_;
};

}  // namespace pixfuse::dataset
