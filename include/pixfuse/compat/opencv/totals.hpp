#pragma once

// Sums, counts, means and deviations, channel by channel, and the reduction of rows or columns. The forms that return
// values wait for them; the others leave them in `dst`.

#include <limits>

#include "pixfuse/compat/opencv/extremes.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cvcompat {
namespace detail {

using Total = StatExpr (*)(const Expr&, const Selection&);

inline Expr total_of(const Call& call, Total total, In src, In mask) {
    const Image x = call.read(src);
    return total(x, {call.read_mask(mask, x.shape())});
}

inline cv::Scalar fetch_total(const char* function, Total total, In src, In mask) {
    return ask(function, [&](const Call& call) { return call.fetch(total_of(call, total, src, mask))[0]; });
}

inline void write_total(const char* function, Total total, In src, Out dst, In mask, const Stream& stream) {
    run(function, stream, [&](const Call& call) { call.write(dst, total_of(call, total, src, mask), DType::f64); });
}

inline Expr count_of(const Call& call, In src) { return count_nonzero(as_one_channel(call.read(src))); }

inline MeanStd<Expr> moments_of(const Call& call, In src, In mask) {
    const Image x = call.read(src);
    const Expr selected = call.read_mask(mask, x.shape());
    const MeanStd<StatExpr> moments = mean_std(x, {selected});
    if (!selected.has_value()) {
        return {moments.mean, moments.std};
    }
    // Among floats a NaN may also be the true answer, so only a count tells that nothing was selected.
    const Expr any = is_float(x.dtype()) ? Expr(count_nonzero(selected)) : is_number(moments.mean);
    return {pixfuse::where(any, moments.mean, 0.0), pixfuse::where(any, moments.std, 0.0)};
}

}  // namespace detail

inline cv::Scalar sum(detail::In src, detail::In mask = {}) {
    return detail::fetch_total("sum", pixfuse::sum, src, mask);
}

inline cv::Scalar absSum(detail::In src, detail::In mask = {}) {
    return detail::fetch_total("absSum", abs_sum, src, mask);
}

inline cv::Scalar sqrSum(detail::In src, detail::In mask = {}) {
    return detail::fetch_total("sqrSum", sqr_sum, src, mask);
}

/// `dst` is 1 x 1 CV_64F, with the channels of `src`.
inline void calcSum(detail::In src, detail::Out dst, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::write_total("calcSum", pixfuse::sum, src, dst, mask, stream);
}

inline void calcAbsSum(detail::In src, detail::Out dst, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::write_total("calcAbsSum", abs_sum, src, dst, mask, stream);
}

inline void calcSqrSum(detail::In src, detail::Out dst, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::write_total("calcSqrSum", sqr_sum, src, dst, mask, stream);
}

/// The samples of all channels. NaN counts, and -0.0 does not. The count saturates.
inline int countNonZero(detail::In src) {
    return detail::ask("countNonZero", [&](const detail::Call& call) {
        return static_cast<int>(call.fetch(pixfuse::cast(detail::count_of(call, src), DType::s32))[0][0]);
    });
}

/// `dst` is 1 x 1 CV_32S.
inline void countNonZero(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("countNonZero", stream,
                [&](const detail::Call& call) { call.write(dst, detail::count_of(call, src), DType::s32); });
}

/// The population's deviation. Both are 0 when nothing is selected.
inline void meanStdDev(detail::In src, cv::Scalar& mean, cv::Scalar& stddev, detail::In mask = {}) {
    const auto values = detail::ask("meanStdDev", [&](const detail::Call& call) {
        const MeanStd<Expr> moments = detail::moments_of(call, src, mask);
        return call.fetch(moments.mean, moments.std);
    });
    mean = values[0];
    stddev = values[1];
}

/// `dst` is 1 x 2 CV_64F, with the channels of `src`: the mean, then the deviation.
inline void meanStdDev(detail::In src, detail::Out dst, detail::In mask, Stream& stream = Stream::Null()) {
    detail::run("meanStdDev", stream, [&](const detail::Call& call) {
        const MeanStd<Expr> moments = detail::moments_of(call, src, mask);
        call.write_pair(dst, moments.mean, moments.std, DType::f64);
    });
}

inline void meanStdDev(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    meanStdDev(src, dst, {}, stream);
}

/// To one row if `dim` is 0, and to one column if it is 1. Totals are exact or in f64 until they are stored.
/// REDUCE_MIN and REDUCE_MAX skip NaN, so a line of nothing else gives +Inf and -Inf.
inline void reduce(detail::In src, detail::Out dst, int dim, int operation, int dtype = -1,
                   Stream& stream = Stream::Null()) {
    detail::run("reduce", stream, [&](const detail::Call& call) {
        if (dim != 0 && dim != 1) {
            call.fail(cv::format("dim must be 0 (to a row) or 1 (to a column), not %d", dim));
        }
        if (operation < cv::REDUCE_SUM || operation > cv::REDUCE_MIN) {
            call.fail(cv::format("the operation must be REDUCE_SUM, AVG, MAX or MIN, not %d", operation));
        }
        constexpr double infinity = std::numeric_limits<double>::infinity();
        constexpr std::array reductions{Reduction::sum, Reduction::mean, Reduction::max, Reduction::min};
        const Image x = call.read(src);
        const Expr values = operation == cv::REDUCE_MAX   ? detail::replace_nan(x, -infinity)
                            : operation == cv::REDUCE_MIN ? detail::replace_nan(x, infinity)
                                                          : Expr(x);
        const DType result = detail::dtype_or(dtype, x.dtype());
        const Over over = dim == 0 ? Over::height : Over::width;
        call.write(dst, pixfuse::reduce(values, reductions[operation], over, {.dtype = result}), result);
    });
}

}  // namespace pixfuse::cvcompat
