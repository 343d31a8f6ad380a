// The loops that fold a tile, or each of its rows, into a total.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/tallies-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE hn::Mask<D> selected(D d, const std::uint8_t* mask) {
    const hn::RebindToUnsigned<D> du;
    return hn::RebindMask(d, hn::Ne(load_as(du, mask), hn::Zero(du)));
}

/// Calls `add(k, samples)` with each vector of `count` samples, which are at least one vector. `samples(neutral)` gives
/// it with `neutral` in the lanes that the mask excludes, and in those that an earlier vector had.
template <bool Masked, class D, class T, class F>
HWY_INLINE void each_sample(D d, const T* samples, const std::uint8_t* mask, std::size_t count, const void* ahead,
                            F add) {
    const std::size_t lanes = hn::Lanes(d);
    const auto vector_at = [&](std::size_t i) PIXFUSE_LAMBDA {
        return [=](hn::Vec<D> neutral) PIXFUSE_LAMBDA {
            if constexpr (Masked) {
                return hn::IfThenElse(selected(d, mask + i), load_as(d, samples + i), neutral);
            } else {
                return load_as(d, samples + i);
            }
        };
    };
    std::size_t i = 0;
    // GCC 12 miscompiles the one-lane form of this loop on integers.
    for (; (PIXFUSE_SIMD || is_real<T>) && i + 4 * lanes <= count; i += 4 * lanes) {
        for (std::size_t line = 0; line < 4 * lanes * sizeof(T); line += 64) {
            prefetch(ahead, i * sizeof(T) + line);
        }
        add(0, vector_at(i));
        add(1, vector_at(i + lanes));
        add(2, vector_at(i + 2 * lanes));
        add(3, vector_at(i + 3 * lanes));
    }
    for (; i + lanes <= count; i += lanes) {
        add(0, vector_at(i));
    }
    if (i < count) {
        add(1, [&](hn::Vec<D> neutral) PIXFUSE_LAMBDA {
            return hn::IfThenElse(fresh_lanes(d, i, count), vector_at(count - lanes)(neutral), neutral);
        });
    }
}

template <bool Masked, class T, class... Tally>
HWY_INLINE void add_vectors(const T* samples, const std::uint8_t* mask, std::size_t count, const void* ahead,
                            Tally&... tallies) {
    const std::common_type_t<typename Tally::D...> d;
    each_sample<Masked>(d, samples, mask, count, ahead, [&](int k, auto vector) PIXFUSE_LAMBDA {
        (tallies.add(k, vector(splat(d, Tally::neutral))), ...);
    });
}

template <class Tally, bool Masked, class T>
HWY_NOINLINE typename Tally::Total add_samples(const T* samples, const std::uint8_t* mask, std::size_t count) {
    typename Tally::Total total = Tally::neutral;
    for (std::size_t i = 0; i < count; ++i) {
        total = Tally::add_sample(total, !Masked || mask[i] != 0 ? samples[i] : Tally::neutral);
    }
    return total;
}

/// `Second` is `First` unless the summary is of a pair.
template <class T, bool Masked, Fold Kind, class First, class Second = First>
HWY_FLATTEN void summarize(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    constexpr bool pair = !std::is_same_v<First, Second>;
    const auto* samples = reinterpret_cast<const T*>(registers[step.operands[0]]);
    const auto* mask = reinterpret_cast<const std::uint8_t*>(registers[step.operands[1]]);
    auto* out = reinterpret_cast<typename First::Total*>(registers[step.result] + summary_offset(Kind));
    constexpr std::size_t second = summary_offset(Fold::max) / sizeof(*out);
    if (count < hn::Lanes(typename First::D())) {
        out[0] = add_samples<First, Masked>(samples, mask, count);
        if constexpr (pair) {
            out[second] = add_samples<Second, Masked>(samples, mask, count);
        }
        return;
    }
    First first;
    if constexpr (pair) {
        Second other;
        add_vectors<Masked>(samples, mask, count, ahead, first, other);
        out[second] = other.total();
    } else {
        add_vectors<Masked>(samples, mask, count, ahead, first);
    }
    out[0] = first.total();
}

