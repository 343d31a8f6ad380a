// The accuracy of what the CPU back end does not get from one instruction, against long double.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "cpu/each_target.hpp"
#include "pixfuse/pixfuse.hpp"

namespace pixfuse::cpu {
namespace {

constexpr int sweep_size = 100'000;

template <class T>
Expr row_of(const std::vector<T>& samples) {
    return View<const T>(samples.data(), 1, std::ssize(samples));
}

template <class T>
std::vector<T> evaluate(const Expr& expr) {
    std::vector<T> samples(expr.shape().width);
    eval_into(Stream::cpu(), View<T>(samples.data(), 1, std::ssize(samples)), expr);
    return samples;
}

/// Infinite if the two differ in being NaN, or in the sign of a zero or an infinity.
template <class T>
long double ulps(T got, long double truth) {
    const auto rounded = static_cast<T>(truth);
    if (std::isnan(got) || std::isnan(rounded) || std::signbit(got) != std::signbit(rounded)) {
        return std::isnan(got) && std::isnan(rounded) ? 0 : INFINITY;
    }
    if (got == rounded) {
        return 0;
    }
    const T size = std::min(std::abs(rounded), std::numeric_limits<T>::max());
    return std::abs(got - truth) /
           (size == 0 ? std::numeric_limits<T>::denorm_min() : size - std::nextafter(size, T{0}));
}

template <class T>
std::vector<T> special_values() {
    using Limits = std::numeric_limits<T>;
    std::vector<T> values{Limits::quiet_NaN()};
    for (const T size : {T{0}, Limits::denorm_min(), Limits::min(), T(0.5), T{1}, T(1.5), T{2}, T{3}, T{1001},
                         2 / Limits::epsilon() - 1, 2 / Limits::epsilon(), Limits::max(), Limits::infinity()}) {
        values.insert(values.end(), {size, -size});
    }
    return values;
}

template <class T>
class CpuMath : public testing::Test {
protected:
    T uniform(double low, double high) { return static_cast<T>(std::uniform_real_distribution(low, high)(random_)); }

    /// Any bit pattern.
    T any() {
        return std::bit_cast<T>(static_cast<std::conditional_t<sizeof(T) == 4, unsigned, std::uint64_t>>(random_()));
    }

    template <class Truth>
    static void expect_within_two_ulp(const Expr& expr, Truth truth) {
        std::vector<long double> expected(expr.shape().width);
        for (std::size_t i = 0; i < expected.size(); ++i) {
            expected[i] = truth(i);
        }
        on_each_target([&] {
            const std::vector<T> got = evaluate<T>(expr);
            for (std::size_t i = 0; i < got.size(); ++i) {
                ASSERT_LE(ulps(got[i], expected[i]), 2) << "sample " << i << ": " << got[i] << " for " << expected[i];
            }
        });
    }

