// exp, log and pow. Highway's own ignore special values, and a pow made of them is far from accurate.
// The polynomials are Chebyshev fits, listed from the highest power down.

#define HWY_TARGET_INCLUDE "cpu/simd/math.cpp"
#include "cpu/simd/each_target.hpp"

#include <numbers>
#include <tuple>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
// (exp(r) - 1 - r) / r^2, where |r| <= ln(2) / 2.
constexpr std::array exp_short{0.00139262508, 0.00836323288, 0.0416665542, 0.166665767, 0.5};
constexpr std::array exp_long{2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06,
                              2.4801521057868204e-05, 0.00019841269863171557, 0.0013888888917367081,
                              0.008333333333330039,   0.041666666666623824,   0.16666666666666669,
                              0.50000000000000011};

// (log(1 + f) - f) / f^2, where 1 + f is within a factor of sqrt(2) of 1.
constexpr std::array log_direct{-0.076736415, 0.127226728,  -0.131275557, 0.14204856,  -0.166266456,
                                0.200012345,  -0.250007812, 0.3333333,    -0.499999976};

// With s = f / (2 + f), log(1 + f) = 2 s + s^3 Q(s^2). This is Q, and then (Q(z) - 2/3) / z.
constexpr std::array log_short{0.23330467216303835, 0.28550820815960665, 0.40000121839806124, 0.66666666554497089};
constexpr std::array log_long{0.14616449685043406, 0.15331721600556042, 0.18182889125261723, 0.22222211134795081,
                              0.28571428625975487, 0.39999999999899505, 0.66666666666666696};
constexpr std::array log_rest{0.11723051028097753, 0.11706248540922386, 0.13334804238225345, 0.15384594970895457,
                              0.18181818335314404, 0.22222222221656232, 0.28571428571429364, 0.40000000000000002};

template <class T>
constexpr T ln2_high = static_cast<T>(std::numbers::ln2);
template <class T>
constexpr T ln2_low = sizeof(T) == 4 ? -0x1.05c61p-29 : 0x1.abc9e3b39803fp-56;
template <class T>
constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

template <class V>
constexpr const auto& terms_for(const auto& of_f32, const auto& of_f64) {
    return std::get < sizeof(hn::TFromV<V>) == 4 ? 0 : 1 > (std::tie(of_f32, of_f64));
}

template <class V, std::size_t N>
HWY_INLINE V polynomial(V x, const std::array<double, N>& coefficients) {
    const hn::DFromV<V> d;
    V sum = splat(d, coefficients[0]);
    HWY_UNROLL(16)
    for (std::size_t i = 1; i < N; ++i) {
        sum = hn::MulAdd(sum, x, splat(d, coefficients[i]));
    }
    return sum;
}

/// exp(x + sum of `tail`), where the tail is within an ulp or so of x.
template <class V, std::size_t N, class... Tail>
HWY_INLINE V exponential(V x, const std::array<double, N>& coefficients, Tail... tail) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const V limit = splat(d, sizeof(T) == 4 ? 110 : 760);
    [[maybe_unused]] const auto beyond = hn::Gt(hn::Abs(x), limit);
#if HWY_ARCH_X86
    // Here `Min` and `Max` give their second operand if it is NaN.
    x = hn::Min(limit, hn::Max(hn::Neg(limit), x));
#else
    x = hn::IfThenElse(beyond, hn::CopySignToAbs(limit, x), x);
#endif

    const V rounder = splat(d, 1.5 * hwy::MantissaEnd<T>());
    const V shifted = hn::MulAdd(x, splat(d, std::numbers::log2e), rounder);
    const V n = hn::Sub(shifted, rounder);
    V r = hn::NegMulAdd(n, splat(d, ln2_low<T>), hn::NegMulAdd(n, splat(d, ln2_high<T>), x));
    ((r = hn::Add(r, hn::IfThenZeroElse(beyond, tail))), ...);
    const V one = splat(d, 1);
    const V y = hn::MulAdd(hn::MulAdd(polynomial(r, coefficients), r, one), r, one);

#if HWY_TARGET == HWY_AVX3
    if constexpr (sizeof(T) == 4) {
        return {_mm512_scalef_ps(y.raw, n.raw)};
    } else {
        return {_mm512_scalef_pd(y.raw, n.raw)};
    }
