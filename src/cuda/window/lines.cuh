#pragma once

// The methods of ir/window.hpp along one line, which is a column of samples or a row of the columns' results. A thread
// takes a run of N neighbouring windows, so that it reads each cell once for all of them. `get(j)` is cell j of several
// planes, counted from the start of the first window. `Side` is the window's length if that is compiled in, or else 0.

#include "cuda/device/base.cuh"
#include "cuda/window/parameters.hpp"

namespace pixfuse::gpu {

/// `tap_at(t)` multiplies cell t of each window.
template <int Side, int N, int P, class T, class Tap, class Get>
__forceinline__ void correlate(int side, Tap tap_at, Get get, Several<T, P> (&out)[N]) {
    Several<T, P> cells[N];
    repeat<N>([&](int i) PIXFUSE_INLINE { out[i] = {}; });
    repeat<N - 1>([&](int i) PIXFUSE_INLINE { cells[i + 1] = get(i); });
#pragma unroll(Side != 0 ? Side : N)
    for (int t = 0; t < side; ++t) {
        repeat<N - 1>([&](int i) PIXFUSE_INLINE { cells[i] = cells[i + 1]; });
        cells[N - 1] = get(t + N - 1);
        const T tap = tap_at(t);
        repeat<N * P>([&](int i) PIXFUSE_INLINE {
            out[i / P].at[i % P] = ::fma(tap, cells[i / P].at[i % P], out[i / P].at[i % P]);
        });
    }
}

template <int Side, bool Differences, int N, int P, class T, class Get>
__forceinline__ void weigh(int side, const T* taps, Get get, Several<T, P> (&out)[N]) {
    const int reach = side / 2;
    if constexpr (Differences) {
        Several<T, P> before = get(0);
        const auto difference = [&](int j) PIXFUSE_INLINE {
            const Several<T, P> next = get(j + 1);
            Several<T, P> step;
            repeat<P>([&](int plane) PIXFUSE_INLINE { step.at[plane] = next.at[plane] - before.at[plane]; });
            before = next;
            return step;
        };
        const auto tap_at = [&](int t) PIXFUSE_INLINE { return t < reach ? -taps[reach - t] : taps[t + 1 - reach]; };
        correlate<Side>(side - 1, tap_at, difference, out);
        repeat<N>([&](int i) PIXFUSE_INLINE {
            const Several<T, P> centre = get(i + reach);
            repeat<P>([&](int plane) PIXFUSE_INLINE { out[i].at[plane] += centre.at[plane]; });
        });
    } else {
        correlate<Side>(side, [&](int t) PIXFUSE_INLINE { return taps[::abs(t - reach)]; }, get, out);
    }
}

template <class T, bool Deviation>
struct ExactSums {
    using Sum = If<sizeof(T) == 1, u32, u64>;
    using Signed = If<sizeof(T) == 1, s32, s64>;

    /// The sum of the samples, and that of their squares. Both wrap.
    Sum sums[1 + Deviation];

    template <int Sign = 1>
    __forceinline__ void add(T sample, int) {
        sums[0] += Sign * sample;
        if constexpr (Deviation) {
            sums[1] += Signed(Sign * sample) * sample;
        }
    }

    __forceinline__ void remove(T sample) { add<-1>(sample, 1); }

    __forceinline__ void add(const ExactSums& other, int = 0) {
        repeat<1 + Deviation>([&](int i) PIXFUSE_INLINE { sums[i] += other.sums[i]; });
    }

    __forceinline__ void join(const ExactSums& other) { add(other); }
    __forceinline__ ExactSums emptied() const { return {}; }

    __forceinline__ void finish(const WindowGeometry& window, f32 (&results)[2]) const {
        const s32 pivot = __float2int_rn(f32(Signed(sums[0])) * window.short_inverse);
        const s32 excess = u32(sums[0]) - u32(pivot) * window.area;
        const f32 rest = excess;
        results[0] = ::fma(rest, window.short_inverse, f32(pivot));
        if constexpr (Deviation) {
            const f32 about = Signed(sums[1] - Sum(pivot) * (sums[0] + excess));
            results[1] = ::sqrt(::fma(about, f32(window.area), -(rest * rest))) * window.short_inverse;
        }
    }
};

template <class T, bool Deviation>
struct PivotedSums {
    f64 sum;

