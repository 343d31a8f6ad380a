// The n-ary loops: weighted sums, and the least or greatest of many values. A block of vectors stays in the processor's
// registers while each term is taken in.

#define HWY_TARGET_INCLUDE "cpu/simd/nary.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Calls `f(k)` for each k under `Count`, unrolled.
template <int Count, class F>
HWY_INLINE void unroll(F f) {
    HWY_UNROLL(8)
    for (int k = 0; k < Count; ++k) {
        f(k);
    }
}

/// Clamps the signed lanes of `Count` vectors to the unsigned `Out`, and stores them. Highway 1.0 narrows vectors one
/// by one, in up to four times the instructions.
template <class Out, int Count, class V>
HWY_INLINE void store_clamped(const V* v, Out* out) {
    using T = hn::TFromV<V>;
    [[maybe_unused]] constexpr int ratio = sizeof(T) / sizeof(Out);
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#undef PIXFUSE_MM
#if HWY_TARGET == HWY_AVX3
#define PIXFUSE_MM(name) _mm512_##name
#else
#define PIXFUSE_MM(name) _mm256_##name
#endif
    if constexpr (Count % ratio == 0) {
        // Packing works within 16-byte blocks, each of which then has a piece of every source.
        const Tag<std::uint32_t> dw;
        constexpr int words = hn::MaxLanes(dw);
        HWY_ALIGN static constexpr auto order = [] {
            std::array<std::uint32_t, words> all{};
            for (int i = 0, piece = 4 / ratio, share = words / ratio; i < words; ++i) {
                all.at(i) = i % share / piece * 4 + i / share * piece + i % piece;
            }
            return all;
        }();
        for (int k = 0; k < Count; k += ratio) {
            hn::Vec<decltype(dw)> mixed;
            if constexpr (ratio == 4) {
                mixed.raw = PIXFUSE_MM(packus_epi16)(PIXFUSE_MM(packs_epi32)(v[k].raw, v[k + 1].raw),
                                                     PIXFUSE_MM(packs_epi32)(v[k + 2].raw, v[k + 3].raw));
            } else {
                mixed.raw = sizeof(T) == 4 ? PIXFUSE_MM(packus_epi32)(v[k].raw, v[k + 1].raw)
                                           : PIXFUSE_MM(packus_epi16)(v[k].raw, v[k + 1].raw);
            }
            hn::StoreU(hn::TableLookupLanes(mixed, hn::SetTableIndices(dw, order.data())), dw,
                       reinterpret_cast<std::uint32_t*>(out + k * lanes));
        }
        return;
    }
#endif
    const Tag<T> d;
    unroll<Count>([&](int k) PIXFUSE_LAMBDA {
        const auto clamped = hn::Min(hn::Max(v[k], hn::Zero(d)), splat(d, std::numeric_limits<Out>::max()));
        hn::StoreU(narrow<Out>(clamped), hn::Rebind<Out, Tag<T>>(), out + k * lanes);
    });
}

/// `Count` vectors of a sum, from sample `first` on. `T` is a float, or an unsigned integer.
template <class T, int Count>
struct SumBlock {
    using D = Tag<T>;
    using V = hn::Vec<D>;
    static constexpr std::size_t lanes = hn::MaxLanes(D());

    static HWY_INLINE void run(const Step& step, std::byte* const* registers, std::size_t first) {
        V sums[Count];
        // Adding to -0 changes no float.
        unroll<Count>([&](int k) PIXFUSE_LAMBDA { sums[k] = splat(D(), is_real<T> ? T(-0.0) : T(0)); });
        for (const Term& term : step.terms) {
            if (size_of(term.dtype) == sizeof(T)) {
                add<T>(sums, term, registers, first);
            } else if (term.dtype == DType::u8) {
                add<std::uint8_t>(sums, term, registers, first);
            } else if constexpr (sizeof(T) > 2) {
                term.dtype == DType::u16 ? add<std::uint16_t>(sums, term, registers, first)
                                         : add<std::int16_t>(sums, term, registers, first);
            }
        }
        finish(sums, step, registers[step.result] + first * step.ending.size);
    }

