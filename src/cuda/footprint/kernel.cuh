#pragma once

// The kernel for a footprint stage. A thread takes a group of pixels, and reads that group again at each tap, mostly
// from the cache. `Config` is generated.

#include "cuda/device/neighbourhood_group.cuh"
#include "cuda/footprint/parameters.hpp"
#include "cuda/map_reduce/kernel.cuh"
#include "ir/shared/border.hpp"
#include "ir/shared/rank.hpp"

namespace pixfuse::gpu {

/// As `ir::Combine`.
enum class Combine { sum, min, max, median };

template <class Stage, class Input>
struct FootprintParameters {
    typename Stage::Parameters stage;
    typename Input::Parameters input;
    FootprintTaps taps;
};

template <class Stage, class Input, class Config>
struct FootprintGroup {
    using T = typename Config::Result;
    using Results = typename NeighbourhoodGroup<Stage, Config, Stage::group, Stage::mode>::Results;
    static constexpr int n = Stage::group;
    static constexpr int count = n * Config::planes;

    const FootprintParameters<Stage, Input>& p;
    const typename Input::Context& input;
    Position at;

    /// Calls `f(weight, samples)` for each tap, where `samples(i)` is plane `i / n` at pixel `i % n`.
    template <class F>
    __forceinline__ void each_tap(F f) const {
        const FootprintTap* taps = p.taps.count <= FootprintTaps::most_near ? p.taps.near : p.taps.far;
        const bool inside = s64(at.x) + p.taps.left >= 0 && s64(at.x) + n + p.taps.right <= p.input.width;
        const auto use = [&](FootprintTap tap, const Several<Lanes<T, n>, Config::planes>& planes) PIXFUSE_INLINE {
            f(from_bits<T>(tap.weight), [&](int i) PIXFUSE_INLINE { return planes.at[i / n][i % n]; });
        };
        const auto read = [&](u32 y, u32 x) PIXFUSE_INLINE {
            Group<Input, DirectLoads<n, Mode::shifted>> group;
            group.fetch(p.input, {at.item, y, x});
            return Config::planes_of(group.compute(input));
        };
        if (inside && s64(at.y) + p.taps.top >= 0 && s64(at.y) + p.taps.bottom < p.input.height) {
#pragma unroll(Config::unroll)
            for (int i = 0; i < p.taps.count; ++i) {
                use(taps[i], read(at.y + taps[i].dy, at.x + taps[i].dx));
            }
            return;
        }
#pragma unroll 1
        for (int i = 0; i < p.taps.count; ++i) {
            const s64 y = ir::source_index(Config::border, s64(at.y) + taps[i].dy, p.input.height);
            const s64 x = s64(at.x) + taps[i].dx;
            use(taps[i], y >= 0 && x >= 0 && x + n <= p.input.width ? read(y, x) : read_pixels(y, x));
        }
    }

    __forceinline__ auto read_pixels(s64 y, s64 x) const {
        T samples[Config::planes][n];
        repeat<n>([&](int i) PIXFUSE_INLINE {
            repeat<Config::planes>([&](int plane) PIXFUSE_INLINE { samples[plane][i] = from_bits<T>(p.taps.fill); });
            if (const s64 column = ir::source_index(Config::border, x + i, p.input.width); y >= 0 && column >= 0) {
                Group<Input, DirectLoads<1, Mode::samples>> pixel;
                pixel.fetch(p.input, {at.item, u32(y), u32(column)});
                const auto planes = Config::planes_of(pixel.compute(input));
                repeat<Config::planes>([&](int plane) PIXFUSE_INLINE { samples[plane][i] = planes.at[plane][0]; });
            }
        });
        Several<Lanes<T, n>, Config::planes> planes;
        repeat<Config::planes>([&](int plane) PIXFUSE_INLINE { planes.at[plane] = pack(samples[plane]); });
        return planes;
    }

    /// By the bisection of ir/shared/rank.hpp. The last round looks for a NaN instead.
    __forceinline__ void find_medians(T (&medians)[count]) const {
        using Key = Bits<T>;
        constexpr int bits = 8 * sizeof(T);
        const auto number_of = [](Key key) {
            return from_bits<T>(key ^ ir::key_flips<Key>(is_signed<T>, is_float<T>, key >> (bits - 1) != 0));
        };
        Key found[count] = {};
#pragma unroll 1
        for (int bit = bits - 1; bit >= (is_float<T> ? -1 : 0); --bit) {
            const Key step = bit < 0 ? 0 : Key(1) << bit;
            u32 reached[count] = {};
            T guesses[count];
            repeat<count>([&](int i) PIXFUSE_INLINE {
                guesses[i] = number_of(bit < 0 ? ir::lowest_float_key<Key> : found[i] | step);
            });
            each_tap([&](T, auto samples) PIXFUSE_INLINE {
                repeat<count>([&](int i) PIXFUSE_INLINE { reached[i] += samples(i) >= guesses[i]; });
            });
            repeat<count>([&](int i) PIXFUSE_INLINE {
                found[i] |= reached[i] > u32(p.taps.count) / 2 ? step : 0;
                if constexpr (is_float<T>) {
                    medians[i] = number_of(reached[i] < p.taps.count ? ~Key(0)
                                                                     : ir::larger(found[i], ir::lowest_float_key<Key>));
                } else {
                    medians[i] = number_of(found[i]);
                }
            });
        }
    }

    __forceinline__ Results results() const {
        constexpr Combine combine = Config::combine;
        T totals[count];
        if constexpr (combine == Combine::median) {
            find_medians(totals);
        } else {
            repeat<count>([&](int i) PIXFUSE_INLINE {
                totals[i] = combine == Combine::sum ? T(0) : ir::weakest<T, combine == Combine::max>();
            });
            each_tap([&](T weight, auto samples) PIXFUSE_INLINE {
                repeat<count>([&](int i) PIXFUSE_INLINE {
                    if constexpr (combine == Combine::sum) {
                        totals[i] = ::fma(weight, samples(i), totals[i]);
                    } else {
                        totals[i] = combine == Combine::min ? op::min<T>(totals[i], samples(i))
                                                            : op::max<T>(totals[i], samples(i));
                    }
                });
            });
        }
        Results all;
        repeat<count>([&](int i) PIXFUSE_INLINE { all.at[i % n][i / n][0] = totals[i]; });
        return all;
    }
};

template <class Stage, class Input, class Config>
__forceinline__ void footprint_kernel(const FootprintParameters<Stage, Input>& p) {
    const u32 item = blockIdx.x / p.stage.blocks;
    const Share share = share_of_blocks(item, 0, p.stage.height, blockIdx.x - item * p.stage.blocks, p.stage.blocks);
    wait_for_earlier_work();
    Input::fill_tables(p.input);
    Stage::fill_tables(p.stage);
    const typename Input::Context input(p.input, item);
    const typename Stage::Context context(p.stage, item);
    typename Stage::Accumulators accumulators;
    const u32 groups = p.stage.groups;
    u32 y = 0;
#pragma unroll 1
    for (u32 group = share.thread; groups != 0 && (y += group / groups) < p.stage.height; group += share.threads) {
        group %= groups;
        const Position at{item, y, group * Stage::group};
        visit_group<Stage, Config>(context, at, FootprintGroup<Stage, Input, Config>{p, input, at}.results(),
                                   accumulators);
    }
    finish_item<Stage>(context, share, item, accumulators.totals());
}

}  // namespace pixfuse::gpu
