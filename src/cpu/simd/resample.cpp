// The passes of ir/resample_passes.hpp on blocks of samples. The compiler vectorises them for each target.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/resample.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/common-inl.hpp"
#include "cpu/simd/resample.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class Pass>
HWY_INLINE void blend_block(const Pass& pass, const std::byte* line, std::int64_t pitch,
                            const typename Pass::Weight* weights, int count, typename Pass::Out* HWY_RESTRICT out) {
    typename Pass::Sum sums[blend_lanes];
    const auto* samples = reinterpret_cast<const typename Pass::In*>(line);
    for (int i = 0; i < blend_lanes; ++i) {
        sums[i] = pass.add(pass.start(), weights[0], samples[i]);
    }
    for (int k = 1; k < count; ++k) {
        samples = reinterpret_cast<const typename Pass::In*>(line + k * pitch);
        const auto weight = weights[k];
        for (int i = 0; i < blend_lanes; ++i) {
            sums[i] = pass.add(sums[i], weight, samples[i]);
        }
    }
    for (int i = 0; i < blend_lanes; ++i) {
        out[i] = pass.finish(sums[i]);
    }
}

#if PIXFUSE_SIMD
/// The compiler would widen and narrow the bytes in two steps each.
HWY_INLINE void blend_block(const ir::PillowPass& /*pass*/, const std::byte* line, std::int64_t pitch,
                            const int* weights, int count, std::uint8_t* out) {
    const Tag<std::int32_t> d;
    const hn::Rebind<std::uint8_t, decltype(d)> bytes;
    constexpr int lanes = hn::MaxLanes(Tag<std::int32_t>());
    for (int i = 0; i < blend_lanes; i += 4 * lanes) {
        const auto start = splat(d, ir::PillowPass::start());
        hn::Vec<decltype(d)> sums[] = {start, start, start, start};
        for (int k = 0; k < count; ++k) {
            const auto* samples = reinterpret_cast<const std::uint8_t*>(line + k * pitch) + i;
            for (int v = 0; v < 4; ++v) {
                sums[v] = hn::Add(sums[v], hn::Mul(splat(d, weights[k]), load_as(d, samples + v * lanes)));
            }
        }
        for (int v = 0; v < 4; ++v) {
            hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<ir::PillowPass::bits>(sums[v])), bytes, out + i + v * lanes);
        }
    }
}
#endif

template <class Passes, bool Down>
struct Loops {
    static auto pass_of(const ir::AreaRounding& rounding) {
        if constexpr (Down) {
            return Passes::down(rounding);
        } else {
            return Passes::across(rounding);
        }
    }

    using Pass = std::conditional_t<Down, typename Passes::Down, typename Passes::Across>;
    using Weight = typename Pass::Weight;
    using Out = typename Pass::Out;

    static void weigh(std::span<const double> exact, const ir::AreaRounding& rounding, std::byte* weights) {
        const Pass pass = pass_of(rounding);
        for (std::size_t i = 0; i < exact.size(); ++i) {
            reinterpret_cast<Weight*>(weights)[i] = pass.weight(exact[i]);
        }
    }

    static HWY_FLATTEN void blend(const Blend& given) {
        const auto [runs, weights, lines, line_pitch, out, out_pitch, length, rounding] = given;
        const Pass pass = pass_of(rounding);
        std::byte* next = out;
        for (const Run run : runs) {
            for (std::int64_t i = 0; i < length; i += blend_lanes) {
                blend_block(pass, lines + run.first * line_pitch + i * sizeof(typename Pass::In), line_pitch,
                            reinterpret_cast<const Weight*>(weights) + run.weights, run.count,
                            reinterpret_cast<Out*>(next) + i);
            }
            next += out_pitch;
        }
    }

    static PassLoops get() { return {weigh, blend, sizeof(typename Pass::In), sizeof(Out)}; }
};

template <class Passes>
ResampleLoops loops_of() {
    return {Loops<Passes, false>::get(), Loops<Passes, true>::get()};
}

template <class Pass>
ResampleLoops twice() {
    return {Loops<ir::Passes<Pass>, false>::get(), Loops<ir::Passes<Pass>, false>::get()};
}

ResampleLoops choose_resample(ir::Arithmetic arithmetic, int size) {
    switch (arithmetic) {
        case ir::Arithmetic::copy:
            return visit_size(size, []<class T>(T) { return twice<ir::CopyPass<T>>(); });
        case ir::Arithmetic::real:
            return size == sizeof(float) ? twice<ir::RealPass<float>>() : twice<ir::RealPass<double>>();
        case ir::Arithmetic::pillow_bytes:
            return twice<ir::PillowPass>();
        case ir::Arithmetic::opencv_bytes:
            return loops_of<ir::Passes<ir::OpenCvAcross, ir::OpenCvDown>>();
        case ir::Arithmetic::area_bytes:
            break;
    }
    return loops_of<ir::AreaPasses>();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_resample);

ResampleLoops resample_loops(ir::Arithmetic arithmetic, int size) {
    return HWY_DYNAMIC_DISPATCH(choose_resample)(arithmetic, size);
}

}  // namespace pixfuse::cpu
#endif
