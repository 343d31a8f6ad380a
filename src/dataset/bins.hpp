#pragma once

// The keys of samples, and the values that a bin of keys holds. Saved summaries hold keys, so these rules are part of
// the file format.

#include <bit>
#include <cmath>

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

// These two are for dtypes with exact bins, in which a sample's key is its value.
constexpr int value_count(DType dtype) { return size_of(dtype) == 1 ? 256 : 65536; }
constexpr int lowest_value(DType dtype) { return is_signed_integer(dtype) ? -value_count(dtype) / 2 : 0; }

/// At this shift a key has 16 bits, so no more bins can be occupied than a histogram may have.
constexpr int max_shift(DType dtype) { return has_exact_bins(dtype) ? 0 : 48; }

inline constexpr std::int64_t infinity_key = 0x7ff0'0000'0000'0000;
inline constexpr std::int64_t nan_key = 0x7ff8'0000'0000'0000;

/// The key of a sample of any other dtype: the bits of its magnitude as an f64, with its sign.
inline std::int64_t key_of(double value) {
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
    return std::isnan(value) ? nan_key : (value < 0 ? -magnitude : magnitude);
}

/// Drops low bits of the magnitude.
constexpr std::int64_t shifted(std::int64_t key, int bits) {
    return (key + ((key >> 63) & ((std::int64_t{1} << bits) - 1))) >> bits;
}

/// Whether some sample of the dtype could lie in the bin.
bool is_bin(DType dtype, Int128 key, int shift);

/// The lowest and the highest sample that a bin can hold.
Interval values_in_bin(DType dtype, std::int64_t key, int shift);

/// Version 1 had 256 logarithmic bins to each power of two. This is the key of the middle of one, kept within the
/// channel's `extremes`; or of an exact bin's value.
std::int64_t key_of_version_1_bin(DType dtype, int bin, Interval extremes);

}  // namespace pixfuse::dataset