    template <class In>
    static HWY_INLINE void add(V* sums, const Term& term, std::byte* const* registers, std::size_t first) {
        const D d;
        const In* in = reinterpret_cast<const In*>(registers[term.samples]);
        if constexpr (std::is_same_v<In, T>) {
            if (term.is_uniform) {
                const V same = hn::Set(d, term.how == Term::How::subtract ? T(-*in) : *in);
                return unroll<Count>([&](int k) PIXFUSE_LAMBDA { sums[k] = hn::Add(sums[k], same); });
            }
        }
        const auto each = [&](auto f) PIXFUSE_LAMBDA {
            unroll<Count>([&](int k) PIXFUSE_LAMBDA { sums[k] = f(sums[k], load_as(d, in + first + k * lanes)); });
        };
        if (term.how == Term::How::add) {
            return each([](V sum, V x) PIXFUSE_LAMBDA { return hn::Add(sum, x); });
        }
        if (term.how == Term::How::subtract) {
            return each([](V sum, V x) PIXFUSE_LAMBDA { return hn::Sub(sum, x); });
        }
        const T given = *reinterpret_cast<const T*>(registers[term.weight]);
        const T factor = term.negates ? T(-given) : given;
        const V weight = hn::Set(d, factor);
        if constexpr (is_real<T>) {
            if (term.how == Term::How::fma) {
                return each([&](V sum, V x) PIXFUSE_LAMBDA { return fused(x, weight, sum); });
            }
        }
#if HWY_ARCH_X86 && PIXFUSE_SIMD
        if constexpr (std::is_same_v<T, std::uint32_t> && (sizeof(In) == 1 || std::is_signed_v<In>)) {
            // `pmaddwd` takes half as long as a product of 32 bits.
            if (static_cast<std::int32_t>(factor) == static_cast<std::int16_t>(factor)) {
                const Tag<std::int16_t> halves;
                const Tag<std::int32_t> ints;
                const auto low = hn::BitCast(halves, splat(d, factor & 0xffff));
                return each([&](V sum, V x) PIXFUSE_LAMBDA {
                    auto unused = hn::Zero(ints);
                    return hn::BitCast(d, hn::ReorderWidenMulAccumulate(ints, hn::BitCast(halves, x), low,
                                                                        hn::BitCast(ints, sum), unused));
                });
            }
        }
#endif
        each([&](V sum, V x) PIXFUSE_LAMBDA { return hn::Add(sum, hn::Mul(x, weight)); });
    }

    static HWY_INLINE void finish(V* sums, const Step& step, std::byte* out) {
        const D d;
        const hn::RebindToSigned<D> di;
        const auto [is_signed, saturates, size] = step.ending;
        const auto each = [&](auto f)
                              PIXFUSE_LAMBDA { unroll<Count>([&](int k) PIXFUSE_LAMBDA { sums[k] = f(sums[k]); }); };
        if constexpr (!is_real<T>) {
            if (const int bits = step.shift; bits != 0 && is_signed) {
                each([&](V v) PIXFUSE_LAMBDA { return hn::BitCast(d, hn::ShiftRightSame(hn::BitCast(di, v), bits)); });
            } else if (bits != 0) {
                each([&](V v) PIXFUSE_LAMBDA { return hn::ShiftRightSame(v, bits); });
            }
        }
        if (size == sizeof(T) || sizeof(T) == 8) {
            return unroll<Count>([&](int k)
                                     PIXFUSE_LAMBDA { hn::StoreU(sums[k], d, reinterpret_cast<T*>(out) + k * lanes); });
        }
        const int most = (1 << 8 * size) - 1;
        if constexpr (std::is_same_v<T, float>) {
#if PIXFUSE_SIMD
            if (!saturates) {
                const hn::Rebind<std::uint16_t, D> bits;
                return unroll<Count>([&](int k) PIXFUSE_LAMBDA {
                    hn::StoreU(hn::BitCast(bits, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), sums[k])), bits,
                               reinterpret_cast<std::uint16_t*>(out) + k * lanes);
                });
            }
#endif
            // The sum has no room for a fraction, so it rounds half to even, and leaves the integer in the low bits.
            const V rounder = splat(d, hwy::MantissaEnd<float>());
            each([&](V v) PIXFUSE_LAMBDA {
                return hn::Xor(hn::Add(hn::IfThenElseZero(hn::Gt(v, hn::Zero(d)), hn::Min(v, splat(d, most))), rounder),
                               rounder);
            });
        } else if constexpr (!is_real<T>) {
            if (!saturates) {
                each([&](V v) PIXFUSE_LAMBDA { return hn::And(v, splat(d, most)); });
            } else if (!is_signed) {
                each([&](V v) PIXFUSE_LAMBDA { return hn::Min(v, splat(d, most)); });
            }
        }
        if constexpr (sizeof(T) < 8) {
            hn::Vec<decltype(di)> whole[Count];
            unroll<Count>([&](int k) PIXFUSE_LAMBDA { whole[k] = hn::BitCast(di, sums[k]); });
            if (size == 1) {
                store_clamped<std::uint8_t, Count>(whole, reinterpret_cast<std::uint8_t*>(out));
            } else if constexpr (sizeof(T) == 4) {
                store_clamped<std::uint16_t, Count>(whole, reinterpret_cast<std::uint16_t*>(out));
            }
        }
    }
};

