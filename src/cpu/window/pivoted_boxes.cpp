// The loops of boxes of floats.

#define HWY_TARGET_INCLUDE "cpu/window/pivoted_boxes.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/prefix_sums-inl.hpp"
#include "cpu/window/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class Sample>
void choose_pivots(const void* row, std::size_t count, double* pivots) {
    const Tag<double> d;
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        const auto sample = load_as(d, static_cast<const Sample*>(row) + x);
        put(hn::IfThenElseZero(hn::IsFinite(sample), sample), pivots, x);
    }
}

template <class Sample, bool Deviation, bool Joins>
void add_and_join(const void* row, const double* pivots, std::size_t count, Sums from, Sums to, Sums other, Sums both) {
    const Tag<double> d;
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        const auto write = [&](auto sum, std::byte* Sums::* line) PIXFUSE_LAMBDA {
            put(sum, to.*line, x);
            if constexpr (Joins) {
                put(hn::Add(sum, get(d, other.*line, x)), both.*line, x);
            }
        };
        auto distance = load_as(d, static_cast<const Sample*>(row) + x);
        if constexpr (Deviation) {
            distance = hn::Sub(distance, hn::LoadU(d, pivots + x));
            write(hn::MulAdd(distance, distance, get(d, from.squares, x)), &Sums::squares);
        }
        write(hn::Add(get(d, from.values, x), distance), &Sums::values);
    }
}

/// One vector of sums, about `pivot`.
template <bool Deviation>
struct Gathered {
    using V = hn::Vec<Tag<double>>;
    static constexpr Tag<double> d{};

    HWY_INLINE Gathered(Sums first, const double* pivots, std::size_t x)
        : values(get(d, first.values, x)),
          squares(Deviation ? get(d, first.squares, x) : values),
          pivot(hn::LoadU(d, pivots + x)) {}

    HWY_INLINE Gathered(const Span& span, const double* pivots, std::size_t x, V about)
        : Gathered(span.sums, pivots, x) {
        if constexpr (Deviation) {
            const auto shift = hn::Sub(pivot, about);
            const auto moved = hn::MulAdd(hn::Set(d, span.area), shift, values);
            squares = hn::MulAdd(shift, hn::Add(values, moved), squares);
            values = moved;
        }
        pivot = about;
    }

    HWY_INLINE void add(const Span& span, const double* pivots, std::size_t x) {
        const Gathered other(span, pivots, x, pivot);
        values = hn::Add(values, other.values);
        squares = hn::Add(squares, other.squares);
    }

    HWY_INLINE void write(Sums to, std::size_t x) const {
        put(values, to.values, x);
        if constexpr (Deviation) {
            put(squares, to.squares, x);
        }
    }

    V values, squares, pivot;
};

template <bool Deviation>
HWY_FLATTEN void sum_blocks(const Span& given, const double* pivots, int side, std::size_t count, const Blocks& out) {
    const Tag<double> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    const Span columns = given;
    const Blocks blocks = out;
    const auto last_of_head = hn::IndicesFromVec(d, splat(Tag<std::int64_t>(), (side + lanes - 1) % lanes));
    for (std::size_t block = 0; block * lanes < count; ++block) {
        const auto write = [&](hn::Vec<Tag<double>> v, std::byte* whole, std::byte* heads) PIXFUSE_LAMBDA {
            const auto sums = running_sums(v);
            reinterpret_cast<double*>(whole)[block] = hn::GetLane(last_lane(sums));
            reinterpret_cast<double*>(heads)[block] = hn::GetLane(hn::TableLookupLanes(sums, last_of_head));
        };
        const double pivot = blocks.pivots[block] = pivots[block * lanes];
        const Gathered<Deviation> own(columns, pivots, block * lanes, hn::Set(d, pivot));
        write(own.values, blocks.whole.values, blocks.heads.values);
        if constexpr (Deviation) {
            write(own.squares, blocks.whole.squares, blocks.heads.squares);
        }
    }
}

