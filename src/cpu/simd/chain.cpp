// The loop that runs several instructions on a block of vectors, which stays in the processor's registers meanwhile.

#define HWY_TARGET_INCLUDE "cpu/simd/chain.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
using Floats = Tag<float>;
using Words = Tag<std::uint32_t>;
using Ints = Tag<std::int32_t>;

constexpr std::size_t lanes = hn::MaxLanes(Words());

template <class Narrow, class D>
HWY_INLINE hn::Vec<D> load_narrow(D d, const Narrow* samples) {
    if constexpr (std::is_same_v<Narrow, hwy::float16_t>) {
        const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>(), reinterpret_cast<const std::uint16_t*>(samples));
        return hn::PromoteTo(d, hn::BitCast(hn::Rebind<Narrow, D>(), bits));
    } else {
        return load_as(d, samples);
    }
}

/// Clamps four vectors of s32 to one of u8. Highway 1.0 narrows them one by one, in four times the instructions.
HWY_INLINE void store_saturated(const hn::Vec<Words>* v, std::uint8_t* out) {
#if HWY_TARGET == HWY_AVX3
    const auto mixed =
        _mm512_packus_epi16(_mm512_packs_epi32(v[0].raw, v[1].raw), _mm512_packs_epi32(v[2].raw, v[3].raw));
    const auto order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm512_storeu_si512(out, hn::TableLookupLanes(hn::Vec<Words>{mixed}, {order}).raw);
#elif HWY_TARGET == HWY_AVX2
    const auto mixed =
        _mm256_packus_epi16(_mm256_packs_epi32(v[0].raw, v[1].raw), _mm256_packs_epi32(v[2].raw, v[3].raw));
    const auto order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(mixed, order));
#else
    for (int k = 0; k < 4; ++k) {
        const auto clamped = hn::Min(hn::Max(hn::BitCast(Ints(), v[k]), hn::Zero(Ints())), splat(Ints(), 255));
        hn::StoreU(narrow<std::uint8_t>(clamped), hn::Rebind<std::uint8_t, Words>(), out + k * lanes);
    }
#endif
}

/// `Vectors` vectors of the running value, from sample `first` on.
template <int Vectors>
struct Block {
    std::byte* const* registers;
    std::size_t first;
    hn::Vec<Words> held[Vectors];

    template <class T>
    [[nodiscard]] HWY_INLINE T* samples(int index) const {
        return reinterpret_cast<T*>(registers[index]) + first;
    }

    template <class F>
    HWY_INLINE void each(F f) {
        HWY_UNROLL(16)
        for (int k = 0; k < Vectors; ++k) {
            f(held[k], k * lanes);
        }
    }

    /// Replaces each vector with `f(vector, offset, operands...)`. The operands are the link's, from `From` to `To`.
    template <int From, int To, class D, class F, class... Reader>
    HWY_INLINE void update(D d, const Link& link, F f, Reader... readers) {
        using T = hn::TFromD<D>;
        if constexpr (From == To) {
            each([&](hn::Vec<Words>& v, std::size_t offset)
                     PIXFUSE_LAMBDA { v = hn::BitCast(Words(), f(hn::BitCast(d, v), offset, readers(offset)...)); });
        } else if (link.uniform[From]) {
            const auto same = hn::LoadU(d, reinterpret_cast<const T*>(registers[link.operands[From]]));
            update<From + 1, To>(d, link, f, readers..., [&](std::size_t) PIXFUSE_LAMBDA { return same; });
        } else {
            const T* in = samples<T>(link.operands[From]);
            update<From + 1, To>(d, link, f, readers...,
                                 [&](std::size_t offset) PIXFUSE_LAMBDA { return hn::LoadU(d, in + offset); });
        }
    }

    template <int Operands, class D, class F>
    HWY_INLINE void map(D d, const Link& link, F f) {
        update<0, Operands>(d, link, [&](auto v, std::size_t, auto... in) PIXFUSE_LAMBDA { return f(v, in...); });
    }

    /// Calls `f(vector, operand 0, the other operands up to Operands)`, where the first is widened from `Narrow`.
    template <class Narrow, int Operands, class D, class F>
    HWY_INLINE void map_narrow(D d, const Link& link, F f) {
        const auto* in = samples<Narrow>(link.operands[0]);
        update<1, Operands>(d, link, [&](auto v, std::size_t offset, auto... others) PIXFUSE_LAMBDA {
            return f(v, load_narrow(d, in + offset), others...);
        });
    }