template <bool Largest>
struct Extremes {
    template <class T, int Count>
    struct Block {
        static HWY_INLINE void run(const Step& step, std::byte* const* registers, std::size_t first) {
            const Tag<T> d;
            const auto at = [&](int index) { return reinterpret_cast<T*>(registers[index]) + first; };
            hn::Vec<Tag<T>> best[Count];
            const T* in = at(step.terms.front().samples);
            unroll<Count>([&](int k) PIXFUSE_LAMBDA { best[k] = hn::LoadU(d, in + k * hn::Lanes(d)); });
            for (const Term& term : std::span(step.terms).subspan(1)) {
                in = at(term.samples);
                unroll<Count>([&](int k) PIXFUSE_LAMBDA {
                    best[k] = extreme<Largest>(best[k], hn::LoadU(d, in + k * hn::Lanes(d)));
                });
            }
            T* out = at(step.result);
            unroll<Count>([&](int k) PIXFUSE_LAMBDA { hn::StoreU(best[k], d, out + k * hn::Lanes(d)); });
        }
    };
};

/// Runs blocks from sample `i` until `end` is passed. None starts after `last`.
template <class Block, class T, int Count>
HWY_NOINLINE HWY_FLATTEN void run_blocks(const Step& step, std::byte* const* registers, std::size_t i, std::size_t end,
                                         std::size_t last, const std::byte* ahead) {
    constexpr std::size_t length = Count * hn::MaxLanes(Tag<T>());
    const bool fetches = ahead != nothing_ahead(registers);
    for (; i < end; i += length) {
        if (fetches) {
            prefetch(ahead, i * sizeof(T), length * sizeof(T));
        }
        Block::run(step, registers, std::min(i, last));
    }
}

/// Long blocks hide the choice of each term. The rest is in blocks that any register has room for.
template <template <class, int> class Block, class T>
void in_blocks(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
    constexpr int most = 8;
    constexpr int fewest = std::min<int>(most, vector_bytes / lanes);
    constexpr std::size_t longest = most * lanes;
    constexpr std::size_t shortest = fewest * lanes;
    std::size_t done = 0;
    if (count >= longest) {
        done = count % longest > shortest ? count : count / longest * longest;
        run_blocks<Block<T, most>, T, most>(step, registers, 0, done, count - longest, ahead);
    }
    if (done < count) {
        run_blocks<Block<T, fewest>, T, fewest>(step, registers, done, count, std::max(count, shortest) - shortest,
                                                ahead);
    }
}

Loop sum_loop(DType dtype) {
    if (dtype == DType::f32 || dtype == DType::f64) {
        return dtype == DType::f32 ? &in_blocks<SumBlock, float> : &in_blocks<SumBlock, double>;
    }
    return size_of(dtype) == 2   ? &in_blocks<SumBlock, std::uint16_t>
           : size_of(dtype) == 4 ? &in_blocks<SumBlock, std::uint32_t>
                                 : nullptr;
}

Loop extreme_loop(ir::Opcode opcode, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> Loop {
        return opcode == ir::Opcode::max ? &in_blocks<Extremes<true>::Block, T> : &in_blocks<Extremes<false>::Block, T>;
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, sum_loop, (DType dtype), (dtype));
PIXFUSE_DISPATCH(Loop, extreme_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
