#define HWY_TARGET_INCLUDE "cpu/simd/reduce_channels.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
/// One accumulator of each channel, which goes at the `total_offset` of `Kind`.
template <class Accumulator, Reduction Kind>
struct ChannelAccumulators {
    HWY_INLINE ChannelAccumulators() {}  // NOLINT(modernize-use-equals-default): as in accumulators-inl.hpp.

    template <class V, class Selection>
    HWY_INLINE void add(int channel, V v, Selection choose) {
        of[channel].add(0, choose(v, splat(hn::DFromV<V>(), Accumulator::neutral)));
    }

    HWY_INLINE void write(int channel, std::byte* out) const {
        new (out + std::ptrdiff_t{channel} * channel_total_bytes + total_offset(Kind)) auto(of[channel].total());
    }

    Accumulator of[4];
};

/// The three channels of a vector of pixels, each in an order of its own. The samples of one channel lie at different
/// places in the three vectors that hold them, so two blends gather them.
template <class T>
HWY_INLINE void load_unordered(const T* pixels, hn::Vec<Tag<T>>* channels) {
    const Tag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    static constexpr auto channel_of = [] {
        std::array<T, 2 * lanes> table{};
        for (std::size_t i = 0; i < table.size(); ++i) {
            table[i] = static_cast<T>(i % 3);
        }
        return table;
    }();
    const hn::Vec<Tag<T>> v[] = {hn::LoadU(d, pixels), hn::LoadU(d, pixels + lanes), hn::LoadU(d, pixels + 2 * lanes)};
    HWY_UNROLL(3)
    for (int channel = 0; channel < 3; ++channel) {
        const auto in = [&](int k)
                            PIXFUSE_LAMBDA { return hn::Eq(hn::LoadU(d, &channel_of[k * lanes]), splat(d, channel)); };
        channels[channel] = hn::IfThenElse(in(0), v[0], hn::IfThenElse(in(1), v[1], v[2]));
    }
}

template <class T, int Channels, bool Masked, class... All>
HWY_INLINE void add_pixels(const T* pixels, const std::uint8_t* mask, std::size_t count, const std::byte* ahead,
                           std::byte* out, All... all) {
    const Tag<T> d;
    using V = hn::Vec<Tag<T>>;
    const std::size_t lanes = hn::Lanes(d);
    const auto add = [&](std::size_t i, bool in_order, auto choose) PIXFUSE_LAMBDA {
        V v[4];
        if (Channels == 3 && !in_order) {
            load_unordered(pixels + 3 * i, v);
        } else if constexpr (Channels == 3) {
            hn::LoadInterleaved3(d, pixels + 3 * i, v[0], v[1], v[2]);
        } else {
            hn::LoadInterleaved4(d, pixels + 4 * i, v[0], v[1], v[2], v[3]);
        }
        HWY_UNROLL(4)
        for (int channel = 0; channel < Channels; ++channel) {
            if constexpr (Masked) {
                const auto both = [&](V own, V neutral) PIXFUSE_LAMBDA {
                    return choose(hn::IfThenElse(selected(d, mask + i), own, neutral), neutral);
                };
                (all.add(channel, v[channel], both), ...);
            } else {
                (all.add(channel, v[channel], choose), ...);
            }
        }
    };
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        prefetch(ahead, Channels * i * sizeof(T), Channels * lanes * sizeof(T));
        add(i, Masked, [](V own, V /*neutral*/) PIXFUSE_LAMBDA { return own; });
    }
    if (i < count) {
        // A tile that is shorter than a vector is never read in place, so it has room for one.
        const auto fresh = i == 0 ? hn::FirstN(d, count) : fresh_lanes(d, i, count);
        add(i == 0 ? 0 : count - lanes, true,
            [&](V own, V neutral) PIXFUSE_LAMBDA { return hn::IfThenElse(fresh, own, neutral); });
    }
    HWY_UNROLL(4)
    for (int channel = 0; channel < Channels; ++channel) {
        (all.write(channel, out), ...);
    }
}

template <class T, int Channels, bool Masked, class... All>
HWY_FLATTEN void reduce(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    add_pixels<T, Channels, Masked>(reinterpret_cast<const T*>(registers[step.operands[0]]),
                                    reinterpret_cast<const std::uint8_t*>(registers[step.operands[1]]), count, ahead,
                                    registers[step.result], All()...);
}

template <class T, int Channels, bool Masked>
Loop typed_loop(Reduction reduction, bool pair) {
    if (share_loop(reduction, Reduction::min)) {
        return &reduce<T, Channels, Masked, ChannelAccumulators<ExtremeAccumulator<T, false>, Reduction::min>,
                       ChannelAccumulators<ExtremeAccumulator<T, true>, Reduction::max>>;
    }
    using Sums = ChannelAccumulators<SumAccumulator<T>, Reduction::sum>;
    return reduction == Reduction::sum && !pair
               ? &reduce<T, Channels, Masked, Sums>
               : &reduce<T, Channels, Masked, Sums, ChannelAccumulators<SquaresAccumulator<T>, Reduction::sqr_sum>>;
}

template <class T>
Loop loop_for(Reduction reduction, bool pair, bool masked, int channels) {
    if (channels == 3) {
        return (masked ? typed_loop<T, 3, true> : typed_loop<T, 3, false>)(reduction, pair);
    }
    return (masked ? typed_loop<T, 4, true> : typed_loop<T, 4, false>)(reduction, pair);
}

Loop channels_loop(Reduction reduction, bool pair, Reduced samples, int channels) {
    if (reduction > Reduction::max || channels < 3 || channels > 4 ||
        (samples.dtype != DType::u8 && samples.dtype != DType::u16)) {
        return nullptr;
    }
    return (samples.dtype == DType::u8 ? loop_for<std::uint8_t> : loop_for<std::uint16_t>)(reduction, pair,
                                                                                           samples.masked, channels);
}
#else
Loop channels_loop(Reduction /*reduction*/, bool /*pair*/, Reduced /*samples*/, int /*channels*/) { return nullptr; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, channels_loop, (Reduction reduction, bool pair, Reduced samples, int channels),
                 (reduction, pair, samples, channels));
