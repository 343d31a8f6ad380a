#pragma once

// Runs a stage's prologue on the results of a window or a footprint.

#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

/// The stage's own loads for a pixel or a group, and the neighbourhood's results there.
template <class Stage, class Config, int N, Mode M>
struct NeighbourhoodGroup : Group<Stage, DirectLoads<N, M>> {
    struct Results {
        typename Config::Result at[N][Config::planes][2];

        __forceinline__ auto get(int i, int plane, int part) const { return at[i][plane][part]; }
    } neighbourhood;

    template <class Accumulators>
    __forceinline__ void visit(const typename Stage::Context& context, Position at, Accumulators& accumulators) {
        this->fetch(context.p, at);
        this->each([](auto& load, int) PIXFUSE_INLINE { load.settle(); });
        const auto values = Stage::template prologue<N>(context, *this);
        Stage::template stores<M>(context.p, values, at);
        accumulators.template add<false>(values, {s64(at.y) * context.p.width + at.x});
    }
};

/// Visits the last pixels of a row, which are fewer than a group.
template <class Stage, class Config, class Results, class Accumulators>
__forceinline__ void visit_row_end(const typename Stage::Context& context, Position at, Results results,
                                   Accumulators& accumulators) {
#pragma unroll 1
    for (; at.x < context.p.width; ++at.x) {
        NeighbourhoodGroup<Stage, Config, 1, Mode::samples> pixel;
        // The results shift by one pixel each time, because registers cannot be indexed.
        repeat<Stage::group * Config::planes * 2>([&](int index) PIXFUSE_INLINE {
            const int i = index / 2 / Config::planes;
            (i == 0 ? pixel.neighbourhood.at[0] : results.at[i - 1])[index / 2 % Config::planes][index % 2] =
                results.at[i][index / 2 % Config::planes][index % 2];
        });
        pixel.visit(context, at, accumulators);
    }
}

template <class Stage, class Config, class Results, class Accumulators>
__forceinline__ void visit_group(const typename Stage::Context& context, Position at, const Results& results,
                                 Accumulators& accumulators) {
    if (at.x + Stage::group <= context.p.width) {
        NeighbourhoodGroup<Stage, Config, Stage::group, Stage::mode> group;
        group.neighbourhood = results;
        group.visit(context, at, accumulators);
    } else if constexpr (Stage::group > 1) {
        visit_row_end<Stage, Config>(context, at, results, accumulators);
    }
}

}  // namespace pixfuse::gpu
