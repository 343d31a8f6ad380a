// The loops that keep a total for each column: folds and summed-area tables.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/columns.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/scans-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Sum {
    using Total = T;
    static constexpr T neutral = 0;
    static HWY_INLINE T add(T a, T b) { return static_cast<T>(a + b); }
    template <class V>
    static HWY_INLINE V add_vectors(V a, V b) {
        return hn::Add(a, b);
    }
};

template <class T, bool Largest>
struct Extreme {
    using Total = T;
    static constexpr T neutral = ir::weakest<T, Largest>();
    static HWY_INLINE T add(T a, T b) { return ir::beats<Largest>(b, a) ? b : a; }
    template <class V>
    static HWY_INLINE V add_vectors(V a, V b) {
        return extreme<Largest>(a, b);
    }
};

/// The totals of `Vectors` vectors of columns from `x` on, with all the rows added.
template <class Op, int Vectors, class D, class T, class Total>
HWY_INLINE auto add_down(D d, const T* samples, std::size_t rows, std::size_t columns, std::size_t x,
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
            sums.each[k] = Op::add_vectors(sums.each[k], load_as(d, samples + i + k * lanes));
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
                totals[x] = Op::add(totals[x], static_cast<Total>(samples[x]));
            }
        }
        return;
    }
    // The last vector is taken before the others change what it shares with them.
    const std::size_t last = columns - lanes;
    const auto tail = add_down<Op, 1>(d, samples, rows, columns, last, totals, ahead);
    std::size_t x = 0;
    for (; PIXFUSE_SIMD && x + 3 * lanes < last; x += 4 * lanes) {
        const auto sums = add_down<Op, 4>(d, samples, rows, columns, x, totals, ahead);
        for (int k = 0; k < 4; ++k) {
            hn::StoreU(sums.each[k], d, totals + x + k * lanes);
        }
    }
    for (; x < last; x += lanes) {
        hn::StoreU(add_down<Op, 1>(d, samples, rows, columns, x, totals, ahead).each[0], d, totals + x);
    }
    hn::StoreU(tail.each[0], d, totals + last);
}

template <class Op, class T>
void fold_columns(const void* tile, std::size_t rows, std::size_t columns, void* column_totals, const void* ahead) {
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

void sum_long_columns(const void* tile, std::size_t rows, std::size_t columns, void* totals, const void* /*ahead*/) {
    for (std::size_t y = 0; y < rows; ++y) {
        for (std::size_t x = 0; x < columns; ++x) {
            static_cast<ir::Int128*>(totals)[x] += static_cast<const std::int64_t*>(tile)[y * columns + x];
        }
    }
}

template <class T, class Total>
HWY_FLATTEN void scan(const void* tile, std::size_t rows, std::size_t columns, void* row_above, void* left, void* table,
                      const void* ahead) {
    const Tag<Total> d;
    const std::size_t lanes = hn::Lanes(d);
    auto* above = static_cast<Total*>(row_above);
    for (std::size_t y = 0; y < rows; ++y) {
        const T* samples = static_cast<const T*>(tile) + y * columns;
        Total* out = static_cast<Total*>(table) + y * columns;
        Total sum = static_cast<Total*>(left)[y];
        std::size_t x = 0;
        if (columns >= lanes) {
            auto before = hn::Set(d, sum);
            const auto write = [&](std::size_t at, hn::Vec<Tag<Total>> sums) PIXFUSE_LAMBDA {
                prefetch(ahead, (y * columns + at) * sizeof(Total));
                const auto cells = hn::Add(hn::Add(sums, before), hn::LoadU(d, above + at));
                hn::StoreU(cells, d, above + at);
                hn::StoreU(cells, d, out + at);
            };
#if PIXFUSE_SIMD
            // Within a vector, the sums of narrow samples fit 32 bits, where twice as many are taken at once.
            constexpr bool halves = sizeof(T) <= 2 && sizeof(Total) == 8;
            const Tag<std::conditional_t<halves, std::int32_t, Total>> summed;
            while (x + abreast * hn::Lanes(summed) <= columns) {
                prefetch(samples + x, 1024);
                const auto all = running_sums(
                    all_from([&](std::size_t i) PIXFUSE_LAMBDA { return load_as(summed, samples + x + i); }));
                HWY_UNROLL(4)
                for (const auto sums : all.each) {
                    hn::Vec<Tag<Total>> last;
                    if constexpr (halves) {
                        const hn::Half<decltype(summed)> half;
                        write(x, widen(d, hn::LowerHalf(half, sums)));
                        x += lanes;
                        last = widen(d, hn::UpperHalf(half, sums));
                    } else {
                        last = sums;
                    }
                    write(x, last);
                    x += lanes;
                    before = hn::Add(before, last_lane(last));
                }
            }
#endif
            for (; x + lanes <= columns; x += lanes) {
                const auto sums = running_sums(load_as(d, samples + x));
                write(x, sums);
                before = hn::Add(before, last_lane(sums));
            }
            sum = hn::GetLane(before);
        }
        for (; x < columns; ++x) {
            sum += static_cast<Total>(samples[x]);
            above[x] += sum;
            out[x] = above[x];
        }
        static_cast<Total*>(left)[y] = sum;
    }
}

FoldLoop choose_column_fold(Fold fold, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> FoldLoop {
        if (fold != Fold::sum) {
            return fold == Fold::min ? &fold_columns<Extreme<T, false>, T> : &fold_columns<Extreme<T, true>, T>;
        }
        if constexpr (is_real<T>) {
            return &fold_columns<Sum<double>, T>;
        } else {
            return sizeof(T) == 8 ? &sum_long_columns : &fold_columns<Sum<std::uint64_t>, T>;
        }
    });
}

