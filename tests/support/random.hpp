#pragma once

// Seeded data, the same with every standard library.

#include <iterator>
#include <random>

#include "support/reference/array.hpp"

namespace pixfuse::test {

enum class Values : std::uint8_t {
    any,     ///< Integers over their whole range, often at its ends; finite floats.
    few,     ///< Small whole numbers, so that ties, zeros and equal operands are common.
    awkward  ///< As `any`, with NaN, infinities, denormals and halves, and bools of any byte.
};

class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t bits() { return engine_(); }

    /// Both ends are included.
    int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }
    bool one_in(int n) { return bits() % n == 0; }

    template <class List>
    auto pick(const List& list) {
        return std::data(list)[bits() % std::size(list)];
    }
    template <class T>
    T pick(std::initializer_list<T> list) {
        return pick<std::initializer_list<T>>(list);
    }

    Number sample(DType dtype, Values values);
    Array array(DType dtype, Shape shape, Values values = Values::any);
    void fill(std::vector<std::byte>& bytes);

private:
    std::mt19937_64 engine_;
};

}  // namespace pixfuse::test
