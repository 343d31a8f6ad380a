#pragma once

// NORM_INF, NORM_L1 and NORM_L2, over all channels together, and scaling to a norm or a range. NORM_INF and NORM_MINMAX
// skip NaN.

#include <limits>

#include "pixfuse/compat/opencv/extremes.hpp"
#include "pixfuse/normalize.hpp"

namespace pixfuse::cvcompat {
namespace detail {

inline Norm norm_for(const Call& call, int type, const char* choices = "NORM_INF, NORM_L1 or NORM_L2") {
    if (type != cv::NORM_INF && type != cv::NORM_L1 && type != cv::NORM_L2) {
        call.fail(cv::format("normType must be %s, not %d", choices, type));
    }
    return type == cv::NORM_INF ? Norm::inf : type == cv::NORM_L1 ? Norm::l1 : Norm::l2;
}

inline Expr norm_of(const Call& call, const Expr& x, int type, In mask = {}) {
    const Norm kind = norm_for(call, type);
    return pixfuse::norm(kind == Norm::inf ? replace_nan(x, 0) : x, kind, {.mask = call.read_mask(mask, x.shape())});
}

inline Expr difference_of(const Call& call, const Image& a, In src2) {
    const Image b = call.read(src2, "src2");
    call.require_same(a, b);
    return pixfuse::absdiff(a, b);
}

}  // namespace detail

inline double norm(detail::In src, int type, detail::In mask = {}) {
    return detail::ask("norm", [&](const detail::Call& call) {
        return call.fetch(detail::norm_of(call, call.read(src), type, mask))[0][0];
    });
}

/// `dst` is 1 x 1 CV_64F, except that NORM_INF is CV_32S for integers and CV_32F for CV_32F.
inline void calcNorm(detail::In src, detail::Out dst, int type, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::run("calcNorm", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        call.write(dst, detail::norm_of(call, x, type, mask),
                   type == cv::NORM_INF ? detail::extreme_dtype(x.dtype()) : DType::f64);
    });
}

/// The norm of `src1 - src2`.
inline double norm(detail::In src1, detail::In src2, int type = cv::NORM_L2) {
    return detail::ask("norm", [&](const detail::Call& call) {
        return call.fetch(
            detail::norm_of(call, detail::difference_of(call, call.read(src1, "src1"), src2), type))[0][0];
    });
}

/// `dst` is as in `calcNorm`, except that NORM_L1 of CV_8UC1 is CV_32S, which saturates.
inline void calcNormDiff(detail::In src1, detail::In src2, detail::Out dst, int type = cv::NORM_L2,
                         Stream& stream = Stream::Null()) {
    detail::run("calcNormDiff", stream, [&](const detail::Call& call) {
        const Image a = call.read(src1, "src1");
        const bool narrow = type == cv::NORM_INF || (type == cv::NORM_L1 && detail::type_of(a) == CV_8UC1);
        call.write(dst, detail::norm_of(call, detail::difference_of(call, a, src2), type),
                   narrow ? detail::extreme_dtype(a.dtype()) : DType::f64);
    });
}

/// Scales to the norm `alpha`, or with NORM_MINMAX to the range between `alpha` and `beta`. What `mask` leaves out
/// becomes 0. A negative `dtype` keeps the depth of `src`, or that of a `dst` whose type is fixed.
inline void normalize(detail::In src, detail::Out dst, double alpha, double beta, int type, int dtype,
                      detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::run("normalize", stream, [&](const detail::Call& call) {
        const Image source = call.read(src);
        const Expr selected = call.read_mask(mask, source.shape());
        // With no mask to tie them together, each channel skips its own NaNs.
        const auto samples = [&](const Image& image) {
            return selected.has_value() ? image : detail::as_one_channel(image);
        };
        const Expr x = samples(source);
        const DType result = detail::dtype_or(dtype < 0 ? detail::fixed_type(dst) : dtype, source.dtype());
        const bool skips = is_float(x.dtype()) && (type == cv::NORM_MINMAX || type == cv::NORM_INF);
        const NormalizeOptions options{skips ? detail::without_nan(x, selected) : selected, result};
        Expr scaled =
            type == cv::NORM_MINMAX
                ? pixfuse::normalize(x, beta < alpha ? Interval{beta, alpha} : Interval{alpha, beta}, options)
                : pixfuse::normalize(x, detail::norm_for(call, type, "NORM_INF, NORM_L1, NORM_L2 or NORM_MINMAX"),
                                     alpha, options);
        if (skips && is_float(result)) {
            const Expr skipped = selected.has_value() ? ~options.mask & (selected != 0) : ~options.mask;
            scaled = pixfuse::where(skipped, std::numeric_limits<double>::quiet_NaN(), scaled);
        }
        detail::Target target = call.open(dst, source.shape(), result);
        eval_into(call.stream, samples(target.image), scaled);
        call.close(target);
    });
}

}  // namespace pixfuse::cvcompat
