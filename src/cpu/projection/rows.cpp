// X

#define HWY_TARGET_INCLUDE "cpu/projection/rows.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/projection/line_accumulator.hpp"
#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class Accumulator, class T>
HWY_FLATTEN void reduce_rows(const void* tile, std::size_t rows, std::size_t columns, void* row_totals,
                             const void* ahead) {
    auto* totals = static_cast<typename Accumulator::Total*>(row_totals);
    for (std::size_t y = 0; y < rows; ++y) {
        const Samples<T> row{static_cast<const T*>(tile) + y * columns, {}, {}};
        const auto total = total_of<Accumulator>(row, columns, static_cast<const T*>(ahead) + y * columns);
        if constexpr (std::is_same_v<Accumulator, SumAccumulator<T>>) {
            totals[y] += total;
        } else {
            totals[y] = Accumulator::add_sample(totals[y], total);
        }
    }
}

LinesLoop row_loop(Reduction reduction, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> LinesLoop {
        if (reduction != Reduction::sum) {
            return reduction == Reduction::min ? &reduce_rows<ExtremeAccumulator<T, false>, T>
                                               : &reduce_rows<ExtremeAccumulator<T, true>, T>;
        }
        if constexpr (std::is_same_v<T, std::int8_t>) {
            return nullptr;
        } else {
            return &reduce_rows<SumAccumulator<T>, T>;
        }
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(LinesLoop, row_loop, (Reduction reduction, DType dtype), (reduction, dtype));
