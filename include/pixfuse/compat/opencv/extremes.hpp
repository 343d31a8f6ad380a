#pragma once

// The smallest and the largest sample. NaN is skipped, ties go to the first in row order, and where nothing is left the
// values are 0 and the places (-1, -1). In a matrix, the values are CV_32S for integers.

#include "pixfuse/compat/opencv/call.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cvcompat {
namespace detail {

inline Expr is_number(const Expr& x) { return x == x; }  // NOLINT(misc-redundant-expression): NaN alone fails.

inline Expr replace_nan(const Expr& x, double value) {
    return is_float(x.dtype()) ? pixfuse::where(is_number(x), x, value) : x;
}

/// `mask`, less the pixels that have a NaN.
inline Expr without_nan(const Expr& x, const Expr& mask) {
    if (!is_float(x.dtype())) {
        return mask;
    }
    Expr selected = mask.has_value() ? mask != 0 : Expr();
    for (int index = 0; index < x.shape().channels; ++index) {
        const Expr present = is_number(pixfuse::channel(x, index));
        selected = selected.has_value() ? selected & present : present;
    }
    return selected;
}

/// The dtype in which a matrix holds an extreme of these samples.
inline DType extreme_dtype(DType samples) {
    return size_of(samples) >= 4 ? samples : is_float(samples) ? DType::f32 : DType::s32;
}

/// All channels are searched as one, unless a mask or a location needs whole pixels.
inline Image read_searched(const Call& call, In src, bool by_pixel) {
    const Image x = call.read(src);
    if (by_pixel && x.channels() != 1) {
        call.fail("with a mask or locations, src must have 1 channel, but it is " + describe(x));
    }
    return as_one_channel(x);
}

inline MinMax<Expr> extremes_of(const Call& call, const Image& x, In mask) {
    const MinMax<StatExpr> found = min_max(x, {without_nan(x, call.read_mask(mask, x.shape()))});
    return {replace_nan(found.min, 0), replace_nan(found.max, 0)};
}

inline MinMaxLoc<Expr> places_of(const Call& call, const Image& x, In mask) {
    const MinMaxLoc<StatExpr> found = min_max_loc(x, {without_nan(x, call.read_mask(mask, x.shape()))});
    return {replace_nan(found.min, 0),
            replace_nan(found.max, 0),
            {found.min_loc.x, found.min_loc.y},
            {found.max_loc.x, found.max_loc.y}};
}

template <class T>
void set(T* destination, const T& value) {
    if (destination != nullptr) {
        *destination = value;
    }
}

}  // namespace detail

/// Either pointer may be null.
inline void minMax(detail::In src, double* min_value, double* max_value, detail::In mask = {}) {
    const auto values = detail::ask("minMax", [&](const detail::Call& call) {
        const MinMax<Expr> found =
            detail::extremes_of(call, detail::read_searched(call, src, !detail::is_empty(mask)), mask);
        return call.fetch(found.min, found.max);
    });
    detail::set(min_value, values[0][0]);
    detail::set(max_value, values[1][0]);
}

/// `dst` is 1 x 2: the minimum, then the maximum.
inline void findMinMax(detail::In src, detail::Out dst, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::run("findMinMax", stream, [&](const detail::Call& call) {
        const Image x = detail::read_searched(call, src, !detail::is_empty(mask));
        const MinMax<Expr> found = detail::extremes_of(call, x, mask);
        call.write_pair(dst, found.min, found.max, detail::extreme_dtype(x.dtype()));
    });
}

/// Any pointer may be null.
inline void minMaxLoc(detail::In src, double* min_value, double* max_value, cv::Point* min_place, cv::Point* max_place,
                      detail::In mask = {}) {
    const bool by_pixel = min_place != nullptr || max_place != nullptr || !detail::is_empty(mask);
    const auto values = detail::ask("minMaxLoc", [&](const detail::Call& call) {
        const MinMaxLoc<Expr> found = detail::places_of(call, detail::read_searched(call, src, by_pixel), mask);
        return call.fetch(found.min, found.max, found.min_loc.x, found.min_loc.y, found.max_loc.x, found.max_loc.y);
    });
    detail::set(min_value, values[0][0]);
    detail::set(max_value, values[1][0]);
    detail::set(min_place, cv::Point(static_cast<int>(values[2][0]), static_cast<int>(values[3][0])));
    detail::set(max_place, cv::Point(static_cast<int>(values[4][0]), static_cast<int>(values[5][0])));
}

/// Both outputs are 2 x 1, with the minimum above the maximum. A place is `y * cols + x` as CV_32S, or -1.
inline void findMinMaxLoc(detail::In src, detail::Out values, detail::Out places, detail::In mask = {},
                          Stream& stream = Stream::Null()) {
    detail::run("findMinMaxLoc", stream, [&](const detail::Call& call) {
        const Image x = detail::read_searched(call, src, true);
        if (x.shape().samples() > std::int64_t{1} << 31) {
            call.fail("CV_32S cannot index " + detail::describe(x) + ": use minMaxLoc");
        }
        const MinMaxLoc<Expr> found = detail::places_of(call, x, mask);
        // The width is passed as a double, since an integer's bit length is part of the kernel's signature.
        const auto index = [&](const Place<Expr>& place) {
            return pixfuse::maximum(place.y * static_cast<double>(x.width()) + place.x, -1.0);
        };
        detail::Target to_values = call.open(values, {2, 1}, detail::extreme_dtype(x.dtype()));
        detail::Target to_places = call.open(places, {2, 1}, DType::s32);
        const auto row = [](const detail::Target& target, int y) { return detail::Call::cell(target.image, y, 0); };
        eval_into(call.stream, {row(to_values, 0), row(to_values, 1), row(to_places, 0), row(to_places, 1)}, found.min,
                  found.max, index(found.min_loc), index(found.max_loc));
        call.close(to_values);
        call.close(to_places);
    });
}

}  // namespace pixfuse::cvcompat