    template <class D>
    HWY_INLINE void start(D d, const Link& link) {
        const auto take = [](auto, auto a) PIXFUSE_LAMBDA { return a; };
        if (link.narrow == DType::u8) {
            map_narrow<std::uint8_t, 1>(d, link, take);
        } else if (link.narrow == DType::u16) {
            map_narrow<std::uint16_t, 1>(d, link, take);
        } else if (link.narrow == DType::s16) {
            map_narrow<std::int16_t, 1>(d, link, take);
        } else {
            map_narrow<hwy::float16_t, 1>(Floats(), link, take);
        }
    }

    template <class D>
    HWY_INLINE void add_scaled(D d, const Link& link) {
        const auto add = [](auto v, auto a, auto weight) PIXFUSE_LAMBDA { return hn::Add(hn::Mul(a, weight), v); };
        if (link.narrow == DType::u8) {
            map_narrow<std::uint8_t, 2>(d, link, add);
        } else {
            map_narrow<std::uint16_t, 2>(d, link, add);
        }
    }

    template <class Out, class F>
    HWY_INLINE void store(const Link& link, F f) {
        Out* out = samples<Out>(link.operands[0]);
        each([&](hn::Vec<Words> v, std::size_t offset)
                 PIXFUSE_LAMBDA { hn::StoreU(f(v), hn::Rebind<Out, Words>(), out + offset); });
    }

    template <class Out>
    HWY_INLINE void store_low(const Link& link) {
        store<Out>(link, [](auto v) PIXFUSE_LAMBDA { return narrow<Out>(v); });
    }

    HWY_INLINE void saturate(const Link& link) {
        auto* out = samples<std::uint8_t>(link.operands[0]);
        HWY_UNROLL(4)
        for (int k = 0; k < Vectors; k += 4) {
            store_saturated(held + k, out + k * lanes);
        }
    }

    HWY_INLINE void apply(const Link& link) {
        using enum Link::Kind;
        const Floats f;
        const Words w;
        const Ints s;
        const int bits = link.bits;
        const auto sum = [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Add(v, a); };
        const auto product = [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Mul(v, a); };
        const auto difference = [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Sub(v, a); };
        const auto least = [](auto v, auto a) PIXFUSE_LAMBDA { return extreme<false>(v, a); };
        const auto most = [](auto v, auto a) PIXFUSE_LAMBDA { return extreme<true>(v, a); };
        // A count in each lane takes one instruction, where one count for all takes two.
        const auto shifted = [&](auto v) PIXFUSE_LAMBDA { return v >> splat(hn::DFromV<decltype(v)>(), bits); };
        switch (link.kind) {
            case load:
                return map<1>(w, link, [](auto, auto a) PIXFUSE_LAMBDA { return a; });
            case widen_f32:
                return start(f, link);
            case widen_u32:
                return start(w, link);
            case add_scaled_f32:
                return add_scaled(f, link);
            case add_scaled_u32:
                return add_scaled(w, link);
            case add_f32:
                return map<1>(f, link, sum);
            case add_u32:
                return map<1>(w, link, sum);
            case mul_f32:
                return map<1>(f, link, product);
            case mul_u32:
                return map<1>(w, link, product);
            case sub_f32:
                return map<1>(f, link, difference);
            case sub_u32:
                return map<1>(w, link, difference);
            case div_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Div(v, a); });
            case absdiff_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return distance(v, a); });
            case min_f32:
                return map<1>(f, link, least);
            case min_s32:
                return map<1>(s, link, least);
            case max_f32:
                return map<1>(f, link, most);
            case max_s32:
                return map<1>(s, link, most);
            case fma_f32:
                return map<2>(f, link, [](auto v, auto a, auto b) PIXFUSE_LAMBDA { return hn::MulAdd(v, a, b); });
            case sqrt_f32:
                return map<0>(f, link, [](auto v) PIXFUSE_LAMBDA { return hn::Sqrt(v); });
            case floor_f32:
                return map<0>(f, link, [](auto v) PIXFUSE_LAMBDA { return hn::Floor(v); });
            case shr_u32:
                return map<0>(w, link, shifted);
            case shr_s32:
                return map<0>(s, link, shifted);
            case sub_from_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Sub(a, v); });
            case s32_to_f32:
                return map<0>(s, link, [&](auto v) PIXFUSE_LAMBDA { return hn::ConvertTo(f, v); });
            case replace_f32:
                return map<3>(f, link, [](auto v, auto a, auto b, auto c) PIXFUSE_LAMBDA {
                    return hn::IfThenElse(hn::Eq(a, b), c, v);
                });
            case keep_where:
                return map_narrow<std::uint8_t, 2>(w, link, [&](auto v, auto a, auto b) PIXFUSE_LAMBDA {
                    return hn::IfThenElse(hn::Eq(a, hn::Zero(w)), b, v);
                });
            case round_f32:
                // The sum has no room for a fraction, so it rounds half to even.
                return map<0>(f, link, [&](auto v) PIXFUSE_LAMBDA {
                    const auto clamped =
                        hn::IfThenElseZero(hn::Gt(v, hn::Zero(f)), hn::Min(v, splat(f, (1 << bits) - 1)));
                    return hn::Add(clamped, splat(f, hwy::MantissaEnd<float>()));
                });
            case store_32:
                return store_low<std::uint32_t>(link);
            case store_16:
                return store_low<std::uint16_t>(link);
            case store_8:
                return store_low<std::uint8_t>(link);
            case store_f16:
                return store<std::uint16_t>(link, [&](auto v) PIXFUSE_LAMBDA {
                    const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, Words>(), hn::BitCast(f, v));
                    return hn::BitCast(hn::Rebind<std::uint16_t, Words>(), halves);
                });
            case saturate_8:
                return saturate(link);
        }
    }
};