long long count_selected(const std::uint8_t* mask, std::size_t count) {
    tally::Count<std::uint8_t> tally;
    if (count < hn::Lanes(Tag<std::uint8_t>())) {
        return add_samples<decltype(tally), false>(mask, nullptr, count);
    }
    add_vectors<false>(mask, nullptr, count, mask, tally);
    return tally.total();
}

/// A tile's moments are taken about its own first sample.
template <class T, bool Masked>
HWY_FLATTEN void moments(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    const Tag<double> d;
    const auto* samples = reinterpret_cast<const T*>(registers[step.operands[0]]);
    const auto* mask = reinterpret_cast<const std::uint8_t*>(registers[step.operands[1]]);
    auto& out = *new (registers[step.result]) ir::PivotMoments{.count = static_cast<double>(count)};
    std::size_t first = 0;
    if constexpr (Masked) {
        out.count = static_cast<double>(count_selected(mask, count));
        if (out.count == 0) {
            return;
        }
        first = std::find_if(mask, mask + count, [](std::uint8_t byte) { return byte != 0; }) - mask;
    }
    out.pivot = std::isfinite(samples[first]) ? samples[first] : 0;
    if (count < hn::Lanes(d)) {
        for (std::size_t i = 0; i < count; ++i) {
            const double distance = !Masked || mask[i] != 0 ? samples[i] - out.pivot : 0;
            out.sum += distance;
            out.squares += distance * distance;
        }
        return;
    }
    const auto pivot = hn::Set(d, out.pivot);
    tally::Sum<double> sum;
    tally::Squares<double> squares;
    each_sample<Masked>(d, samples, mask, count, ahead, [&](int k, auto vector) PIXFUSE_LAMBDA {
        const auto distance = hn::Sub(vector(pivot), pivot);
        sum.add(k, distance);
        squares.add(k, distance);
    });
    out.sum = sum.total();
    out.squares = squares.total();
}

template <class Tally, std::size_t Columns, class T>
HWY_INLINE void fold_tiny_rows(const T* HWY_RESTRICT samples, std::size_t rows,
                               typename Tally::Total* HWY_RESTRICT totals) {
    for (std::size_t y = 0; y < rows; ++y) {
        for (std::size_t x = 0; x < Columns; ++x) {
            totals[y] = Tally::add_sample(totals[y], samples[y * Columns + x]);
        }
    }
}

template <class Tally, class T>
HWY_FLATTEN void fold_rows(const void* tile, std::size_t rows, std::size_t columns, void* row_totals,
                           const void* ahead) {
    const typename Tally::D d;
    const auto* samples = static_cast<const T*>(tile);
    auto* totals = static_cast<typename Tally::Total*>(row_totals);
    const auto merge = [&](std::size_t y, typename Tally::Total total) PIXFUSE_LAMBDA {
        if constexpr (std::is_same_v<Tally, tally::Sum<T>>) {
            totals[y] += total;
        } else {
            totals[y] = Tally::add_sample(totals[y], total);
        }
    };
    if (columns >= hn::Lanes(d)) {
        for (std::size_t y = 0; y < rows; ++y) {
            Tally tally;
            add_vectors<false>(samples + y * columns, nullptr, columns, static_cast<const T*>(ahead) + y * columns,
                               tally);
            merge(y, tally.total());
        }
    } else if (columns == 2 || columns == 3) {
        columns == 2 ? fold_tiny_rows<Tally, 2>(samples, rows, totals)
                     : fold_tiny_rows<Tally, 3>(samples, rows, totals);
    } else {
        // A vector that starts at a short row runs on into the next ones, for as long as there are any.
        const auto row = hn::FirstN(d, columns);
        std::size_t y = 0;
        for (; y * columns + hn::Lanes(d) <= rows * columns; ++y) {
            Tally tally;
            tally.add(0, hn::IfThenElse(row, load_as(d, samples + y * columns), splat(d, Tally::neutral)));
            merge(y, tally.total());
        }
        for (; y < rows; ++y) {
            merge(y, add_samples<Tally, false>(samples + y * columns, nullptr, columns));
        }
    }
}

