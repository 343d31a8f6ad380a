// X

#define HWY_TARGET_INCLUDE "cpu/scan/loops.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/scan/loops.hpp"
#include "cpu/simd/prefix_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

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

ScanLoop scan_loop(DType dtype, DType totals) {
    return visit_pair<ScanLoop>(dtype, totals,
                                []<class T, class Total>(T, Total) -> ScanLoop { return &scan<T, Total>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(ScanLoop, scan_loop, (DType dtype, DType totals), (dtype, totals));