#else
    // Two factors make 2^n, so that each is a normal number even where the product is not.
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto whole = hn::BitCast(du, shifted);
    const auto half = hn::ShiftRight<1>(whole);
    const auto power = [&](auto k) PIXFUSE_LAMBDA {
        return hn::BitCast(d, hn::Add(hn::ShiftLeft<fraction_bits<T>>(k), hn::BitCast(du, one)));
    };
    return hn::Mul(hn::Mul(y, power(half)), power(hn::Sub(whole, half)));
#endif
}

/// A positive, finite number as (1 + f) * 2^e.
template <class V>
struct Split {
    V f, e;
};

template <class V>
HWY_INLINE Split<V> split_normal(V x) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    const V one = splat(d, 1);
    const auto least = hn::BitCast(du, splat(d, std::numbers::sqrt2 / 2));
    const auto moved = hn::Add(hn::BitCast(du, x), hn::Sub(hn::BitCast(du, one), least));
    const V mantissa = hn::BitCast(d, hn::Add(hn::And(moved, splat(du, hwy::MantissaMask<T>())), least));
    const V end = splat(d, hwy::MantissaEnd<T>());
    const V biased = hn::Or(hn::BitCast(d, hn::ShiftRight<fraction_bits<T>>(moved)), end);
    const T bias = std::numeric_limits<T>::max_exponent - 1;
    return {hn::Sub(mantissa, one), hn::Sub(biased, splat(d, hwy::MantissaEnd<T>() + bias))};
}

template <class V>
HWY_INLINE Split<V> split(V x) {
    const hn::DFromV<V> d;
    const auto tiny = hn::Lt(x, splat(d, std::numeric_limits<hn::TFromV<V>>::min()));
    const auto [f, e] = split_normal(hn::IfThenElse(tiny, hn::Mul(x, splat(d, 0x1p60)), x));
    return {f, hn::Sub(e, hn::IfThenElseZero(tiny, splat(d, 60)))};
}

template <class V, std::size_t N>
HWY_INLINE V logarithm(Split<V> x, const std::array<double, N>& coefficients) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const auto [f, e] = x;
    V small;
    if constexpr (sizeof(T) == 4) {
        small = hn::MulAdd(hn::Mul(polynomial(f, coefficients), f), f, f);
    } else {
        const V s = hn::Div(f, hn::Add(f, splat(d, 2)));
        const V z = hn::Mul(s, s);
        small = hn::NegMulAdd(s, hn::NegMulAdd(z, polynomial(z, coefficients), f), f);
    }
    return hn::MulAdd(e, splat(d, ln2_high<T>), hn::MulAdd(e, splat(d, ln2_low<T>), small));
}

/// Replaces `log` wherever `x` is not positive and finite.
template <class V>
HWY_INLINE V special_log(V x, V log) {
    const hn::DFromV<V> d;
    const V inf = splat(d, infinity<hn::TFromV<V>>);
    log = hn::IfThenElse(hn::Lt(x, inf), log, x);
    log = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), log);
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(inf), log);
}

template <class V>
HWY_INLINE bool all_positive_normal(V x) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    return hn::AllTrue(d,
                       hn::And(hn::Ge(x, splat(d, std::numeric_limits<T>::min())), hn::Lt(x, splat(d, infinity<T>))));
}

/// pow(x, y), from exp(y * log |x|).
template <class V>
HWY_INLINE V special_pow(V x, V y, V power) {
    const hn::DFromV<V> d;
    const V zero = hn::Zero(d);
    const V one = splat(d, 1);
    const V half = hn::Mul(y, splat(d, 0.5));
    const auto whole = hn::Eq(hn::Floor(y), y);
    const auto odd = hn::AndNot(hn::Eq(hn::Floor(half), half), whole);
    power = hn::IfThenElse(hn::Or(hn::Eq(y, zero), hn::Eq(x, one)), one, power);
    power = hn::IfThenElse(hn::And(hn::Eq(x, hn::Neg(one)), whole), one, power);
    power = hn::IfThenElse(odd, hn::CopySign(power, x), power);
    return hn::IfThenElse(hn::AndNot(whole, hn::And(hn::Lt(x, zero), hn::IsFinite(x))), hn::NaN(d), power);
}

struct Exp {
    static HWY_INLINE auto apply(auto x) { return exponential(x, terms_for<decltype(x)>(exp_short, exp_long)); }
};

struct Log : Costly {
    template <class V>
    static HWY_INLINE V apply(V x) {
        const auto& terms = terms_for<V>(log_direct, log_long);
        if (HWY_LIKELY(all_positive_normal(x))) {
            return logarithm(split_normal(x), terms);
        }
        return special_log(x, logarithm(split(x), terms));
    }
};

