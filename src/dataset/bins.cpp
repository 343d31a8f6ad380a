#include "bins.hpp"

#include <algorithm>

namespace pixfuse::dataset {

bool is_bin(DType dtype, Int128 key, int shift) {
    if (has_exact_bins(dtype)) {
        return key >= lowest_value(dtype) && key < lowest_value(dtype) + value_count(dtype);
    }
    return key == nan_key >> shift || (key >= -(infinity_key >> shift) && key <= infinity_key >> shift);
}

Interval values_in_bin(DType dtype, std::int64_t key, int shift) {
    if (has_exact_bins(dtype)) {
        return {static_cast<double>(key), static_cast<double>(key)};
    }
    const std::int64_t magnitude = std::abs(key) << shift;
    auto low = std::bit_cast<double>(magnitude);
    // The bin of zero reaches only the smallest subnormals.
    auto high = key == 0 || magnitude >= infinity_key
                    ? low
                    : std::bit_cast<double>(magnitude + ((std::int64_t{1} << shift) - 1));
    if (!is_float(dtype) && std::ceil(low) <= high) {
        low = std::ceil(low);
        high = std::floor(high);
    }
    return key < 0 ? Interval{-high, -low} : Interval{low, high};
}

std::int64_t key_of_version_1_bin(DType dtype, int bin, Interval extremes) {
    // The bins mirror each other about `zero_bin`, and a magnitude of 1 lies `steps_to_one` from it.
    constexpr int zero_bin = 32768;
    constexpr int steps_to_one = 16384;
    constexpr double steps_per_octave = 256;
    if (has_exact_bins(dtype)) {
        return bin + lowest_value(dtype);
    }
    if (bin == 0) {
        return nan_key;
    }
    const int steps = bin - zero_bin;
    const double middle =
        steps == 0 ? 0 : std::copysign(std::exp2((std::abs(steps) - steps_to_one) / steps_per_octave), steps);
    return key_of(extremes.low <= extremes.high ? std::clamp(middle, extremes.low, extremes.high) : middle);
}

}  // namespace pixfuse::dataset
