// The passes of ir/shared/resize_passes.hpp on blocks of samples. The compiler vectorises them for each target.

#define HWY_TARGET_INCLUDE "cpu/resize/blend.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/resize/loops.hpp"
#include "cpu/simd/common-inl.hpp"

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

HWY_INLINE void gather_words(const PairBlend& blend) {
    const std::byte* row = blend.row;
    const std::int64_t ahead = blend.ahead;
    const int* offsets = blend.offsets.data();
    std::uint64_t* words = blend.words;
    constexpr std::int64_t size = sizeof *words;
    // The last words would run past the row, so they are shifted out of the one that ends it.
    const std::int64_t last = blend.bytes - size;
    std::int64_t count = std::ssize(blend.offsets);
    for (; count > 0 && offsets[count - 1] > last; --count) {
        std::uint64_t word = 0;
        std::memcpy(&word, row + last, size);
        words[count - 1] = word >> 8 * (offsets[count - 1] - last);
    }
    const hn::Full64<std::uint8_t> one;
    const hn::Full128<std::uint8_t> two;
    std::int64_t i = 0;
    HWY_UNROLL(4)
    for (; i + 2 <= count; i += 2) {
        const auto* first = reinterpret_cast<const std::uint8_t*>(row + offsets[i]);
        const auto* second = reinterpret_cast<const std::uint8_t*>(row + offsets[i + 1]);
        prefetch(first, ahead);
        hn::StoreU(hn::Combine(two, hn::LoadU(one, second), hn::LoadU(one, first)), two,
                   reinterpret_cast<std::uint8_t*>(words + i));
    }
    if (i < count) {
        std::memcpy(words + i, row + offsets[i], size);
    }
}

/// `ir::OpenCvAcross`.
HWY_FLATTEN void blend_pairs(const PairBlend& blend) {
    gather_words(blend);
    const Tag<std::uint8_t> bytes;
    const Tag<std::uint16_t> halves;
    const Tag<std::int16_t> taps;
    const Tag<std::int32_t> d;
    const hn::Rebind<std::uint16_t, decltype(d)> results;
    constexpr std::int64_t lanes = hn::MaxLanes(Tag<std::int32_t>());
    const std::int64_t planes = std::ssize(blend.channels);
    // Each half of a word gets two planes: their left taps, and then their right ones.
    std::uint64_t places = 0;
    for (std::int64_t plane = 0; plane < planes; ++plane) {
        const std::uint64_t left = blend.channels[plane];
        places |= (left | (left + blend.pixel_bytes) << 16) << (plane / 2 * 32 + plane % 2 * 8);
    }
    const Tag<std::uint64_t> wide;
    const auto order = hn::BitCast(bytes, hn::OddEven(splat(wide, places + 0x0808080808080808), splat(wide, places)));
    const auto* words = reinterpret_cast<const std::uint8_t*>(blend.words);
    const std::int16_t* all_weights = blend.weights;
    const std::int64_t pitch = blend.plane_pitch;
    std::byte* out = blend.out;
    for (std::int64_t i = 0, count = std::ssize(blend.offsets); i < count; i += lanes) {
        const auto low = hn::BitCast(d, hn::TableLookupBytes(hn::LoadU(bytes, words + 8 * i), order));
        const auto high = hn::BitCast(d, hn::TableLookupBytes(hn::LoadU(bytes, words + 8 * i + 4 * lanes), order));
        const auto weights = hn::LoadU(taps, all_weights + 2 * i);
        HWY_UNROLL(4)
        for (int plane = 0; plane < 4; ++plane) {
            if (plane < planes) {
                const auto both =
                    hn::BitCast(halves, plane < 2 ? hn::ConcatEven(d, high, low) : hn::ConcatOdd(d, high, low));
                const auto pairs = plane % 2 == 0 ? hn::And(both, splat(halves, 255)) : hn::ShiftRight<8>(both);
                auto rest = hn::Zero(d);
                const auto part =
                    hn::ReorderWidenMulAccumulate(d, hn::BitCast(taps, pairs), weights, hn::Zero(d), rest);
                hn::StoreU(hn::DemoteTo(results, hn::ShiftRight<4>(hn::RearrangeToOddPlusEven(part, rest))), results,
                           reinterpret_cast<std::uint16_t*>(out + plane * pitch) + i);
            }
        }
    }
}
#else
constexpr std::nullptr_t blend_pairs = nullptr;
#endif