/// The logarithm's error is multiplied by y, so f32 works in f64, and f64 in pairs of f64.
struct Pow : Costly {
    template <class V>
    static HWY_INLINE V apply(V x, V y) {
        const hn::DFromV<V> d;
        const bool plain = all_positive_normal(x) && hn::AllTrue(d, hn::IsFinite(y));
        if constexpr (sizeof(hn::TFromV<V>) == 4) {
            const hn::Half<decltype(d)> half;
            const V size = hn::Abs(x);
            const auto low = in_double(hn::LowerHalf(half, size), hn::LowerHalf(half, y), plain);
            const auto high = in_double(hn::UpperHalf(half, size), hn::UpperHalf(half, y), plain);
            const V power = hn::Combine(d, high, low);
            return plain ? power : special_pow(x, y, power);
        } else {
            const V power = in_pairs(hn::Abs(x), y, plain);
            return plain ? power : special_pow(x, y, power);
        }
    }

    template <class V>
    static HWY_INLINE V in_double(V size, V y, bool plain) {
        const Tag<double> d;
        const auto x = widen(d, size);
        const auto log = logarithm(split_normal(x), log_short);
        const auto product = hn::Mul(widen(d, y), plain ? log : special_log(x, log));
        return hn::DemoteTo(hn::DFromV<V>(), exponential(product, exp_short));
    }

    /// Adds `b` to `high`, which is 0 or the larger, and what was rounded off to `low`.
    template <class V>
    static HWY_INLINE void add_exactly(V& high, V& low, V b) {
        const V sum = hn::Add(high, b);
        low = hn::Add(low, hn::Add(hn::Sub(high, sum), b));
        high = sum;
    }

    template <class V>
    static HWY_INLINE V in_pairs(V x, V y, bool plain) {
        const hn::DFromV<V> d;
        const V two = splat(d, 2);
        const auto [f, e] = plain ? split_normal(x) : split(x);
        const V inverse = hn::Div(splat(d, 1), hn::Add(f, two));
        const V s = hn::Mul(f, inverse);
        const V s_low = hn::Mul(hn::NegMulAdd(s, f, hn::NegMulAdd(s, two, f)), inverse);
        const V z = hn::Mul(s, s);
        const V cube = hn::Mul(z, s);
        const V cube_low = hn::MulAdd(hn::MulSub(s, s, z), s, hn::MulSub(z, s, cube));
        V q = splat(d, 2.0 / 3);
        V q_low = splat(d, 0x1.5555555555555p-55);
        add_exactly(q, q_low, hn::Mul(z, polynomial(z, log_rest)));
        const V term = hn::Mul(cube, q);

        V high = hn::Mul(e, splat(d, ln2_high<double>));
        V low = hn::MulAdd(e, splat(d, ln2_low<double>), hn::MulSub(e, splat(d, ln2_high<double>), high));
        low = hn::Add(low, hn::MulAdd(cube_low, q, hn::MulAdd(cube, q_low, hn::MulSub(cube, q, term))));
        // The slope of the logarithm at s is 2 (1 + z + z^2 + ...).
        low = hn::MulAdd(hn::Add(s_low, s_low), hn::Add(hn::MulAdd(z, z, z), splat(d, 1)), low);
        add_exactly(high, low, hn::Add(s, s));
        add_exactly(high, low, term);

        const V product = hn::Mul(y, plain ? high : special_log(x, high));
        return exponential(product, exp_long, hn::MulAdd(y, low, hn::MulSub(y, high, product)));
    }
};
#else
struct Exp {
    static auto apply(auto x) { return std::exp(x); }
};

struct Log {
    static auto apply(auto x) { return std::log(x); }
};

struct Pow {
    static auto apply(auto x, auto y) { return std::pow(x, y); }
};
#endif

template <class T>
Loop typed_loop(ir::Opcode opcode) {
    if (opcode == ir::Opcode::pow) {
        return &MapIfSimd<Pow, T, T, T>::loop;
    }
    return opcode == ir::Opcode::exp ? &MapIfSimd<Exp, T, T>::loop : &MapIfSimd<Log, T, T>::loop;
}

Loop math_loop(ir::Opcode opcode, DType dtype) {
    return dtype == DType::f32 ? typed_loop<float>(opcode) : typed_loop<double>(opcode);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, math_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
