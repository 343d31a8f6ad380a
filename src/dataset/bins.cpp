#include "bins.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

// Logarithmic bins mirror each other about `zero_bin`, and a magnitude of 1 lies `steps_to_one` from it.
constexpr int zero_bin = 32768;
constexpr int steps_to_one = 16384;
constexpr double steps_per_octave = 256;

int lowest_value(DType dtype) { return is_signed_integer(dtype) ? -dataset::bin_count(dtype) / 2 : 0; }

}  // namespace

double bin_value(DType dtype, int bin) {
    if (has_exact_bins(dtype)) {
        return bin + lowest_value(dtype);
    }
    if (bin == 0 || bin == zero_bin) {
        return bin == 0 ? std::numeric_limits<double>::quiet_NaN() : 0;
    }
    return std::copysign(std::exp2((std::abs(bin - zero_bin) - steps_to_one) / steps_per_octave), bin - zero_bin);
}

Expr dataset::bin_of(const Expr& x) {
    const DType dtype = x.dtype();
    const DType bin_type = size_of(dtype) == 1 ? DType::u8 : DType::u16;
    if (has_exact_bins(dtype)) {
        return dtype == bin_type ? x : cast(x - lowest_value(dtype), bin_type);
    }
    const Expr value = cast(x, DType::f32);
    const Expr steps = clamp(log(abs(value)) * (steps_per_octave / std::numbers::ln2) + steps_to_one, 0, zero_bin - 1);
    // The cast rounds, and takes NaN to bin 0.
    return cast(where(value < 0, -steps, steps) + zero_bin, bin_type);
}

ChannelTotals dataset::totals_of_counts(DType dtype, std::vector<std::int64_t> counts) {
    ChannelTotals totals;
    Int128 sum = 0;
    Int128 squares = 0;
    std::int64_t value = lowest_value(dtype);
    for (const std::int64_t count : counts) {
        if (count != 0) {
            sum += Int128{count} * value;
            squares += Int128{count} * (value * value);
            totals.max = static_cast<double>(value);
            totals.min = std::min(totals.min, totals.max);
        }
        ++value;
    }
    totals.sum = ExactSum::of_integer(sum);
    totals.sqr_sum = ExactSum::of_integer(squares);
    totals.counts = std::move(counts);
    return totals;
}

}  // namespace pixfuse
