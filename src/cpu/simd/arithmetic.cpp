// The loops of arithmetic, comparisons and selection.

#define HWY_TARGET_INCLUDE "cpu/simd/arithmetic.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/common-inl.hpp"
#include "ir/shared/approximations.hpp"
#include "ir/shared/numbers.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;

template <Opcode Code>
using Of = std::integral_constant<Opcode, Code>;

// The opcodes of floats alone, other than those in math.cpp. `float_loop` finds each by its tag.

template <class V>
HWY_INLINE V of_floats(Of<Opcode::div> /*tag*/, V a, V b) {
    return hn::Div(a, b);
}

template <class V>
HWY_INLINE V of_floats(Of<Opcode::fma> /*tag*/, V a, V b, V c) {
    return fused(a, b, c);
}

template <class V>
HWY_INLINE V of_floats(Of<Opcode::sqrt> /*tag*/, V a) {
    return hn::Sqrt(a);
}

/// The one-lane `Floor` loses the sign of zero.
template <class V>
HWY_INLINE V of_floats(Of<Opcode::floor> /*tag*/, V a) {
    return hn::CopySign(hn::Floor(a), a);
}

/// The sum has no room for a fraction, so it rounds half to even. Larger numbers have none.
template <class V>
HWY_INLINE V of_floats(Of<Opcode::rint> /*tag*/, V a) {
    const V end = splat(hn::DFromV<V>(), hwy::MantissaEnd<hn::TFromV<V>>());
    return hn::IfThenElse(hn::Lt(hn::Abs(a), end), hn::CopySign(hn::Sub(hn::Add(hn::Abs(a), end), end), a), a);
}

HWY_INLINE hn::Vec<Tag<float>> of_floats(Of<Opcode::falloff> /*tag*/, hn::Vec<Tag<float>> x) {
    const Tag<float> d;
    const Tag<std::uint32_t> du;
    const auto shifted = hn::Sub(splat(d, 0x1.8p23), x);
    const auto rest = hn::Sub(hn::Sub(splat(d, 0x1.8p23), shifted), x);
    auto power = splat(d, ir::falloff_term(0));
    for (int i = 1; i < ir::falloff_terms; ++i) {
        power = fused(power, rest, splat(d, ir::falloff_term(i)));
    }
    const auto scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::BitCast(du, shifted), splat(du, 127))));
    return hn::IfThenZeroElse(hn::Gt(x, splat(d, ir::falloff_limit)), hn::Mul(power, scale));
}

HWY_INLINE hn::Vec<Tag<float>> of_floats(Of<Opcode::cube_root> /*tag*/, hn::Vec<Tag<float>> x) {
    const Tag<float> d;
    const Tag<std::uint32_t> du;
    const auto part = hn::Mul(hn::ShiftRight<16>(hn::BitCast(du, x)), splat(du, ir::third_of_65536));
    auto r = hn::BitCast(d, hn::Sub(splat(du, ir::cube_root_start), part));
    const auto third = hn::Mul(x, splat(d, -1.0F / 3));
    for (int i = 0; i < 2; ++i) {
        r = hn::Mul(r, fused(hn::Mul(third, r), hn::Mul(r, r), splat(d, 4.0F / 3)));
    }
    const auto square = hn::Mul(r, r);
    const auto root = hn::Mul(x, square);
    return fused(fused(hn::Mul(root, root), root, hn::Neg(x)), hn::Mul(square, splat(d, -1.0F / 3)), root);
}

template <Opcode Code>
struct OfFloats {
    template <class... V>
    static HWY_INLINE auto apply(V... operands) -> decltype(of_floats(Of<Code>(), operands...)) {
        return of_floats(Of<Code>(), operands...);
    }
};

/// Tries each opcode from `Code` on, and gives each as many operands as it takes.
template <Opcode Code, class T, class... Operands>
Loop float_loop(Opcode opcode) {
    if constexpr (static_cast<std::size_t>(Code) == ir::opcodes.size()) {
        return nullptr;
    } else if constexpr (sizeof...(Operands) < ir::info(Code).operands) {
        return float_loop<Code, T, T, Operands...>(opcode);
    } else {
        if constexpr (requires(hn::Vec<Tag<Operands>>... operands) { OfFloats<Code>::apply(operands...); }) {
            if (opcode == Code) {
                return &Map<OfFloats<Code>, T, Operands...>::loop;
            }
        }
        return float_loop<static_cast<Opcode>(static_cast<int>(Code) + 1), T>(opcode);
    }
}

