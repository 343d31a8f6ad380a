// On integers, the way from RGB follows OpenCV's fixed-point arithmetic step for step.

#include "ops/colour/spaces.hpp"

#include <cmath>

#include "graph/pointwise.hpp"
#include "ops/filters/taps.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::ops {
namespace {

using graph::constant;
using Row = std::array<double, 3>;

constexpr std::string_view name = "convert_color";

Expr whole(std::int64_t value) { return constant(value); }

/// The weighted sum of `x`, plus `offset`, in `dtype`. On integers the weights are rounded to `bits` fractional bits.
Expr mixed(std::span<const Expr> x, std::span<const double> weights, double offset, int bits, DType dtype) {
    const bool is_real = is_float(x[0].dtype());
    const auto number = [&](double value) {
        return is_real ? constant(value) : whole(std::llround(std::ldexp(value, bits)));
    };
    Expr sum = x[0] * number(weights[0]);
    for (std::size_t i = 1; i < x.size(); ++i) {
        sum = sum + x[i] * number(weights[i]);
    }
    sum = offset == 0 ? sum : sum + number(offset);
    return is_real ? cast(sum, dtype) : scaled_down(name, sum, bits, dtype);
}

Channels cast_all(const Channels& x, DType dtype) { return {cast(x[0], dtype), cast(x[1], dtype), cast(x[2], dtype)}; }

/// The dtype that floats are worked in, and in which bytes go back to RGB.
DType working(DType dtype) { return dtype == DType::f64 ? dtype : DType::f32; }

double middle_of(DType dtype) { return dtype == DType::u8 ? 128 : dtype == DType::u16 ? 32768 : 0.5; }

Expr unit(const Expr& x) { return clamp(x, constant(0.0), constant(1.0)); }

/// `scale / x`, rounded, for a byte. The planner makes it a table.
Expr reciprocal(double scale, const Expr& x) {
    return graph::known_within(name, cast(constant(scale) / maximum(x, whole(1)), DType::s32),
                               {0, std::llround(scale)});
}

// sRGB under D65, with each row divided by white's.
constexpr Row white{0.950456, 1, 1.088754};
constexpr std::array<Row, 3> to_xyz{{{0.412453 / white[0], 0.357580 / white[0], 0.180423 / white[0]},
                                     {0.212671, 0.715160, 0.072169},
                                     {0.019334 / white[2], 0.119193 / white[2], 0.950227 / white[2]}}};
constexpr std::array<Row, 3> from_xyz{{{3.240479 * white[0], -1.53715, -0.498535 * white[2]},
                                       {-0.969256 * white[0], 1.875991, 0.041556 * white[2]},
                                       {0.055648 * white[0], -0.204043, 1.057311 * white[2]}}};

/// Below this, Lab's curve is a line.
constexpr double knee = 216.0 / 24389;
constexpr double slope = 841.0 / 108;

Expr cube_root(const Expr& x) {
    return x.dtype() == DType::f32 ? graph::floating(name, ir::Opcode::cube_root, x) : pow(x, constant(1.0 / 3));
}

Expr lab_curve(const Expr& x) {
    return where(x < constant(knee), fma(x, constant(slope), constant(16.0 / 116)), cube_root(x));
}

Expr linear_light(const Expr& x) {
    return where(x <= constant(0.04045), x / constant(12.92),
                 pow((x + constant(0.055)) / constant(1.055), constant(2.4)));
}

}  // namespace

Channels luma_chroma_from_rgb(const Channels& rgb, ColorSpace space, DType dtype) {
    const DType held = is_float(dtype) ? working(dtype) : dtype;
    const Expr luma = mixed(rgb, Row{0.299, 0.587, 0.114}, 0, 14, held);
    const auto chroma = [&](int channel, double weight) {
        return mixed(std::array{rgb.at(channel) - luma}, std::array{weight}, middle_of(dtype), 14, dtype);
    };
    return space == ColorSpace::ycrcb ? Channels{cast(luma, dtype), chroma(0, 0.713), chroma(2, 0.564)}
                                      : Channels{cast(luma, dtype), chroma(2, 0.492), chroma(0, 0.877)};
}

Channels rgb_from_luma_chroma(const Channels& given, ColorSpace space, DType dtype) {
    const bool is_yuv = space == ColorSpace::yuv;
    const Expr middle = is_float(dtype) ? constant(0.5) : whole(std::llround(middle_of(dtype)));
    const Expr red = given[is_yuv ? 2 : 1] - middle;
    const Expr blue = given[is_yuv ? 1 : 2] - middle;
    return {
        mixed(std::array{given[0], red}, std::array{1.0, is_yuv ? 1.140 : 1.403}, 0, 14, dtype),
        mixed(std::array{given[0], red, blue}, is_yuv ? Row{1, -0.581, -0.395} : Row{1, -0.714, -0.344}, 0, 14, dtype),
        mixed(std::array{given[0], blue}, std::array{1.0, is_yuv ? 2.032 : 1.773}, 0, 14, dtype)};
}

