#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace bench {

/// The standard fixes its engines but not its distributions, and a seed should give the same draws everywhere.
class Random {
public:
    Random(std::uint32_t seed, std::uint32_t index) : engine_(std::uint64_t{seed} << 32 | index) {}

    /// Both ends included.
    int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }

    bool one_in(int count) { return between(1, count) == 1; }

    /// A value whose logarithm is uniformly distributed.
    double log_uniform(double low, double high) {
        return low * std::pow(high / low, static_cast<double>(engine_() >> 11) * 0x1p-53);
    }

    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace bench
