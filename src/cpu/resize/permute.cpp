#define HWY_TARGET_INCLUDE "cpu/resize/permute.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/resize/loops.hpp"
#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
using Ints = Tag<std::int32_t>;
using V = hn::Vec<Ints>;

constexpr std::int64_t lanes = hn::MaxLanes(Ints());

/// Lane `index % (Vectors * lanes)` of some vectors.
template <int Vectors>
HWY_INLINE V permute(const V* source, V index) {
    const Ints d;
    if constexpr (Vectors == 1) {
        return hn::TableLookupLanes(*source, hn::IndicesFromVec(d, hn::And(index, splat(d, lanes - 1))));
#if HWY_TARGET == HWY_AVX3
    } else if constexpr (Vectors == 2) {
        // Highway 1.0 has no lookup in a pair of vectors.
        return {_mm512_permutex2var_epi32(source[0].raw, index.raw, source[1].raw)};
#endif
    } else {
        constexpr int half = Vectors / 2;
        return hn::IfThenElse(hn::TestBit(index, splat(d, half * lanes)), permute<half>(source + half, index),
                              permute<half>(source, index));
    }
}

template <class T>
HWY_INLINE V load_bits(const T* samples) {
    return hn::BitCast(Ints(), load_as(std::conditional_t<sizeof(T) == 4, Tag<T>, Ints>(), samples));
}

/// One vector of the results of `Pass`.
template <class Pass, int Vectors, class Taps>
HWY_INLINE auto blend(const V* source, const int* table, Taps taps) {
    const Ints d;
    const V first = hn::LoadU(d, table);
    const auto sample = [&](int k) PIXFUSE_LAMBDA { return permute<Vectors>(source, hn::Add(first, splat(d, k))); };
    const auto weight = [&](int k) PIXFUSE_LAMBDA { return hn::LoadU(d, table + (2 + k) * lanes); };
    if constexpr (std::is_same_v<Pass, ir::CopyPass<typename Pass::In>>) {
        return narrow<typename Pass::Out>(sample(0));
    } else if constexpr (is_real<typename Pass::Sum>) {
        const Tag<float> f;
        const V count = hn::LoadU(d, table + lanes);
        auto sum = hn::Zero(f);
        for (int k = 0; k < taps; ++k) {
            // A weight of 0 would not hide a neighbour that is not finite.
            const V own = k == 0 ? sample(k) : hn::IfThenElseZero(hn::Gt(count, splat(d, k)), sample(k));
            sum = hn::Add(sum, hn::Mul(hn::BitCast(f, weight(k)), hn::BitCast(f, own)));
        }
        return sum;
    } else {
        V sum = splat(d, Pass::start());
        for (int k = 0; k < taps; ++k) {
            sum = hn::Add(sum, hn::Mul(weight(k), sample(k)));
        }
        if constexpr (std::is_same_v<Pass, ir::PillowPass>) {
            return narrow<std::uint8_t>(hn::Min(hn::Max(hn::ShiftRight<Pass::bits>(sum), hn::Zero(d)), splat(d, 255)));
        } else {
            return narrow<typename Pass::Out>(hn::ShiftRight<4>(sum));
        }
    }
}

template <class Pass, int Vectors>
HWY_FLATTEN void permute_row(const PermuteTable& given, const std::byte* row, std::byte* out, const std::byte* ahead) {
    using In = typename Pass::In;
    using Out = typename Pass::Out;
    const auto run = [&, table = given](auto taps) PIXFUSE_LAMBDA {
        for (std::int64_t i = 0; i < table.vectors; ++i) {
            const std::int64_t start = table.starts[i];
            V source[Vectors];
            for (int k = 0; k < Vectors; ++k) {
                if (k * lanes * sizeof(In) % 64 == 0) {
                    prefetch(ahead, (start + k * lanes) * sizeof(In));
                }
                source[k] = load_bits(reinterpret_cast<const In*>(row) + start + k * lanes);
            }
            hn::StoreU(blend<Pass, Vectors>(source, table.lanes + i * (2 + taps) * lanes, taps),
                       hn::Rebind<Out, Ints>(), reinterpret_cast<Out*>(out) + i * lanes);
        }
    };
    if (given.taps == 2) {
        run(std::integral_constant<int, 2>());
    } else {
        run(given.taps);
    }
}

template <class Pass>
constexpr PermuteLoops loops_of{lanes, {&permute_row<Pass, 1>, &permute_row<Pass, 2>, &permute_row<Pass, 4>}};

PermuteLoops permute_loops(ir::Arithmetic arithmetic, int size) {
    if (size > 4) {
        return {};
    }
    switch (arithmetic) {
        case ir::Arithmetic::copy:
            return size == 1
                       ? loops_of<ir::CopyPass<std::uint8_t>>
                       : (size == 2 ? loops_of<ir::CopyPass<std::uint16_t>> : loops_of<ir::CopyPass<std::uint32_t>>);
        case ir::Arithmetic::pillow_bytes:
            return loops_of<ir::PillowPass>;
        case ir::Arithmetic::opencv_bytes:
            return loops_of<ir::OpenCvHorizontal>;
        default:
            return loops_of<ir::RealPass<float>>;
    }
}
#else
PermuteLoops permute_loops(ir::Arithmetic /*arithmetic*/, int /*size*/) { return {}; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(PermuteLoops, permute_loops, (ir::Arithmetic arithmetic, int size), (arithmetic, size));
