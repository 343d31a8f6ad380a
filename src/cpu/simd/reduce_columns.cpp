// The loops that keep a total for each column: projections and summed-area tables.

#define HWY_TARGET_INCLUDE "cpu/simd/reduce_columns.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct ColumnSum {
    using Total = T;
    static constexpr T neutral = 0;
    static HWY_INLINE T add_sample(T a, T b) { return static_cast<T>(a + b); }
    static HWY_INLINE auto add_lanes(auto a, auto b) { return hn::Add(a, b); }
};

/// The totals of `Vectors` vectors of columns from `x` on, with all the rows added.
template <class Op, int Vectors, class D, class T, class Total>
HWY_INLINE auto add_rows(D d, const T* samples, std::size_t rows, std::size_t columns, std::size_t x,
                         const Total* totals, const void* ahead) {
    constexpr std::size_t lanes = hn::MaxLanes(D());
    Several<hn::Vec<D>, Vectors> sums;
    for (int k = 0; k < Vectors; ++k) {
        sums.each[k] = hn::LoadU(d, totals + x + k * lanes);
    }
    for (std::size_t y = 0, i = x; y < rows; ++y, i += columns) {
        for (int k = 0; k < Vectors; ++k) {
            if (k * lanes * sizeof(T) % 64 == 0) {
                prefetch(ahead, (i + k * lanes) * sizeof(T));
            }
            sums.each[k] = Op::add_lanes(sums.each[k], load_as(d, samples + i + k * lanes));
        }
    }
    return sums;
}

/// `rows` may be a constant.
template <class Op, class D = Tag<typename Op::Total>, class T, class Rows, class Total>
HWY_NOINLINE void add_rows(const T* samples, Rows rows, std::size_t columns, Total* totals, const void* ahead) {
    const D d;
    constexpr std::size_t lanes = hn::MaxLanes(D());
    if constexpr (lanes * sizeof(Total) > 16 && sizeof(Total) <= 2) {
        if (columns < lanes) {
            add_rows<Op, hn::CappedTag<Total, 16 / sizeof(Total)>>(samples, std::size_t{rows}, columns, totals, ahead);
            return;
        }
    }
    if (columns < lanes) {
        for (std::size_t y = 0; y < rows; ++y, samples += columns) {
            for (std::size_t x = 0; x < columns && x + 1 < lanes; ++x) {
                totals[x] = Op::add_sample(totals[x], static_cast<Total>(samples[x]));
            }
        }
        return;
    }
    // The last vector is taken before the others change what it shares with them.
    const std::size_t last = columns - lanes;
    const auto tail = add_rows<Op, 1>(d, samples, rows, columns, last, totals, ahead);
    std::size_t x = 0;
    for (; PIXFUSE_SIMD && x + 3 * lanes < last; x += 4 * lanes) {
        const auto sums = add_rows<Op, 4>(d, samples, rows, columns, x, totals, ahead);
        for (int k = 0; k < 4; ++k) {
            hn::StoreU(sums.each[k], d, totals + x + k * lanes);
        }
    }
    for (; x < last; x += lanes) {
        hn::StoreU(add_rows<Op, 1>(d, samples, rows, columns, x, totals, ahead).each[0], d, totals + x);
    }
    hn::StoreU(tail.each[0], d, totals + last);
}

template <class Op, class T>
void reduce_columns(const void* tile, std::size_t rows, std::size_t columns, void* column_totals, const void* ahead) {
    using Total = typename Op::Total;
    const auto* samples = static_cast<const T*>(tile);
    auto* totals = static_cast<Total*>(column_totals);
    constexpr std::size_t room = 4 * vector_bytes;
    if (rows == 1) {
        add_rows<Op>(samples, std::integral_constant<std::size_t, 1>(), columns, totals, ahead);
        return;
    }
    if (columns * sizeof(Total) > vector_bytes || rows * columns < 2 * room) {
        add_rows<Op>(samples, rows, columns, totals, ahead);
        return;
    }
    // Several short rows side by side fill the vectors.
    HWY_ALIGN Total side_by_side[room / sizeof(Total)];
    std::ranges::fill(side_by_side, Op::neutral);
    const std::size_t abreast = std::size(side_by_side) / columns;
    const std::size_t whole = rows / abreast;
    add_rows<Op>(samples, whole, abreast * columns, side_by_side, ahead);
    add_rows<Op>(samples + whole * abreast * columns, std::integral_constant<std::size_t, 1>(),
                 rows % abreast * columns, side_by_side, totals);
    add_rows<Op>(side_by_side, abreast, columns, totals, totals);
}

LinesLoop column_loop(Reduction reduction, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> LinesLoop {
        if (reduction != Reduction::sum) {
            return reduction == Reduction::min ? &reduce_columns<ExtremeAccumulator<T, false>, T>
                                               : &reduce_columns<ExtremeAccumulator<T, true>, T>;
        }
        if constexpr (is_real<T>) {
            return &reduce_columns<ColumnSum<double>, T>;
        } else {
            return sizeof(T) == 8 ? nullptr : &reduce_columns<ColumnSum<std::uint64_t>, T>;
        }
    });
}

LinesLoop column_sum(DType dtype, DType totals) {
    if (totals == DType::u16) {
        return dtype == DType::u8 || dtype == DType::boolean ? &reduce_columns<ColumnSum<std::uint16_t>, std::uint8_t>
                                                             : nullptr;
    }
    return visit_pair<LinesLoop>(dtype, totals, []<class T, class Total>(T, Total) -> LinesLoop {
        return &reduce_columns<ColumnSum<Total>, T>;
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(LinesLoop, column_loop, (Reduction reduction, DType dtype), (reduction, dtype));
PIXFUSE_DISPATCH(LinesLoop, column_sum, (DType dtype, DType totals), (dtype, totals));
