#pragma once

// Per-element arithmetic. Integer results are exact until they are stored, which rounds half to even and saturates.
// Either of `src1` and `src2` may be a `cv::Scalar` or a number.

#include <algorithm>
#include <cmath>

#include "pixfuse/compat/opencv/operands.hpp"

namespace pixfuse::cvcompat {
namespace detail {

inline void unary(const char* function, In src, Out dst, const Stream& stream, Expr (*apply)(const Expr&)) {
    run(function, stream, [&](const Call& call) {
        const Image x = call.read(src);
        call.write(dst, apply(x), x.dtype());
    });
}

/// Widens the operands of float arithmetic to the result's precision. Integer arithmetic is exact already.
inline BinaryInputs refined(BinaryInputs in, bool floating = false) {
    if (floating || is_float(in.a.dtype()) || is_float(in.b.dtype())) {
        in.a = as_fine_as(in.a, in.dtype);
        in.b = as_fine_as(in.b, in.dtype);
    }
    return in;
}

/// The operands of a product or a quotient, with `scale` in one of them. A scalar operand is scaled in f64, as in
/// cv::cuda, which saves one rounding for each sample.
inline BinaryInputs read_scaled(const Call& call, In src1, In src2, double scale, int dtype, bool divides) {
    if (is_scalar(src1)) {
        return refined(read_operands(call, scalar_of(call, src1) * scale, src2, dtype), divides);
    }
    if (is_scalar(src2)) {
        // A divisor of 0 gives 0, as a scale of 0 must.
        const cv::Scalar given = scalar_of(call, src2);
        return refined(read_operands(call, src1, divides && scale != 0 ? given / scale : given * scale, dtype),
                       divides);
    }
    BinaryInputs in = refined(read_operands(call, src1, src2, dtype, true), divides || scale != 1);
    if (scale != 1) {
        in.a = in.a * scale;
    }
    return in;
}

/// The later of two matrices' depths, from CV_8U to CV_64F. It is -1 if one is a scalar, or has a depth outside that
/// range.
inline int deeper_of(In src1, In src2) {
    if (is_scalar(src1) || is_scalar(src2) || is_empty(src1) || is_empty(src2)) {
        return -1;
    }
    const auto depth_of = [](In array) { return array.ours != nullptr ? array.ours->depth() : array.theirs.depth(); };
    const int depth = std::max(depth_of(src1), depth_of(src2));
    return depth <= CV_64F ? depth : -1;
}

/// `b` if it beats `a` or if `a` is NaN, so a NaN loses to any number.
inline Expr winner(const Expr& a, const Expr& b, const Expr& b_wins) {
    return pixfuse::where(b_wins | (a != a), b, a);  // NOLINT(misc-redundant-expression): the test for NaN.
}

inline void write_magnitude(const Call& call, const Expr& x, const Expr& y, Out dst) {
    call.write(dst, pixfuse::sqrt(pixfuse::sqr(x) + pixfuse::sqr(y)),
               x.dtype() == DType::f64 ? DType::f64 : DType::f32);
}

}  // namespace detail

inline void abs(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::unary("abs", src, dst, stream, pixfuse::abs<Expr>);
}

inline void sqr(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::unary("sqr", src, dst, stream, pixfuse::sqr<Expr>);
}

inline void sqrt(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::unary("sqrt", src, dst, stream, pixfuse::sqrt<Expr>);
}

inline void exp(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::unary("exp", src, dst, stream, pixfuse::exp<Expr>);
}

inline void log(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::unary("log", src, dst, stream, pixfuse::log<Expr>);
}

/// C's `pow`: a negative sample to a fractional power is NaN, which an integer matrix stores as 0.
inline void pow(detail::In src, double power, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("pow", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        call.write(dst, pixfuse::pow(x, power), x.dtype());
    });
}

inline void add(detail::In src1, detail::In src2, detail::Out dst, detail::In mask = {}, int dtype = -1,
                Stream& stream = Stream::Null()) {
    detail::run("add", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::refined(detail::read_operands(call, src1, src2, dtype));
        call.write(dst, in.a + in.b, in.dtype, call.read_mask(mask, in.shape));
    });
}

inline void subtract(detail::In src1, detail::In src2, detail::Out dst, detail::In mask = {}, int dtype = -1,
                     Stream& stream = Stream::Null()) {
    detail::run("subtract", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::refined(detail::read_operands(call, src1, src2, dtype));
        call.write(dst, in.a - in.b, in.dtype, call.read_mask(mask, in.shape));
    });
}

/// A one-channel `src2`, of any depth, weighs every channel of `src1`.
inline void multiply(detail::In src1, detail::In src2, detail::Out dst, double scale = 1, int dtype = -1,
                     Stream& stream = Stream::Null()) {
    detail::run("multiply", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::read_scaled(call, src1, src2, scale, dtype, false);
        call.write(dst, in.a * in.b, in.dtype);
    });
}

/// `scale * src1 / src2`, and 0 where `src2` is 0, for floats too. A one-channel `src2` is as in `multiply`.
inline void divide(detail::In src1, detail::In src2, detail::Out dst, double scale = 1, int dtype = -1,
                   Stream& stream = Stream::Null()) {
    detail::run("divide", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::read_scaled(call, src1, src2, scale, dtype, true);
        call.write(dst, pixfuse::where(in.b, in.a / in.b, 0), in.dtype);
    });
}