template <bool Deviation>
HWY_FLATTEN void add_ends(const Span& given, const double* pivots, int side, std::size_t count, Sums middles,
                          Sums windows, double* window_pivots) {
    const Tag<double> d;
    using V = hn::Vec<Tag<double>>;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    const Span columns = given;
    for (std::size_t x = 0; x < count; x += lanes) {
        const auto join = [&](V left, const std::byte* middle, V right) PIXFUSE_LAMBDA {
            const V ends =
                hn::Add(hn::Reverse(d, running_sums(hn::Reverse(d, left))), running_sums(slide_up<1>(d, right)));
            return hn::Add(ends, hn::Set(d, reinterpret_cast<const double*>(middle)[x / lanes + 1]));
        };
        const V pivot = hn::Set(d, pivots[x + lanes]);
        const Gathered<Deviation> left(columns, pivots, x, pivot);
        const Gathered<Deviation> right(columns, pivots, x + side, pivot);
        put(join(left.values, middles.values, right.values), windows.values, x);
        if constexpr (Deviation) {
            put(join(left.squares, middles.squares, right.squares), windows.squares, x);
            put(pivot, window_pivots, x);
        }
    }
}

template <bool Deviation>
void add_spans(const Span* spans, int terms, const double* pivots, std::size_t count, Sums to) {
    const std::size_t lanes = hn::Lanes(Tag<double>());
    for (std::size_t x = 0; x < count; x += 4 * lanes) {
        const auto start = [&](std::size_t i)
                               PIXFUSE_LAMBDA { return Gathered<Deviation>(spans->sums, pivots, x + i * lanes); };
        Gathered<Deviation> windows[] = {start(0), start(1), start(2), start(3)};
        for (const Span* span = spans + 1; span != spans + terms; ++span) {
            HWY_UNROLL(4)
            for (std::size_t i = 0; i < 4; ++i) {
                windows[i].add(*span, pivots, x + span->offset + i * lanes);
            }
        }
        HWY_UNROLL(4)
        for (std::size_t i = 0; i < 4; ++i) {
            windows[i].write(to, x + i * lanes);
        }
    }
}

template <class Sample, bool Deviation>
void add_row(const void* row, const double* pivots, std::size_t count, Sums from, Sums to) {
    add_and_join<Sample, Deviation, false>(row, pivots, count, from, to, {}, {});
}

template <class Result, bool Deviation>
void finish_pivoted(Sums windows, const double* pivots, std::size_t count, BoxResults results) {
    const Tag<double> d;
    const auto inverse = hn::Set(d, 1.0 / results.area);
    each_vector(d, count, windows.values, [&](std::size_t x, std::size_t /*offset*/) PIXFUSE_LAMBDA {
        prefetch(results.ahead, x * sizeof(Result));
        const auto sum = get(d, windows.values, x);
        const auto mean = hn::Mul(sum, inverse);
        if (results.mean != nullptr) {
            put(rounded_to<Result>(Deviation ? hn::Add(hn::LoadU(d, pivots + x), mean) : mean), results.mean, x);
        }
        if (Deviation && results.deviation != nullptr) {
            const auto variance = hn::Mul(hn::NegMulAdd(sum, mean, get(d, windows.squares, x)), inverse);
            const auto deviation = hn::Sqrt(hn::IfThenZeroElse(hn::Lt(variance, hn::Zero(d)), variance));
            put(rounded_to<Result>(deviation), results.deviation, x);
        }
    });
}

template <class Sample, bool Deviation>
constexpr PivotedLoops pivoted{
    &choose_pivots<Sample>, &add_row<Sample, Deviation>,       &add_and_join<Sample, Deviation, true>,
    &add_spans<Deviation>,  hn::MaxLanes(Tag<double>()),       &sum_blocks<Deviation>,
    &add_ends<Deviation>,   &finish_pivoted<Sample, Deviation>};

PivotedLoops pivoted_loops(DType sample, bool has_deviation) {
    if (sample == DType::f32) {
        return has_deviation ? pivoted<float, true> : pivoted<float, false>;
    }
    return has_deviation ? pivoted<double, true> : pivoted<double, false>;
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(PivotedLoops, pivoted_loops, (DType sample, bool has_deviation), (sample, has_deviation));
