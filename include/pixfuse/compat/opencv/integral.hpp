#pragma once

// Summed-area tables, which are one larger than their image each way, and the deviation in windows that they give.

#include "pixfuse/compat/opencv/call.hpp"
#include "pixfuse/integral.hpp"

namespace pixfuse::cvcompat {

/// CV_32S for CV_8U, which wraps above 8,421,504 pixels; CV_64F for the other depths.
inline void integral(detail::In src, detail::Out sum, Stream& stream = Stream::Null()) {
    detail::run("integral", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        const DType dtype = x.dtype() == DType::u8 ? DType::s32 : DType::f64;
        call.write(sum, pixfuse::integral(x, {.dtype = dtype, .wrap = true}), dtype);
    });
}

/// CV_64F.
inline void sqrIntegral(detail::In src, detail::Out sqsum, Stream& stream = Stream::Null()) {
    detail::run("sqrIntegral", stream, [&](const detail::Call& call) {
        call.write(sqsum, sqr_integral(call.read(src), {.dtype = DType::f64}), DType::f64);
    });
}

/// The deviation in `rect`, moved by (x, y), at (x, y) of a CV_32F matrix of the tables' size. It is 0 where the window
/// would leave the image.
inline void rectStdDev(detail::In src, detail::In sqr, detail::Out dst, cv::Rect rect,
                       Stream& stream = Stream::Null()) {
    detail::run("rectStdDev", stream, [&](const detail::Call& call) {
        const Image sums = call.read(src);
        const Expr deviation = rect_std(sums, call.read(sqr, "sqr"), {rect.x, rect.y, rect.width, rect.height});
        const Shape valid = deviation.shape();
        detail::Target target = call.open(dst, sums.shape(), DType::f32);
        const Image& all = target.image;
        eval_into(call.stream, all.crop({0, 0, valid.width, valid.height}), deviation);
        eval_into(call.stream, all.crop({valid.width, 0, all.width() - valid.width, valid.height}), 0.0);
        eval_into(call.stream, all.crop({0, valid.height, all.width(), all.height() - valid.height}), 0.0);
        call.close(target);
    });
}

}  // namespace pixfuse::cvcompat