/// The opcodes that take integers too.
template <Opcode Code>
struct Apply {
    template <class V>
    static HWY_INLINE auto apply(V a) {
        if constexpr (is_real<hn::TFromV<V>>) {
            return hn::Abs(a);
        } else {
            return distance(a, hn::Zero(hn::DFromV<V>()));
        }
    }

    template <class V>
    static HWY_INLINE auto apply(V a, V b) {
        if constexpr (Code == Opcode::add) {
            return hn::Add(a, b);
        } else if constexpr (Code == Opcode::sub) {
            return hn::Sub(a, b);
        } else if constexpr (Code == Opcode::mul) {
            return product(a, b);
        } else if constexpr (Code == Opcode::absdiff) {
            return distance(a, b);
        } else if constexpr (Code == Opcode::min || Code == Opcode::max) {
            return extreme < Code == Opcode::max > (a, b);
        } else if constexpr (Code == Opcode::bit_and) {
            return hn::And(a, b);
        } else if constexpr (Code == Opcode::bit_or) {
            return hn::Or(a, b);
        } else if constexpr (Code == Opcode::bit_xor) {
            return hn::Xor(a, b);
        } else {
            return compare(a, b);
        }
    }

    template <class M, class V>
    static HWY_INLINE V apply(M a, V b, V c) {
        const hn::DFromV<V> d;
        return hn::IfThenElse(hn::Eq(widen(d, a), hn::Zero(d)), c, b);
    }

    template <class V>
    static HWY_INLINE V product(V a, V b) {
#if PIXFUSE_SIMD
        if constexpr (sizeof(hn::TFromV<V>) == 1) {
            const hn::DFromV<V> d;
            const hn::RepartitionToWide<decltype(d)> pairs;
            const auto x = hn::BitCast(pairs, a);
            const auto y = hn::BitCast(pairs, b);
            const auto odd = hn::Mul(hn::ShiftRight<8>(x), hn::And(y, splat(pairs, 0xff00)));
            return hn::BitCast(d, hn::OrAnd(odd, hn::Mul(x, y), splat(pairs, 0xff)));
        } else
#endif
        {
            return hn::Mul(a, b);
        }
    }

    template <class V>
    static HWY_INLINE auto compare(V a, V b) {
        const hn::RebindToUnsigned<hn::DFromV<V>> du;
        const auto one = splat(du, 1);
        if constexpr (Code == Opcode::eq) {
            return narrow<std::uint8_t>(hn::IfThenElseZero(hn::RebindMask(du, hn::Eq(a, b)), one));
        } else if constexpr (Code == Opcode::ne) {
            // Whether `Ne` holds for NaN depends on the target.
            return narrow<std::uint8_t>(hn::IfThenZeroElse(hn::RebindMask(du, hn::Eq(a, b)), one));
        } else if constexpr (Code == Opcode::lt) {
            return narrow<std::uint8_t>(hn::IfThenElseZero(hn::RebindMask(du, hn::Lt(a, b)), one));
        } else if constexpr (is_real<hn::TFromV<V>>) {
            return narrow<std::uint8_t>(hn::IfThenElseZero(hn::RebindMask(du, hn::Le(a, b)), one));
        } else {
            return narrow<std::uint8_t>(hn::IfThenZeroElse(hn::RebindMask(du, hn::Lt(b, a)), one));
        }
    }
};

template <class T>
void shift_right(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    const Tag<T> d;
    const auto* in = reinterpret_cast<const T*>(registers[step.operands[0]]);
    auto* out = reinterpret_cast<T*>(registers[step.result]);
    const int bits = step.shift;
    each_vector<unrolled>(d, count, ahead, [&](std::size_t i, std::size_t offset) PIXFUSE_LAMBDA {
        hn::StoreU(hn::ShiftRightSame(hn::LoadU(d, in + i + offset), bits), d, out + i + offset);
    });
}

struct Quotient {
    static std::int64_t apply(std::int64_t a, std::int64_t b) { return ir::quotient(a, b); }
};

template <Opcode Code, class Out, class... In>
constexpr Loop map = &Map<Apply<Code>, Out, In...>::loop;

