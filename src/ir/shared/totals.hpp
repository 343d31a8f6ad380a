#pragma once

// Partial totals, how two of them combine, and what a finalize step reads from them. Both back ends compile this file,
// the CUDA one through NVRTC, so it includes nothing. A value-initialised total is the total of no pixels.

namespace pixfuse::ir {

using Int128 = __int128_t;

/// Rounds once. Most totals fit 64 bits, which convert in one instruction.
inline double to_double(Int128 value) {
    const auto narrow = static_cast<long long>(value);
    return narrow == value ? static_cast<double>(narrow) : static_cast<double>(value);
}

/// `T` is `long long`, `Int128` or `double`. An image has at most 2^46 samples, so 64 bits hold a sum of 16-bit values.
template <class T>
struct Sum {
    T total = 0;

    void merge(const Sum& other) { total += other.total; }

    [[nodiscard]] double value() const {
        if constexpr (sizeof(T) == sizeof(Int128)) {
            return to_double(total);
        } else {
            return static_cast<double>(total);
        }
    }

    [[nodiscard]] long long integer() const {
        constexpr long long highest = 0x7fffffffffffffff;
        if (total > highest) {
            return highest;
        }
        return total < -highest ? -highest - 1 : static_cast<long long>(total);
    }
};

/// Whether `a` is strictly more extreme than `b`. NaN beats every number.
template <bool Largest, class T>
bool beats(T a, T b) {
    // NOLINTNEXTLINE(misc-redundant-expression): a value differs from itself only if it is NaN.
    return !(Largest ? a <= b : a >= b) && b == b;
}

/// The identity of a maximum or a minimum: the end of T's values that every other one beats. For floats it is infinite.
template <class T, bool Largest>
constexpr T weakest() {
    if constexpr (static_cast<T>(0.5) != 0) {
#ifdef __CUDACC_RTC__
        return __uint_as_float(Largest ? 0xff800000 : 0x7f800000);  // NVRTC has no constant expression for infinity.
#else
        return Largest ? -__builtin_inff() : __builtin_inff();
#endif
    } else {
        constexpr int sign_bits = static_cast<T>(-1) < static_cast<T>(1) ? 1 : 0;
        constexpr auto highest = static_cast<T>(~0ULL >> (64 - 8 * sizeof(T) + sign_bits));
        return Largest ? static_cast<T>(~highest) : highest;
    }
}

/// A maximum or a minimum. NaN propagates.
template <class T, bool Largest>
struct Extreme {
    T best = weakest<T, Largest>();

    void merge(const Extreme& other) { best = beats<Largest>(other.best, best) ? other.best : best; }

    [[nodiscard]] T value() const { return best; }
};

/// The first extreme in row order.
template <class T, bool Largest>
struct FirstExtreme {
    long long index = -1;
    T best = 0;

    void merge(const FirstExtreme& other) {
        // As unsigned, the -1 of an empty total comes after every place.
        const bool earlier = static_cast<unsigned long long>(other.index) < static_cast<unsigned long long>(index);
        if (earlier ? index < 0 || !beats<Largest>(best, other.best)
                    : other.index >= 0 && beats<Largest>(other.best, best)) {
            *this = other;
        }
    }

    [[nodiscard]] T value() const { return best; }
    [[nodiscard]] long long x(long long width) const { return index < 0 ? -1 : index % width; }
    [[nodiscard]] long long y(long long width) const { return index < 0 ? -1 : index / width; }
};

/// The moments of integers of up to 16 bits. `Squares` is `long long` for 8 bits, and `Int128` for 16.
template <class Squares>
struct ExactMoments {
    Squares squares = 0;
    long long sum = 0;
    long long count = 0;

    void merge(const ExactMoments& other) {
        squares += other.squares;
        sum += other.sum;
        count += other.count;
    }

    [[nodiscard]] double mean() const { return static_cast<double>(sum) / static_cast<double>(count); }

    [[nodiscard]] double variance() const {
        const auto n = static_cast<double>(count);
        return to_double(static_cast<Int128>(squares) * count - static_cast<Int128>(sum) * sum) / (n * n);
    }
};

/// Sums of distances from a finite pivot that lies among the data, so that the variance does not cancel.
/// Merging keeps this side's pivot, and needs no division.
struct PivotMoments {
    double count = 0;
    double pivot = 0;
    double sum = 0;
    double squares = 0;

    void move_pivot(double to) {
        const double shift = pivot - to;
        const double moved = sum + count * shift;
        squares += shift * (sum + moved);
        sum = moved;
        pivot = to;
    }

    /// Moves the pivot to the mean. Doing so for each part of an image keeps one outlier from being the pivot of all.
    void centre() {
        const double to = mean();
        if (to - to == 0) {  // NOLINT(misc-redundant-expression): true only of finite values.
            move_pivot(to);
        }
    }

    void merge(PivotMoments other) {
        if (count == 0) {
            *this = other;
        } else if (other.count != 0) {
            other.move_pivot(pivot);
            count += other.count;
            sum += other.sum;
            squares += other.squares;
        }
    }

    [[nodiscard]] double mean() const { return pivot + sum / count; }

    [[nodiscard]] double variance() const {
        const double spread = (squares - sum * (sum / count)) / count;
        return spread < 0 ? 0 : spread;
    }
};

}  // namespace pixfuse::ir