/// Calls `f(sample, total)` with the types of a pair that is worth loops of its own: others are converted first.
template <class Result, class F>
Result visit_pair(DType dtype, DType totals, F f) {
    const auto with = [&]<class Total>(Total total) -> Result {
        if (dtype == DType::u8 || dtype == DType::boolean) {
            return f(std::uint8_t{}, total);
        }
        if (dtype == DType::u16) {
            return f(std::uint16_t{}, total);
        }
        if constexpr (is_real<Total>) {
            if (dtype == DType::f32) {
                return f(float{}, total);
            }
        }
        return size_of(dtype) == sizeof(Total) && is_float(dtype) == is_real<Total> ? f(total, total) : nullptr;
    };
    if (totals == DType::f64) {
        return with(double{});
    }
    return size_of(totals) == 8 ? with(std::uint64_t{}) : with(std::uint32_t{});
}

FoldLoop choose_column_sum(DType dtype, DType totals) {
    if (totals == DType::u16) {
        return dtype == DType::u8 || dtype == DType::boolean ? &fold_columns<Sum<std::uint16_t>, std::uint8_t>
                                                             : nullptr;
    }
    return visit_pair<FoldLoop>(
        dtype, totals, []<class T, class Total>(T, Total) -> FoldLoop { return &fold_columns<Sum<Total>, T>; });
}

ScanLoop choose_scan(DType dtype, DType totals) {
    return visit_pair<ScanLoop>(dtype, totals,
                                []<class T, class Total>(T, Total) -> ScanLoop { return &scan<T, Total>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_column_fold);
HWY_EXPORT(choose_column_sum);
HWY_EXPORT(choose_scan);

FoldLoop column_fold(Fold fold, DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_column_fold)(fold, dtype); }

FoldLoop column_sum(DType dtype, DType totals) { return HWY_DYNAMIC_DISPATCH(choose_column_sum)(dtype, totals); }

ScanLoop scan_loop(DType dtype, DType totals) { return HWY_DYNAMIC_DISPATCH(choose_scan)(dtype, totals); }

}  // namespace pixfuse::cpu
#endif