template <class T>
Loop typed_loop(Opcode opcode) {
    // Where the sign plays no part, signed and unsigned types share a loop.
    using Bits = hwy::MakeUnsigned<T>;
    using Ring = std::conditional_t<is_real<T>, T, Bits>;
    using Bool = std::uint8_t;
    switch (opcode) {
        case Opcode::add:
            return map<Opcode::add, Ring, Ring, Ring>;
        case Opcode::sub:
            return map<Opcode::sub, Ring, Ring, Ring>;
        case Opcode::mul:
            return map<Opcode::mul, Ring, Ring, Ring>;
        case Opcode::abs:
            return map<Opcode::abs, Ring, T>;
        case Opcode::absdiff:
            return map<Opcode::absdiff, Ring, T, T>;
        case Opcode::min:
            return map<Opcode::min, T, T, T>;
        case Opcode::max:
            return map<Opcode::max, T, T, T>;
        case Opcode::eq:
            return map<Opcode::eq, Bool, Ring, Ring>;
        case Opcode::ne:
            return map<Opcode::ne, Bool, Ring, Ring>;
        case Opcode::lt:
            return map<Opcode::lt, Bool, T, T>;
        case Opcode::le:
            return map<Opcode::le, Bool, T, T>;
        case Opcode::bit_and:
            return map<Opcode::bit_and, Bits, Bits, Bits>;
        case Opcode::bit_or:
            return map<Opcode::bit_or, Bits, Bits, Bits>;
        case Opcode::bit_xor:
            return map<Opcode::bit_xor, Bits, Bits, Bits>;
        case Opcode::select:
            return map<Opcode::select, Bits, Bool, Bits, Bits>;
        default:
            break;
    }
    if constexpr (is_real<T>) {
        return float_loop<Opcode::add, T>(opcode);
    } else {
        if (opcode == Opcode::div) {
            return &MapSamples<Quotient, std::int64_t, std::int64_t, std::int64_t>::loop;
        }
        return opcode == Opcode::shr ? &shift_right<T> : nullptr;
    }
}

Loop arithmetic_loop(Opcode opcode, DType dtype) {
    return visit(dtype, [&]<class T>(T) { return typed_loop<T>(opcode); });
}

template <bool Add>
struct Saturating {
    template <class V>
    static HWY_INLINE V apply(V a, V b) {
        return Add ? hn::SaturatedAdd(a, b) : hn::SaturatedSub(a, b);
    }
};

Loop saturating_loop(Opcode opcode, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> Loop {
        if constexpr (sizeof(T) <= 2) {
            return opcode == Opcode::add ? &Map<Saturating<true>, T, T, T>::loop
                                         : &Map<Saturating<false>, T, T, T>::loop;
        } else {
            return nullptr;
        }
    });
}

struct Scale {
    template <class N, class V, class... Addend>
    static HWY_INLINE V apply(N a, V b, Addend... c) {
        V result = hn::Mul(widen(hn::DFromV<V>(), a), b);
        ((result = hn::Add(result, c)), ...);
        return result;
    }
};

template <class Narrow, class T>
Loop scaling(bool adds) {
    return adds ? &Map<Scale, T, Narrow, T, T>::loop : &Map<Scale, T, Narrow, T>::loop;
}

Loop scaling_loop(DType narrow, DType dtype, bool adds) {
    return visit(dtype, [&]<class T>(T) -> Loop {
        using Ring = std::conditional_t<is_real<T>, T, hwy::MakeUnsigned<T>>;
        if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
            if (narrow == DType::u8 || narrow == DType::u16) {
                return (narrow == DType::u8 ? scaling<std::uint8_t, Ring> : scaling<std::uint16_t, Ring>)(adds);
            }
        }
        return nullptr;
    });
}

bool has_vectors() { return PIXFUSE_SIMD; }
std::int64_t current_target() { return HWY_TARGET; }

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, arithmetic_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
PIXFUSE_DISPATCH(Loop, saturating_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
PIXFUSE_DISPATCH(Loop, scaling_loop, (DType narrow, DType dtype, bool adds), (narrow, dtype, adds));
PIXFUSE_DISPATCH(bool, has_vectors, (), ());
PIXFUSE_DISPATCH(std::int64_t, current_target, (), ());