/// Runs whole blocks from sample `i` until `end` is passed. None starts after `last`.
template <int Vectors>
HWY_NOINLINE HWY_FLATTEN void run_blocks(std::span<const Link> links, std::byte* const* registers, std::size_t i,
                                         std::size_t end, std::size_t last, const std::byte* ahead) {
    constexpr std::size_t length = Vectors * lanes;
    for (Block<Vectors> block{registers, 0, {}}; i < end; i += length) {
        block.first = std::min(i, last);
        prefetch(ahead, i * sizeof(float), length * sizeof(float));
        for (const Link& link : links) {
            block.apply(link);
        }
    }
}

void run_chain(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    // A long block hides the choice of each link. It takes half of the processor's registers.
    constexpr std::size_t longest = (HWY_TARGET == HWY_AVX2 ? 8 : 16) * lanes;
    constexpr std::size_t shortest = vector_bytes;
    std::size_t done = 0;
    if (longest > shortest && count >= longest) {
        done = count % longest > shortest ? count : count / longest * longest;
        run_blocks<longest / lanes>(step.links, registers, 0, done, count - longest, ahead);
    }
    if (done < count) {
        run_blocks<shortest / lanes>(step.links, registers, done, count, std::max(count, shortest) - shortest, ahead);
    }
}

/// A chain whose kinds are compiled in.
template <Link::Kind... Kinds>
struct Known {
    static bool fits(std::span<const Link> links) {
        return std::ranges::equal(links, std::array{Kinds...}, {}, &Link::kind);
    }

    template <int... I>
    static HWY_INLINE void run(const Link* given, std::byte* const* registers, std::size_t count,
                               const std::byte* ahead, std::integer_sequence<int, I...> /*places*/) {
        // Copies that no store can change, and so stay in the processor's registers.
        std::byte* const own[] = {registers[given[I].operands[0]]..., registers[given[I].operands[1]]...};
        const Link links[] = {{Kinds, given[I].narrow, given[I].uniform, {I, I + int{sizeof...(I)}}, given[I].bits}...};
        const bool fetches = ahead != nothing_ahead(registers);
        Block<vector_bytes / lanes> block{own, 0, {}};
        for (std::size_t i = 0, last = std::max<std::size_t>(count, vector_bytes) - vector_bytes; i < count;
             i += vector_bytes) {
            block.first = std::min(i, last);
            if (fetches) {
                prefetch(ahead, i * sizeof(float), vector_bytes * sizeof(float));
            }
            (block.apply(links[I]), ...);
        }
    }

    static HWY_FLATTEN void loop(const Step& step, std::byte* const* registers, std::size_t count,
                                 const std::byte* ahead) {
        run(step.links.data(), registers, count, ahead, std::make_integer_sequence<int, sizeof...(Kinds)>());
    }
};

template <class... Chains>
Loop first_fitting(std::span<const Link> links) {
    Loop loop = &run_chain;
    ((loop = Chains::fits(links) ? &Chains::loop : loop), ...);
    return loop;
}

/// The links of sums in fixed point take less time than choosing them does.
Loop chain_loop(std::span<const Link> links) {
    using enum Link::Kind;
    return first_fitting<Known<load, add_u32, shr_s32, saturate_8>, Known<widen_u32, mul_u32, add_u32, store_32>,
                         Known<widen_u32, mul_u32, add_u32, add_scaled_u32, store_32>>(links);
}
#else
Loop chain_loop(std::span<const Link> /*links*/) { return nullptr; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, chain_loop, (std::span<const Link> links), (links));
