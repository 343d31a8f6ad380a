#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "bins.hpp"

namespace pixfuse {
namespace {

using Bin = SparseHistogram::Bin;
using Bins = SparseHistogram::Bins;

/// A radix sort, on only those bits in which the keys differ.
void sort_by_key(std::vector<Bin>& bins) {
    if (std::ranges::is_sorted(bins, {}, &Bin::key)) {
        return;
    }
    if (bins.size() < 512) {
        std::ranges::sort(bins, {}, &Bin::key);
        return;
    }
    constexpr int digit_bits = 11;
    const std::uint64_t lowest = std::ranges::min(bins, {}, &Bin::key).key;
    std::uint64_t differing = 0;
    for (const Bin& bin : bins) {
        differing |= bin.key - lowest;
    }
    std::vector<Bin> moved(bins.size());
    for (int first = std::countr_zero(differing); first < 64 && differing >> first != 0; first += digit_bits) {
        std::array<std::size_t, 1 << digit_bits> places{};
        const auto digit = [&](const Bin& bin) { return ((bin.key - lowest) >> first) % places.size(); };
        for (const Bin& bin : bins) {
            ++places[digit(bin)];
        }
        std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
        for (const Bin& bin : bins) {
            moved[places[digit(bin)]++] = bin;
        }
        bins.swap(moved);
    }
}

// Whether two keys are equal cannot be predicted, so the loops below are written without branches.

/// Shifts sorted keys by `bits`, joins the bins whose keys are then equal, and drops empty ones.
void join_bins(std::vector<Bin>& bins, int bits) {
    std::size_t kept = 0;
    Bin open{0, 0};
    for (const Bin bin : bins) {
        const std::int64_t key = dataset::shifted(bin.key, bits);
        const auto is_same = static_cast<std::int64_t>(key == open.key);
        bins[kept] = open;
        kept += (1 - is_same) & static_cast<std::int64_t>(open.count != 0);
        open = {key, bin.count + (open.count & -is_same)};
    }
    bins.resize(kept);
    if (open.count != 0) {
        bins.push_back(open);
    }
}

/// The sums of two lists of sorted, distinct keys.
std::vector<Bin> added(std::span<const Bin> a, std::span<const Bin> b) {
    std::vector<Bin> both;
    both.reserve(a.size() + b.size());
    auto from_a = a.begin(), from_b = b.begin();
    while (from_a != a.end() && from_b != b.end()) {
        const auto takes_a = static_cast<std::int64_t>(from_a->key <= from_b->key);
        const auto takes_b = static_cast<std::int64_t>(from_b->key <= from_a->key);
        Bin& sum = both.emplace_back();
        sum.key = std::min(from_a->key, from_b->key);
        sum.count = (from_a->count & -takes_a) + (from_b->count & -takes_b);
        from_a += takes_a;
        from_b += takes_b;
    }
    both.insert(both.end(), from_a, a.end());
    both.insert(both.end(), from_b, b.end());
    return both;
}

/// Whether `all` has no gaps and spans `some`, as soon happens in a data set of u8. A key then gives an index.
bool has_every_key_of(std::span<const Bin> all, std::span<const Bin> some) {
    return !all.empty() && !some.empty() && all.back().key == all.front().key + std::ssize(all) - 1 &&
           some.front().key >= all.front().key && some.back().key <= all.back().key;
}

/// The least shift that leaves no more than `max_bins` of these sorted, distinct keys.
int shift_to_fit(const std::vector<Bin>& bins) {
    // How many pairs of neighbours become one bin at each shift.
    std::array<std::size_t, 64> joined{};
    for (std::size_t i = 1; i < bins.size(); ++i) {
        const std::uint64_t a = std::abs(bins[i - 1].key), b = std::abs(bins[i].key);
        ++joined[std::bit_width((bins[i - 1].key < 0) == (bins[i].key < 0) ? a ^ b : a | b)];
    }
    int shift = 0;
    for (std::size_t left = bins.size(); left > SparseHistogram::max_bins;) {
        left -= joined[++shift];
    }
    return shift;
}

/// Takes sorted, distinct keys.
void coarsen(Bins& sorted, int min_shift) {
    if (min_shift > sorted.shift) {
        join_bins(sorted.bins, min_shift - std::exchange(sorted.shift, min_shift));
    }
    if (sorted.bins.size() > SparseHistogram::max_bins) {
        coarsen(sorted, sorted.shift + shift_to_fit(sorted.bins));
    }
}

Bins merged(const Bins& a, const Bins& b) {
    if (a.shift != b.shift) {
        Bins finer = a.shift < b.shift ? a : b;
        coarsen(finer, std::max(a.shift, b.shift));
        return merged(finer, a.shift < b.shift ? b : a);
    }
    Bins both{added(a.bins, b.bins), a.shift};
    coarsen(both, 0);
    return both;
}

}  // namespace

SparseHistogram::SparseHistogram(Bins bins) : sorted_(std::move(bins)) {
    sort_by_key(sorted_.bins);
    join_bins(sorted_.bins, 0);
    coarsen(sorted_, 0);
}

SparseHistogram& SparseHistogram::operator+=(const SparseHistogram& other) {
    if (!other.unsorted_.empty()) {
        return *this += SparseHistogram(other.occupied());
    }
    if (other.sorted_.shift == sorted_.shift && has_every_key_of(sorted_.bins, other.sorted_.bins)) {
        const std::int64_t first = sorted_.bins.front().key;
        for (const auto [key, count] : other.sorted_.bins) {
            sorted_.bins[key - first].count += count;
        }
        return *this;
    }
    if (other.sorted_.shift > sorted_.shift || 8 * other.sorted_.bins.size() >= sorted_.bins.size()) {
        sorted_ = unsorted_.empty() ? merged(sorted_, other.sorted_) : merged(occupied(), other.sorted_);
        unsorted_.clear();
        return *this;
    }
    for (const auto [key, count] : other.sorted_.bins) {
        unsorted_.push_back({dataset::shifted(key, sorted_.shift - other.sorted_.shift), count});
    }
    if (2 * unsorted_.size() >= sorted_.bins.size()) {
        sorted_ = occupied();
        unsorted_.clear();
    }
    return *this;
}

SparseHistogram::Bins SparseHistogram::occupied(int min_shift) const {
    Bins all = unsorted_.empty() ? sorted_ : merged(sorted_, SparseHistogram({unsorted_, sorted_.shift}).sorted_);
    coarsen(all, min_shift);
    return all;
}

}  // namespace pixfuse