    /// A little past where exp overflows, and where it reaches 0.
    static constexpr double reach = sizeof(T) == 4 ? 106 : 750;

private:
    std::mt19937_64 random_{1};
};

using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(CpuMath, Reals);

TYPED_TEST(CpuMath, ExpIsWithinTwoUlp) {
    std::vector x = special_values<TypeParam>();
    while (x.size() < sweep_size) {
        x.insert(x.end(), {this->any(), this->uniform(-1, 1), this->uniform(-this->reach, this->reach)});
    }
    this->expect_within_two_ulp(exp(row_of(x)),
                                [&](std::size_t i) { return std::exp(static_cast<long double>(x[i])); });
}

TYPED_TEST(CpuMath, LogIsWithinTwoUlp) {
    std::vector x = special_values<TypeParam>();
    // Vectors of ordinary numbers take another path than those with a special one among them.
    while (x.size() < sweep_size) {
        x.push_back(x.size() < sweep_size / 3 ? this->any() : this->uniform(0.25, x.size() % 2 == 0 ? 3 : 1.01));
    }
    this->expect_within_two_ulp(log(row_of(x)),
                                [&](std::size_t i) { return std::log(static_cast<long double>(x[i])); });
}

TYPED_TEST(CpuMath, PowIsWithinTwoUlpUpToOverflow) {
    std::vector<TypeParam> x;
    std::vector<TypeParam> y;
    for (const TypeParam base : special_values<TypeParam>()) {
        for (const TypeParam exponent : special_values<TypeParam>()) {
            x.push_back(base);
            y.push_back(exponent);
        }
    }
    while (x.size() < sweep_size) {
        const bool wild = x.size() < sweep_size / 3;
        x.push_back(wild ? this->any() : this->uniform(0.5, 2));
        const TypeParam exponent = this->uniform(-this->reach, this->reach) / std::log(std::abs(x.back()));
        y.push_back(wild && x.size() % 2 == 0 ? std::round(exponent) : exponent);
    }
    this->expect_within_two_ulp(pow(row_of(x), row_of(y)), [&](std::size_t i) {
        return std::pow(static_cast<long double>(x[i]), static_cast<long double>(y[i]));
    });
}

TYPED_TEST(CpuMath, FmaRoundsOnce) {
    std::vector<TypeParam> a;
    std::vector<TypeParam> minus_square;
    std::vector<TypeParam> expected;
    while (a.size() < 100) {
        a.push_back(this->uniform(1, 2));
        minus_square.push_back(-(a.back() * a.back()));
        expected.push_back(std::fma(a.back(), a.back(), minus_square.back()));
    }
    on_each_target([&] { EXPECT_EQ(evaluate<TypeParam>(fma(row_of(a), row_of(a), row_of(minus_square))), expected); });
}

/// Every finite, non-negative value of a 16-bit float, and then what the next would be.
std::vector<double> ladder(int fraction_bits) {
    const int exponent_bits = 15 - fraction_bits;
    std::vector<double> values{0};
    double step = std::ldexp(1, 2 - (1 << (exponent_bits - 1)) - fraction_bits);
    for (int bits = 0; bits < ((1 << exponent_bits) - 1) << fraction_bits; ++bits) {
        step *= bits >> fraction_bits > 1 && bits % (1 << fraction_bits) == 0 ? 2 : 1;
        values.push_back(values.back() + step);
    }
    return values;
}

template <class Half>
void expect_nearest_even(int fraction_bits) {
    const std::vector<double> values = ladder(fraction_bits);
    const int infinity = static_cast<int>(values.size()) - 1;
    std::vector<float> x;
    std::vector<int> expected;
    for (int bits = 0; bits < infinity; ++bits) {
        const auto tie = static_cast<float>((values[bits] + values[bits + 1]) / 2);
        x.insert(x.end(),
                 {static_cast<float>(values[bits]), std::nextafter(tie, 0.0F), -tie, std::nextafter(tie, INFINITY)});
        expected.insert(expected.end(), {bits, bits, 0x8000 + bits + bits % 2, bits + 1});
    }
    x.insert(x.end(), {INFINITY, std::bit_cast<float>(0x7f800001)});
    expected.push_back(infinity);
    on_each_target([&] {
        const std::vector<Half> halves = evaluate<Half>(row_of(x));
        const std::vector<float> back = evaluate<float>(row_of(halves));
        for (std::size_t i = 0; i < expected.size(); ++i) {
            ASSERT_EQ(halves[i].bits, expected[i]) << x[i];
            ASSERT_TRUE(i % 4 != 0 || back[i] == x[i]) << x[i];
        }
        EXPECT_TRUE(std::isnan(back.back()));
    });
}

TEST(CpuHalves, F16RoundsEveryTieToEven) { expect_nearest_even<Float16>(10); }

TEST(CpuHalves, Bf16RoundsEveryTieToEven) { expect_nearest_even<BFloat16>(7); }

}  // namespace
}  // namespace pixfuse::cpu