    static __forceinline__ PivotedSums of(T sample) { return {sample}; }
    __forceinline__ void add(T sample, int) { sum += sample; }
    __forceinline__ void add(const PivotedSums& other, int) { sum += other.sum; }
    __forceinline__ void join(const PivotedSums& other) { sum += other.sum; }
    __forceinline__ PivotedSums emptied() const { return {}; }
    __forceinline__ void finish(const WindowGeometry& window, T (&results)[2]) const {
        results[0] = sum * window.inverse;
    }
};

template <class T>
struct PivotedSums<T, true> {
    f64 pivot, sum, squares;

    static __forceinline__ PivotedSums of(T sample) {
        const bool finite = sample - sample == 0;
        const f64 rest = finite ? 0 : sample;
        return {finite ? sample : 0, rest, rest};
    }

    __forceinline__ void add(T sample, int) {
        const f64 distance = sample - pivot;
        sum += distance;
        squares = ::fma(distance, distance, squares);
    }

    /// `other` holds `area` samples.
    __forceinline__ void add(const PivotedSums& other, int area) {
        const f64 shift = other.pivot - pivot;
        const f64 moved = ::fma(f64(area), shift, other.sum);
        sum += moved;
        squares += ::fma(shift, other.sum + moved, other.squares);
    }

    /// `other` has the same pivot.
    __forceinline__ void join(const PivotedSums& other) {
        sum += other.sum;
        squares += other.squares;
    }

    __forceinline__ PivotedSums emptied() const { return {pivot, 0, 0}; }

    __forceinline__ void finish(const WindowGeometry& window, T (&results)[2]) const {
        const f64 mean = sum * window.inverse;
        const f64 variance = ::fma(-sum, mean, squares) * window.inverse;
        results[0] = pivot + mean;
        results[1] = ::sqrt(variance < 0 ? 0 : variance);
    }
};

template <class Sums, class Cell, int P>
__forceinline__ void add_cell(Several<Sums, P>& sums, const Several<Cell, P> cell, int area = 1) {
    repeat<P>([&](int plane) PIXFUSE_INLINE { sums.at[plane].add(cell.at[plane], area); });
}

/// Adds cells `from` up to `to`, of `area` samples each.
template <int Unroll, class Sums, int P, class Get>
__forceinline__ void add_cells(Several<Sums, P>& sums, int from, int to, int area, Get get) {
#pragma unroll(Unroll)
    for (int j = from; j < to; ++j) {
        add_cell(sums, get(j), area);
    }
}

/// `out[N - 1]` starts as the sum of the cells that all N windows share, from N - 1 up to `side`. This adds each
/// window's own cells at both ends.
template <int N, class Sums, int P, class Get>
__forceinline__ void add_ends(int side, int area, Get get, Several<Sums, P>* out) {
    repeat<N - 1>([&](int i) PIXFUSE_INLINE {
        out[N - 2 - i] = out[N - 1 - i];
        add_cell(out[N - 2 - i], get(N - 2 - i), area);
    });
    Several<Sums, P> tail;
    repeat<P>([&](int plane) PIXFUSE_INLINE { tail.at[plane] = out[0].at[plane].emptied(); });
    repeat<N - 1>([&](int i) PIXFUSE_INLINE {
        add_cell(tail, get(side + i), area);
        repeat<P>([&](int plane) PIXFUSE_INLINE { out[i + 1].at[plane].join(tail.at[plane]); });
    });
}

/// Box sums for a side that is compiled in. `start(j)` is cell j as sums. Windows that share no cell form separate
/// runs.
template <int Side, int N, class Sums, int P, class Get, class Start>
__forceinline__ void sum_short_windows(int area, Get get, Start start, Several<Sums, P> (&out)[N]) {
    constexpr int sharing = Side >= 8 ? 8 : Side >= 4 ? 4 : Side >= 2 ? 2 : 1;
    constexpr int run = sharing < N ? sharing : N;
    repeat<N / run>([&](int index) PIXFUSE_INLINE {
        const int first = index * run;
        const auto own = [&](int j) PIXFUSE_INLINE { return get(first + j); };
        out[first + run - 1] = start(first + run - 1);
        add_cells<Side>(out[first + run - 1], run, Side, area, own);
        add_ends<run>(Side, area, own, out + first);
    });
}

}  // namespace pixfuse::gpu