template <class T>
std::size_t find(const void* tile, const std::uint8_t* mask, std::size_t count, const void* value) {
    const Tag<T> d;
    const auto* samples = static_cast<const T*>(tile);
    const T wanted = *static_cast<const T*>(value);
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto v = hn::LoadU(d, samples + i);
        auto found = hn::Eq(v, hn::Set(d, wanted));
        if constexpr (is_real<T>) {
            found = hn::Or(found, hn::IsNaN(v));
        }
        if (mask != nullptr) {
            found = hn::And(found, selected(d, mask + i));
        }
        if (!hn::AllFalse(d, found)) {
            return i + hn::FindKnownFirstTrue(d, found);
        }
    }
    while (i < count && ((samples[i] != wanted && !std::isnan(samples[i])) || (mask != nullptr && mask[i] == 0))) {
        ++i;
    }
    return i;
}

template <class T, bool Masked>
Loop typed_summary(Fold fold, bool pair) {
    using Min = tally::Extreme<T, false>;
    using Max = tally::Extreme<T, true>;
    if (share_loop(fold, Fold::min)) {
        if (pair) {
            return &summarize<T, Masked, Fold::min, Min, Max>;
        }
        return fold == Fold::min ? &summarize<T, Masked, Fold::min, Min> : &summarize<T, Masked, Fold::max, Max>;
    }
    if (fold == Fold::count) {
        using Bits = std::conditional_t<is_real<T>, T, hwy::MakeUnsigned<T>>;
        return &summarize<Bits, false, Fold::count, tally::Count<Bits>>;
    }
    if constexpr (is_real<T>) {
        if (fold == Fold::moments) {
            return &moments<T, Masked>;
        }
    }
    if constexpr (is_real<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
        if (pair || fold == Fold::sqr_sum) {
            return pair ? &summarize<T, Masked, Fold::sum, tally::Sum<T>, tally::Squares<T>>
                        : &summarize<T, Masked, Fold::sqr_sum, tally::Squares<T>>;
        }
    }
    if constexpr (std::is_same_v<T, std::int8_t>) {
        return nullptr;
    } else {
        return &summarize<T, Masked, Fold::sum, tally::Sum<T>>;
    }
}

Loop choose_summary(Fold fold, bool pair, DType dtype, bool masked) {
    return visit(dtype,
                 [&]<class T>(T) { return (masked ? typed_summary<T, true> : typed_summary<T, false>)(fold, pair); });
}

FoldLoop choose_row_fold(Fold fold, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> FoldLoop {
        if (fold != Fold::sum) {
            return fold == Fold::min ? &fold_rows<tally::Extreme<T, false>, T> : &fold_rows<tally::Extreme<T, true>, T>;
        }
        if constexpr (std::is_same_v<T, std::int8_t>) {
            return nullptr;
        } else {
            return &fold_rows<tally::Sum<T>, T>;
        }
    });
}

FindLoop choose_find(DType dtype) {
    return visit(dtype, []<class T>(T) -> FindLoop { return &find<T>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_summary);
HWY_EXPORT(choose_row_fold);
HWY_EXPORT(choose_find);

Loop summary_loop(Fold fold, bool pair, DType dtype, bool masked) {
    return HWY_DYNAMIC_DISPATCH(choose_summary)(fold, pair, dtype, masked);
}

FoldLoop row_fold(Fold fold, DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_row_fold)(fold, dtype); }

FindLoop find_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_find)(dtype); }

}  // namespace pixfuse::cpu
#endif