inline void absdiff(detail::In src1, detail::In src2, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("absdiff", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::read_operands(call, src1, src2);
        call.write(dst, pixfuse::absdiff(in.a, in.b), in.dtype);
    });
}

/// By default the result has the later depth of the two, from CV_8U to CV_64F.
inline void addWeighted(detail::In src1, double alpha, detail::In src2, double beta, double gamma, detail::Out dst,
                        int dtype = -1, Stream& stream = Stream::Null()) {
    detail::run("addWeighted", stream, [&](const detail::Call& call) {
        const int depth = dtype < 0 ? detail::deeper_of(src1, src2) : dtype;
        const detail::BinaryInputs in = detail::refined(detail::read_operands(call, src1, src2, depth), true);
        call.write(dst, pixfuse::fma(in.a, alpha, pixfuse::fma(in.b, beta, gamma)), in.dtype);
    });
}

/// Where one operand is NaN, the result is the other.
inline void min(detail::In src1, detail::In src2, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("min", stream, [&](const detail::Call& call) {
        const auto [a, b, shape, dtype] = detail::read_operands(call, src1, src2);
        call.write(dst, is_float(dtype) ? detail::winner(a, b, b < a) : pixfuse::minimum(a, b), dtype);
    });
}

inline void max(detail::In src1, detail::In src2, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("max", stream, [&](const detail::Call& call) {
        const auto [a, b, shape, dtype] = detail::read_operands(call, src1, src2);
        call.write(dst, is_float(dtype) ? detail::winner(a, b, b > a) : pixfuse::maximum(a, b), dtype);
    });
}

/// CV_8U with the channels of the inputs: 255 where the relation holds, and 0 elsewhere.
inline void compare(detail::In src1, detail::In src2, detail::Out dst, int cmpop, Stream& stream = Stream::Null()) {
    detail::run("compare", stream, [&](const detail::Call& call) {
        const detail::BinaryInputs in = detail::read_operands(call, src1, src2);
        const auto holds = [&]() -> Expr {
            switch (cmpop) {
                case cv::CMP_EQ:
                    return in.a == in.b;
                case cv::CMP_GT:
                    return in.a > in.b;
                case cv::CMP_GE:
                    return in.a >= in.b;
                case cv::CMP_LT:
                    return in.a < in.b;
                case cv::CMP_LE:
                    return in.a <= in.b;
                case cv::CMP_NE:
                    return in.a != in.b;
                default:
                    call.fail(cv::format("cmpop must be CMP_EQ, GT, GE, LT, LE or NE, not %d", cmpop));
            }
        };
        call.write(dst, pixfuse::where(holds(), 255, 0), DType::u8);
    });
}

/// Returns the threshold that was used: `thresh`, or for an integer matrix its floor.
inline double threshold(detail::In src, detail::Out dst, double thresh, double maxval, int type,
                        Stream& stream = Stream::Null()) {
    detail::run("threshold", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        thresh = is_float(x.dtype()) ? thresh : std::floor(thresh);
        const Expr level = detail::number_beside(thresh, x.dtype());
        const auto binary = [&](const Expr& on) {
            // Between two numbers `where` gives f32, so wider samples take their type through an operand.
            const bool wide = size_of(x.dtype()) >= 4 && x.dtype() != DType::f32;
            return pixfuse::where(on, detail::number_beside(maxval, x.dtype()), wide ? pixfuse::where(on, x, 0) : 0);
        };
        // The names of the types are in imgproc, which a program need not have.
        const auto result = [&]() -> Expr {
            switch (type) {
                case 0:
                    return binary(x > level);
                case 1:
                    return binary(x <= level);
                case 2:
                    return pixfuse::where(x <= level, x, level);
                case 3:
                    return pixfuse::where(x > level, x, 0);
                case 4:
                    return pixfuse::where(x <= level, x, 0);
                default:
                    call.fail(cv::format("type must be THRESH_BINARY, BINARY_INV, TRUNC, TOZERO or TOZERO_INV, not %d",
                                         type));
            }
        };
        call.write(dst, result(), x.dtype());
    });
    return thresh;
}

/// The length of each (x, y): CV_64F for CV_64F, and otherwise CV_32F.
inline void magnitude(detail::In x, detail::In y, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("magnitude", stream, [&](const detail::Call& call) {
        const Image horizontal = call.read(x, "x");
        const Image vertical = call.read(y, "y");
        call.require_same(horizontal, vertical);
        detail::write_magnitude(call, horizontal, vertical, dst);
    });
}

inline void magnitude(detail::In xy, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("magnitude", stream, [&](const detail::Call& call) {
        const Image pairs = call.read(xy, "xy");
        if (pairs.channels() != 2) {
            call.fail("xy must have 2 channels, but it is " + detail::describe(pairs));
        }
        detail::write_magnitude(call, pixfuse::channel(pairs, 0), pixfuse::channel(pairs, 1), dst);
    });
}

}  // namespace pixfuse::cvcompat
