#pragma once

// The traversal for stages with a stencil. A thread streams a band of rows of one group through the phases, and keeps
// every line buffer in registers. The groups of all bands are numbered in row order and dealt out to warps, so no lane
// is idle however narrow the image. The loads of `Stage::rows_ahead` rows are in flight.

#include "cuda/device/traversal.cuh"
#include "cuda/stencil/line_buffer.cuh"

namespace pixfuse::gpu {

/// Stores every other pixel of a group, in every other row, as `X` and `Y` say.
template <class A, bool X, bool Y, Mode M, int N, class T, int Staged>
__forceinline__ void store_halved(const Plane& plane, Position at, const Lanes<T, N> (&channels)[A::channels]) {
    constexpr int n = X && N > 1 ? N / 2 : N;
    // Only a group that is aligned to the end of its row can start at an odd column.
    const bool odd = X && M != Mode::aligned && at.x % 2 != 0;
    if ((Y && at.y % 2 != 0) || (N == 1 && odd)) {
        return;
    }
    Lanes<T, n> halves[A::channels];
    repeat<A::channels>([&](int channel) PIXFUSE_INLINE {
        const auto from = [&](int first) PIXFUSE_INLINE {
            return Lanes<T, n>::from([&](int i) PIXFUSE_INLINE { return channels[channel].piece(N / n * i + first); });
        };
        halves[channel] = odd ? from(N / n - 1) : from(0);
    });
    store<A, M, n, T, Staged>(plane, {at.item, Y ? at.y / 2 : at.y, X ? (at.x + 1) / 2 : at.x}, halves);
}

/// What a phase or the prologue reads.
template <class Stage>
struct StencilInputs : Group<Stage, DirectLoads<Stage::group, Stage::mode>> {
    const typename Stage::Buffers* buffers;

    __forceinline__ StencilInputs& settled(const typename Stage::Buffers& all) {
        this->each([](auto& load, int) PIXFUSE_INLINE { load.settle(); });
        buffers = &all;
        return *this;
    }
};

struct StencilTraversal : WholeImages {
    /// What a thread takes of each row of a band.
    struct Column {
        u32 band;
        int x;
        /// Whether it has results, and how many of its first another thread has too.
        bool gives;
        u32 skipped;
    };

    template <class Stage>
    static __forceinline__ Column column_of(const Geometry& p, u32 task) {
        constexpr int n = Stage::group;
        constexpr int halo = Stage::halo_lanes;
        const int width = p.width;
        if constexpr (n == 1) {
            return {task, ::min(int(threadIdx.x), width - 1), threadIdx.x < width, 0};
        } else {
            const int lane = threadIdx.x % 32;
            const int wanted = task * (32 - 2 * halo) + lane - halo;
            const u32 index = ::min(u32(::max(wanted, 0)), p.groups * p.bands - 1);
            const int group = int(index % p.groups) - (Stage::wraps ? halo : 0);
            const int whole = width / n;
            const bool ragged = Stage::mode != Mode::aligned && width % n != 0;
            const bool at_end = ragged && group >= whole;
            // From the end of the row, so that it cannot overflow.
            const int rest = at_end ? (2 * halo + 1 + whole - group) * n : (whole - group) * n + width % n;
            const bool gives = lane >= halo && lane < 32 - halo && index == wanted && group >= 0 && rest > 0 &&
                               (!ragged || (at_end ? group - whole >= halo : group < whole - halo));
            return {index / p.groups,
                    group < 0   ? width + group * n
                    : rest <= 0 ? -rest
                                : width - rest,
                    gives, at_end && group - whole == halo ? u32(n - width % n) : 0};
        }
    }

    template <class Stage, class Visit>
    static __forceinline__ void run(const typename Stage::Context& context, Share share, Visit visit) {
        constexpr bool narrow = Stage::group == 1;
        constexpr int giving = 32 - 2 * Stage::halo_lanes;
        const auto& p = context.p;
        const u32 tasks = narrow ? p.bands : (p.groups * p.bands + giving - 1) / giving;
        // Taken from one lane, the compiler knows that the whole warp has the same.
        const u32 first = narrow ? share.block : __shfl_sync(whole_warp, share.thread / 32, 0);
#pragma unroll 1
        for (u32 task = first; task < tasks; task += narrow ? p.blocks : share.threads / 32) {
            run_band<Stage>(context, share.item, column_of<Stage>(p, task), visit);
        }
    }

    /// Step 0 is that of the prologue's first row. A phase that leads by L rows needs the 2 L steps before it too.
    template <class Stage, class Visit>
    static __forceinline__ void run_band(const typename Stage::Context& context, u32 item, Column column,
                                         Visit& visit) {
        constexpr int ahead = Stage::rows_ahead;
        constexpr int phases = Stage::phase_count;
        const auto& p = context.p;
        const int top = column.band * p.band_rows;
        const int rows = p.band_rows;
        const StencilPlace place{column.x, int(p.width), int(p.height)};
        // CUDA 13.0's assembler may take a value that starts undefined to be the same in all lanes, for good.
        StencilInputs<Stage> inputs[ahead][phases + 1] = {};
        typename Stage::Buffers buffers = {};
        const auto fetch = [&](int slot, int step) PIXFUSE_INLINE {
            repeat<phases + 1>([&](int phase) PIXFUSE_INLINE {
                const int y = top + step + Stage::lead(phase);
                const u32 row = Stage::wraps ? ir::source_index(ir::Border::wrap, y, p.height)
                                             : ::min(::max(y, 0), place.height - 1);
                if (step >= -2 * Stage::lead(phase) && step < rows) {
                    inputs[slot][phase].fetch(p, {item, row, u32(column.x)});
                }
            });
        };
        constexpr int start = -2 * Stage::lead(0);
        repeat<ahead>([&](int slot) PIXFUSE_INLINE { fetch(slot, start + slot); });
#pragma unroll 1
        for (int first = start; first < rows; first += ahead) {
            repeat<ahead>([&](int slot) PIXFUSE_INLINE {
                const int step = first + slot;
                const int y = top + step;
                Stage::run_phases(context, inputs[slot], buffers, place, step, y);
                if (step >= 0 && step < rows && column.gives && y < place.height) {
                    visit(Stage::template prologue<Stage::group>(context, inputs[slot][phases].settled(buffers)),
                          Position{item, u32(y), u32(column.x)}, Arrival<Stage::mode, false>{column.skipped});
                }
                fetch(slot, step + ahead);
            });
        }
    }
};

}  // namespace pixfuse::gpu
