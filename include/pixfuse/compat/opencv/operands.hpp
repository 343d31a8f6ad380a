#pragma once

// Scalars, and the two operands of a per-element function, either of which may be one.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "pixfuse/compat/opencv/call.hpp"
#include "pixfuse/layout.hpp"

namespace pixfuse::cvcompat::detail {

/// A whole number stays an integer if the pixels are integers, so that the arithmetic is exact and in narrow lanes.
inline Expr number_beside(double value, DType pixels) {
    const bool whole = !is_float(pixels) && std::abs(value) <= 0x1p53 && value == std::floor(value);
    return whole ? Expr(static_cast<std::int64_t>(value)) : Expr(value);
}

/// One number for each channel, each made by `convert`.
template <class Convert>
Expr per_channel(const Call& call, const cv::Scalar& values, int channels, const Convert& convert) {
    if (std::all_of(values.val + 1, values.val + std::min(channels, 4), [&](double v) { return v == values[0]; })) {
        return convert(values[0]);
    }
    if (channels > 4) {
        call.fail(cv::format("a cv::Scalar holds 4 channels, but the matrix has %d", channels));
    }
    std::array<Expr, 4> parts;
    std::transform(values.val, values.val + channels, parts.begin(), convert);
    return pixfuse::merge(std::span<const Expr>(parts).first(channels));
}

inline Expr scalar_beside(const Call& call, const cv::Scalar& values, const Image& image) {
    return per_channel(call, values, image.channels(), [&](double v) { return number_beside(v, image.dtype()); });
}

inline bool is_scalar(In array) { return array.number || array.theirs.isMatx(); }

/// A plain number is for every channel. A `cv::Scalar` or `cv::Vec` has one for each, and 0 for the rest.
inline cv::Scalar scalar_of(const Call& call, In array) {
    if (array.number) {
        return cv::Scalar::all(*array.number);
    }
    const cv::Mat given = array.theirs.getMat();
    if (given.total() > 4) {
        call.fail(cv::format("a scalar has at most 4 values, not %zu", given.total()));
    }
    cv::Scalar values;
    given.convertTo(cv::Mat(given.size(), CV_64F, values.val), CV_64F);
    return values;
}

/// The matrix of a call with a scalar.
inline Image matrix_beside_scalar(const Call& call, In src1, In src2) {
    if (is_scalar(src1) && is_scalar(src2)) {
        call.fail("src1 and src2 are both scalars, but one must be a matrix");
    }
    return is_scalar(src1) ? call.read(src2, "src2") : call.read(src1, "src1");
}

/// Float arithmetic is in f32 unless its operands need more. This widens `x` to f64 if the result's dtype needs that.
inline Expr as_fine_as(const Expr& x, DType result) {
    return result != DType::f32 && size_of(result) >= 4 ? pixfuse::cast(x, DType::f64) : x;
}

struct BinaryInputs {
    Expr a, b;
    Shape shape;
    DType dtype;  ///< The result's.
};

/// Two matrices of different depths need a `dtype`. With `weights`, a one-channel `src2` is for all the channels.
inline BinaryInputs read_operands(const Call& call, In src1, In src2, int dtype = -1, bool weights = false) {
    if (is_scalar(src1) || is_scalar(src2)) {
        const Image image = matrix_beside_scalar(call, src1, src2);
        const Expr scalar = scalar_beside(call, scalar_of(call, is_scalar(src1) ? src1 : src2), image);
        const DType result = dtype_or(dtype, image.dtype());
        return is_scalar(src1) ? BinaryInputs{scalar, image, image.shape(), result}
                               : BinaryInputs{image, scalar, image.shape(), result};
    }
    const Image a = call.read(src1, "src1");
    const Image b = call.read(src2, "src2");
    const bool weighted = weights && a.channels() > 1 && b.shape() == Shape{a.height(), a.width()};
    if (!weighted && dtype < 0) {
        call.require_same(a, b);
    } else if (!weighted && a.shape() != b.shape()) {
        call.fail_to_match(a, b, "the same size and channels");
    }
    return {a, b, a.shape(), dtype_or(dtype, a.dtype())};
}

}  // namespace pixfuse::cvcompat::detail
