#pragma once

// Images as the reference holds them.

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "pixfuse/view.hpp"
#include "support/reference/number.hpp"

namespace pixfuse::test {

/// The values that the rules allow: one, unless something within a tolerance (`exp`, a float total) went into it.
struct Sample {
    Number low = 0;
    Number high = 0;

    Sample() = default;
    template <class T>
        requires std::is_arithmetic_v<T>
    Sample(T value) : low(value), high(value) {}
    Sample(Number from, Number to) : low(from), high(to) {}

    /// What a tolerance leaves open, such as the root of a value that may be either side of 0.
    static Sample anything() { return {-inf, inf}; }
    static Sample near(Number value, Number slack) {
        return std::isfinite(value) ? Sample(value - slack, value + slack) : Sample(value);
    }

    [[nodiscard]] bool is_exact() const { return !(low < high); }
    [[nodiscard]] bool is_anything() const { return low == -inf && high == inf; }
    [[nodiscard]] bool allows(Number value) const {
        return (low <= value && value <= high) || (std::isnan(low) && std::isnan(value)) || is_anything();
    }
};

/// The values that an integer expression can have, as far as the type rules know.
struct Range {
    Number low = 0;
    Number high = 0;
};

/// Only images have a say in the choice between f32 and f64.
enum class Role : std::uint8_t { number, statistic, image };

struct Index {
    std::int64_t y = 0;
    std::int64_t x = 0;
    int channel = 0;
    std::int64_t item = 0;
};

/// Calls `visit` on each index in N x H x W x C order.
template <class Visit>
void for_each_index(const Shape& shape, Visit&& visit) {
    for (std::int64_t item = 0; item < shape.batch; ++item) {
        for (std::int64_t y = 0; y < shape.height; ++y) {
            for (std::int64_t x = 0; x < shape.width; ++x) {
                for (int channel = 0; channel < shape.channels; ++channel) {
                    visit(Index{y, x, channel, item});
                }
            }
        }
    }
}

struct Array {
    DType dtype = DType::u8;
    Shape shape{};
    Role role = Role::image;
    Range range{};
    std::vector<Sample> samples;  ///< N x H x W x C.

    Array() = default;
    Array(DType type, Shape extent) : dtype(type), shape(extent), range{lowest(type), highest(type)} {
        samples.reserve(shape.samples());
    }

    /// An axis of length 1 repeats.
    [[nodiscard]] const Sample& operator[](Index at) const { return samples[position(at)]; }
    [[nodiscard]] Sample& operator[](Index at) { return samples[position(at)]; }

private:
    [[nodiscard]] std::int64_t position(Index at) const {
        const auto on = [](std::int64_t index, std::int64_t length) { return length == 1 ? 0 : index; };
        const std::int64_t row = on(at.item, shape.batch) * shape.height + on(at.y, shape.height);
        return (row * shape.width + on(at.x, shape.width)) * shape.channels + on(at.channel, shape.channels);
    }
};

template <class SampleAt>
Array make_array(DType dtype, Shape shape, SampleAt&& sample_at) {
    Array array(dtype, shape);
    for_each_index(shape, [&](Index at) { array.samples.emplace_back(sample_at(at)); });
    return array;
}

/// Repeats `values` to fill the shape, rounding them to the dtype.
Array array_of(DType dtype, Shape shape, const std::vector<Number>& values);

std::string describe(const Shape& shape);

/// Empty if `want` allows `got`; otherwise how they differ.
std::string differences(const Array& got, const Array& want);

}  // namespace pixfuse::test
