// The loop that runs several instructions on a block of vectors, which stays in the processor's registers meanwhile.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/chain.cpp"
#include <hwy/foreach_target.h>

#include <span>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
using Floats = Tag<float>;
using Words = Tag<std::uint32_t>;

constexpr std::size_t lanes = hn::MaxLanes(Words());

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
        HWY_UNROLL(8)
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

    template <class D>
    HWY_INLINE void widen_bytes(D d, const Link& link) {
        const auto* in = samples<std::uint8_t>(link.operands[0]);
        update<0, 0>(d, link, [&](auto, std::size_t offset) PIXFUSE_LAMBDA { return load_as(d, in + offset); });
    }

    template <class D>
    HWY_INLINE void add_scaled(D d, const Link& link) {
        const auto* in = samples<std::uint8_t>(link.operands[0]);
        update<1, 2>(d, link, [&](auto v, std::size_t offset, auto weight) PIXFUSE_LAMBDA {
            return hn::Add(hn::Mul(load_as(d, in + offset), weight), v);
        });
    }

    HWY_INLINE void apply(const Link& link) {
        using enum Link::Kind;
        const Floats f;
        const Words w;
        const auto sum = [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Add(v, a); };
        const auto product = [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Mul(v, a); };
        switch (link.kind) {
            case load:
                return map<1>(w, link, [](auto, auto a) PIXFUSE_LAMBDA { return a; });
            case widen_f32:
                return widen_bytes(f, link);
            case widen_u32:
                return widen_bytes(w, link);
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
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Sub(v, a); });
            case div_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return hn::Div(v, a); });
            case min_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return extreme<false>(v, a); });
            case max_f32:
                return map<1>(f, link, [](auto v, auto a) PIXFUSE_LAMBDA { return extreme<true>(v, a); });
            case fma_f32:
                return map<2>(f, link, [](auto v, auto a, auto b) PIXFUSE_LAMBDA { return hn::MulAdd(v, a, b); });
            case replace_f32:
                return map<3>(f, link, [](auto v, auto a, auto b, auto c) PIXFUSE_LAMBDA {
                    return hn::IfThenElse(hn::Eq(a, b), c, v);
                });
            case shr_u32:
                return map<0>(w, link, [&](auto v) PIXFUSE_LAMBDA { return hn::ShiftRightSame(v, link.shift); });
        }
    }
};

template <class Out, int Vectors>
HWY_NOINLINE HWY_FLATTEN void run_blocks(const Step& step, std::byte* const* registers, std::size_t count,
                                         const std::byte* ahead) {
    constexpr std::size_t length = Vectors * lanes;
    const std::span<const Link> links = step.links;
    auto* out = reinterpret_cast<Out*>(registers[step.result]);
    for (std::size_t i = 0, last = std::max(count, length) - length; i < count; i += length) {
        Block<Vectors> block{registers, std::min(i, last), {}};
        for (std::size_t line = 0; line < length * sizeof(float); line += 64) {
            prefetch(ahead, i * sizeof(float) + line);
        }
        for (const Link& link : links) {
            block.apply(link);
        }
        block.each([&](hn::Vec<Words> v, std::size_t offset) PIXFUSE_LAMBDA {
            hn::StoreU(narrow<Out>(v), hn::Rebind<Out, Words>(), out + block.first + offset);
        });
    }
}

template <class Out>
void run_chain(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    // Enough to hide the choice of each link, and few enough for the 16 registers of AVX2.
    constexpr int vectors = 8;
    (count >= vectors * lanes ? run_blocks<Out, vectors> : run_blocks<Out, 1>)(step, registers, count, ahead);
}

Loop choose_chain(int size) { return size == 1 ? &run_chain<std::uint8_t> : &run_chain<std::uint32_t>; }
#else
Loop choose_chain(int /*size*/) { return nullptr; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_chain);

Loop chain_loop(int size) { return HWY_DYNAMIC_DISPATCH(choose_chain)(size); }

}  // namespace pixfuse::cpu
#endif