Channels hsv_from_rgb(const Channels& rgb, DType dtype) {
    const auto& [r, g, b] = rgb;
    const Expr value = maximum(maximum(r, g), b);
    const Expr range = absdiff(value, minimum(minimum(r, g), b));
    // The hue in sixths of a turn, times the range.
    const Expr sixths = where(value == r, g - b, where(value == g, b - r + range * whole(2), r - g + range * whole(4)));
    if (is_float(dtype)) {
        const Expr hue = where(range == graph::zero(), range, sixths * constant(60.0) / range);
        return cast_all({where(hue < graph::zero(), hue + constant(360.0), hue),
                         where(value == graph::zero(), range * graph::zero(), range / abs(value)), value},
                        dtype);
    }
    const auto product = [](const Expr& x, const Expr& factor, graph::Range range_of_result) {
        const Expr rounded = graph::known_within(name, x * factor + whole(2048),
                                                 {4096 * range_of_result.low, 4096 * range_of_result.high + 4095});
        return graph::shift_right(name, rounded, 12);
    };
    const Expr hue = product(sixths, reciprocal(30 * 4096, range), {-30, 150});
    return {graph::known_within(name, where(hue < graph::zero(), hue + whole(180), hue), {0, 255}),
            product(range, reciprocal(255 * 4096, value), {0, 255}), value};
}

Channels rgb_from_hsv(const Channels& hsv, DType dtype) {
    const auto [hue, saturation, value] = cast_all(hsv, working(dtype));
    const Expr turns = hue * constant(dtype == DType::u8 ? 1.0 / 180 : 1.0 / 360);
    const Expr sixths = (turns - floor(turns)) * constant(6.0);
    const Expr range = dtype == DType::u8 ? value * saturation * constant(1.0 / 255) : value * saturation;
    // Each colour is full within a sixth of a turn of its own hue, and is gone two sixths from it.
    const auto from = [&](double own) { return abs(sixths - constant(own)); };
    return cast_all({value - range * unit(constant(2.0) - from(3)), value - range * unit(from(2) - constant(1.0)),
                     value - range * unit(from(4) - constant(1.0))},
                    dtype);
}

Channels lab_from_rgb(const Channels& rgb, DType dtype) {
    Channels light;
    Channels curved;
    if (is_float(dtype)) {
        std::ranges::transform(rgb, light.begin(), [](const Expr& x) { return linear_light(unit(x)); });
        std::ranges::transform(to_xyz, curved.begin(),
                               [&](const Row& row) { return lab_curve(mixed(light, row, 0, 0, working(dtype))); });
        const auto& [x, y, z] = curved;
        return cast_all(
            {fma(y, constant(116.0), constant(-16.0)), (x - y) * constant(500.0), (y - z) * constant(200.0)}, dtype);
    }
    // Light has 3 more bits than a byte, and the curve has 15.
    constexpr double brightest = 255 * 8;
    const auto rounded = [](const Expr& x, std::int64_t most) {
        return graph::known_within(name, cast(x, DType::u16), {0, most});
    };
    std::ranges::transform(rgb, light.begin(), [&](const Expr& x) {
        return rounded(linear_light(x / constant(255.0)) * constant(brightest), 2040);
    });
    // Just under 2^15, so that a root that f32 has rounded up to a half goes down, as it would have.
    const Expr scale = constant(0x1.fffffep14);
    std::ranges::transform(to_xyz, curved.begin(), [&](const Row& row) {
        return rounded(lab_curve(mixed(light, row, 0, 12, DType::u16) * constant(1 / brightest)) * scale, 32800);
    });
    const auto& [x, y, z] = curved;
    const auto of = [](const Expr& sum, std::int64_t offset) {
        return scaled_down(name, sum + whole(offset), 15, DType::u8);
    };
    return {of(y * whole(296), -(16 * 255 * 32768 + 50) / 100), of(x * whole(500) - y * whole(500), 128 << 15),
            of(y * whole(200) - z * whole(200), 128 << 15)};
}

Channels rgb_from_lab(const Channels& lab, DType dtype) {
    const bool bytes = dtype == DType::u8;
    const auto [l, a, b] = cast_all(lab, working(dtype));
    const Expr y = fma(l, constant((bytes ? 100.0 / 255 : 1) / 116), constant(16.0 / 116));
    const auto beside = [&](const Expr& x, double scale) {
        return fma(bytes ? x - constant(128.0) : x, constant(1 / scale), y);
    };
    Channels xyz{beside(a, 500), y, beside(b, -200)};
    for (Expr& x : xyz) {
        x = where(x > constant(6.0 / 29), sqr(x) * x, (x - constant(16.0 / 116)) * constant(1 / slope));
    }
    Channels rgb;
    std::ranges::transform(from_xyz, rgb.begin(), [&](const Row& row) {
        const double top = bytes ? 255 : 1;
        const Expr light = unit(mixed(xyz, row, 0, 0, working(dtype)));
        // The power 1 / 2.4 is 1 / 3 + 1 / 12.
        const Expr root = cube_root(light);
        return where(light <= constant(0.0031308), light * constant(12.92 * top),
                     fma(root * sqrt(sqrt(root)), constant(1.055 * top), constant(-0.055 * top)));
    });
    return cast_all(rgb, dtype);
}

}  // namespace pixfuse::ops
