#include "key_counters.hpp"

#include <algorithm>

namespace pixfuse::dataset {

using Bin = SparseHistogram::Bin;

SparseHistogram::Bins HashedCounter::take_bins() {
    SparseHistogram::Bins taken{std::vector<Bin>(used_ + 1), shift_};
    auto next = taken.bins.begin();
    for (Bin& slot : slots_) {
        *next = std::exchange(slot, {});
        next += next->count != 0 ? 1 : 0;
    }
    taken.bins.pop_back();
    return taken;
}

void HashedCounter::make_room() {
    SparseHistogram::Bins taken = take_bins();
    if (used_ > SparseHistogram::max_bins) {
        shift_ = (emptied_ += SparseHistogram(std::move(taken))).least_shift();
        used_ = 0;
        return;
    }
    // A larger first step gives the common 256 values a table in which few collide.
    hash_bits_ += hash_bits_ == 8 ? 4 : 2;
    slots_.assign(std::size_t{1} << hash_bits_, {});
    for (const Bin& bin : taken.bins) {
        slot_of(bin.key) = bin;
    }
}

SparseHistogram HashedCounter::histogram() && {
    emptied_ += SparseHistogram(take_bins());
    return std::move(emptied_);
}

DenseCounter::DenseCounter(const std::vector<double>& some, int shift) : shift_(shift), counts_(2 * width) {
    std::vector<std::int64_t> magnitudes{key_of(1)};
    for (const double sample : some) {
        if (std::isfinite(sample) && sample != 0) {
            magnitudes.push_back(key_of(std::abs(sample)));
        }
    }
    const auto median = magnitudes.begin() + std::ssize(magnitudes) / 2;
    std::ranges::nth_element(magnitudes, median);
    constexpr auto reach = static_cast<std::int64_t>(width);
    first_ = std::max<std::int64_t>(std::min((*median >> shift) - reach / 2, (infinity_key >> shift) - reach), 1);
}

SparseHistogram DenseCounter::histogram() const {
    SparseHistogram::Bins found{std::vector<Bin>(counts_.size() - std::ranges::count(counts_, 0U) + 1),
                                static_cast<int>(shift_)};
    auto next = found.bins.begin();
    const auto take = [&](std::int64_t key, std::uint32_t count) {
        *next = {key, count};
        next += count != 0 ? 1 : 0;
    };
    for (std::uint64_t place = width; place-- > 0;) {
        take(-static_cast<std::int64_t>(first_ + place), counts_[width + place]);
    }
    for (std::uint64_t place = 0; place < width; ++place) {
        take(static_cast<std::int64_t>(first_ + place), counts_[place]);
    }
    found.bins.pop_back();
    return SparseHistogram(std::move(found));
}

}  // namespace pixfuse::dataset