/// Spreads the prefetches of some rows over the turns of a loop.
class Fetcher {
public:
    Fetcher(const Upcoming& rows, std::int64_t turns)
        : left_(rows), share_(rows.rows == 0 ? 0 : divide_up(rows.rows * divide_up(rows.bytes, line), turns)) {}

    HWY_INLINE void turn() {
        for (std::int64_t i = 0; i < share_ && left_.rows > 0; ++i) {
            prefetch_lines<2>(left_.first + at_);
            at_ += line;
            if (at_ >= left_.bytes) {
                at_ = 0;
                left_.first += left_.pitch;
                --left_.rows;
            }
        }
    }

private:
    static constexpr std::int64_t line = 64;
    Upcoming left_;
    std::int64_t share_;
    std::int64_t at_ = 0;
};

template <class Passes, bool Vertical>
struct Loops {
    static auto pass_of(const ir::AreaRounding& rounding) {
        if constexpr (Vertical) {
            return Passes::vertical(rounding);
        } else {
            return Passes::horizontal(rounding);
        }
    }

    using Pass = std::conditional_t<Vertical, typename Passes::Vertical, typename Passes::Horizontal>;
    using Weight = typename Pass::Weight;
    using Out = typename Pass::Out;

    static void weigh(std::span<const double> exact, const ir::AreaRounding& rounding, std::byte* weights) {
        const Pass pass = pass_of(rounding);
        for (std::size_t i = 0; i < exact.size(); ++i) {
            reinterpret_cast<Weight*>(weights)[i] = pass.weight(exact[i]);
        }
    }

    static HWY_FLATTEN void blend(const Blend& given) {
        const auto [runs, weights, lines, line_pitch, out, out_pitch, length, rounding, upcoming] = given;
        Fetcher fetcher(upcoming, std::ssize(runs));
        const Pass pass = pass_of(rounding);
        const std::int64_t last = std::max<std::int64_t>(length - blend_lanes, 0);
        std::byte* next = out;
        for (const Run run : runs) {
            fetcher.turn();
            for (std::int64_t start = 0; start < length; start += blend_lanes) {
                const std::int64_t i = std::min(start, last);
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
ResizeLoops loops_of(void (*pairs)(const PairBlend&) = nullptr) {
    return {Loops<Passes, false>::get(), Loops<Passes, true>::get(), pairs};
}

template <class Pass>
ResizeLoops twice() {
    return {Loops<ir::Passes<Pass>, false>::get(), Loops<ir::Passes<Pass>, false>::get()};
}

ResizeLoops resize_loops(ir::Arithmetic arithmetic, int size) {
    switch (arithmetic) {
        case ir::Arithmetic::copy:
            return visit_size(size, []<class T>(T) { return twice<ir::CopyPass<T>>(); });
        case ir::Arithmetic::real:
            return size == sizeof(float) ? twice<ir::RealPass<float>>() : twice<ir::RealPass<double>>();
        case ir::Arithmetic::pillow_bytes:
            return twice<ir::PillowPass>();
        case ir::Arithmetic::opencv_bytes:
            return loops_of<ir::Passes<ir::OpenCvHorizontal, ir::OpenCvVertical>>(blend_pairs);
        case ir::Arithmetic::area_bytes:
            break;
    }
    return loops_of<ir::AreaPasses>();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(ResizeLoops, resize_loops, (ir::Arithmetic arithmetic, int size), (arithmetic, size));
