#include "support/reference/resize.hpp"

#include <algorithm>
#include <cfloat>
#include <numbers>

namespace pixfuse::test {
namespace {

using std::int64_t;

struct Tap {
    int64_t index;
    double weight;
};

using Taps = std::vector<Tap>;

double cubic(double t, double a) {
    t = std::abs(t);
    return t < 1 ? ((a + 2) * t - (a + 3)) * t * t + 1 : t < 2 ? (((t - 5) * t + 8) * t - 4) * a : 0;
}

double sinc(double t) { return t == 0 ? 1 : std::sin(t * std::numbers::pi) / (t * std::numbers::pi); }

double pillow_filter(Filter filter, double t) {
    switch (filter) {
        case Filter::box:
            return t > -0.5 && t <= 0.5 ? 1 : 0;
        case Filter::bilinear:
            return std::max(1 - std::abs(t), 0.0);
        case Filter::bicubic:
            return cubic(t, -0.5);
        default:
            return t >= -3 && t < 3 ? sinc(t) * sinc(t / 3) : 0;
    }
}

/// One axis, of `in` pixels to `out`.
struct Axis {
    int64_t in, out;
    double scale = static_cast<double>(in) / static_cast<double>(out);
    double cv_scale = 1 / (static_cast<double>(out) / static_cast<double>(in));
    float torch_scale = static_cast<float>(in) / static_cast<float>(out);

    [[nodiscard]] int64_t clamped(double index) const {
        return std::clamp<int64_t>(static_cast<int64_t>(index), 0, in - 1);
    }

    [[nodiscard]] Taps nearest(Like like, int d) const {
        double position = scale / 2;
        for (int i = 0; i < d && like == Like::pillow; ++i) {
            position += scale;
        }
        return {{clamped(like == Like::pillow   ? position
                         : like == Like::opencv ? d * cv_scale
                                                : static_cast<float>(d) * torch_scale),
                 1}};
    }

    [[nodiscard]] Taps pillow(Filter filter, int d, bool in_f32) const {
        const double widening = std::max(scale, 1.0);
        const double radius = widening * (filter == Filter::box        ? 0.5
                                          : filter == Filter::bilinear ? 1
                                          : filter == Filter::bicubic  ? 2
                                                                       : 3);
        const double centre = in_f32 ? (static_cast<float>(d) + 0.5F) * torch_scale : (d + 0.5) * scale;
        Taps taps;
        double total = 0;
        for (int64_t i = clamped(centre - radius + 0.5);
             i < std::min(static_cast<int64_t>(std::floor(centre + radius + 0.5)), in); ++i) {
            taps.push_back({i, pillow_filter(filter, (static_cast<double>(i) - centre + 0.5) * (1 / widening))});
            total += taps.back().weight;
        }
        for (Tap& tap : taps) {
            tap.weight /= total;
        }
        return taps;
    }

    [[nodiscard]] Taps torch(Filter filter, int d, bool wide) const {
        const double x = wide ? (d + 0.5) * scale - 0.5 : std::fma(static_cast<float>(d) + 0.5F, torch_scale, -0.5F);
        Taps taps;
        for (int i = -1; i < 3; ++i) {
            const double at = std::floor(x) + i;
            taps.push_back(
                {clamped(at), filter == Filter::bicubic ? cubic(x - at, -0.75) : pillow_filter(filter, x - at)});
        }
        return taps;
    }

    [[nodiscard]] Taps opencv_linear(int d, bool is_area, bool vertical) const {
        const auto x = static_cast<float>((d + 0.5) * cv_scale - 0.5);
        const double i = std::floor(is_area ? d * cv_scale : x);
        const auto u = static_cast<float>(d + 1 - (i + 1) * (static_cast<double>(out) / static_cast<double>(in)));
        float t = !is_area ? static_cast<float>(x - i) : u <= 0 ? 0 : u - std::floor(u);
        if (!vertical && (i < 0 || clamped(i) == in - 1)) {
            t = 0;
        }
        return {{clamped(i), 1 - t}, {clamped(i + 1), t}};
    }

    [[nodiscard]] Taps opencv_area(int d) const {
        const double from = d * cv_scale;
        const double cell = std::min(cv_scale, static_cast<double>(in) - from);
        Taps taps;
        for (int64_t i = clamped(from); i <= clamped(from + cv_scale); ++i) {
            const auto left = static_cast<double>(i);
            if (const double overlap = std::min(left + 1, from + cv_scale) - std::max(left, from); overlap > 1e-3) {
                taps.push_back({i, overlap / cell});
            }
        }
        return taps;
    }

    [[nodiscard]] bool is_whole() const { return std::abs(cv_scale - std::round(cv_scale)) < DBL_EPSILON; }
};

/// The samples under one output, by row and then column, with the taps of both axes.
struct Neighbourhood {
    const Array& image;
    Index at;
    const Taps& horizontal;
    const Taps& vertical;

    [[nodiscard]] Number sample(const Tap& row, const Tap& column) const {
        return image[{row.index, column.index, at.channel, at.item}].low;
    }

    [[nodiscard]] Number pillow_bytes(bool vertical_first) const {
        const auto pass = [](const Taps& taps, auto value) {
            int64_t sum = 1 << 21;
            for (const Tap& tap : taps) {
                sum += std::llround(tap.weight * (1 << 22)) * static_cast<int64_t>(value(tap));
            }
            return std::clamp<int64_t>(sum >> 22, 0, 255);
        };
        return pass(vertical_first ? horizontal : vertical, [&](const Tap& outer) {
            return pass(vertical_first ? vertical : horizontal,
                        [&](const Tap& inner) { return vertical_first ? sample(inner, outer) : sample(outer, inner); });
        });
    }

    [[nodiscard]] Number opencv_linear_bytes() const {
        int64_t sum = 2;
        for (const Tap& row : vertical) {
            int64_t line = 0;
            for (const Tap& column : horizontal) {
                line += std::lrint(column.weight * 2048) * static_cast<int64_t>(sample(row, column));
            }
            sum += std::lrint(row.weight * 2048) * (line >> 4) >> 16;
        }
        return sum >> 2;
    }

    [[nodiscard]] Number opencv_area_bytes(bool whole) const {
        float sum = 0;
        for (const Tap& row : vertical) {
            float line = 0;
            for (const Tap& column : horizontal) {
                line += static_cast<float>(sample(row, column)) * static_cast<float>(whole ? 1 : column.weight);
            }
            sum += line * static_cast<float>(whole ? 1 : row.weight);
        }
        const int channels = image.shape.channels;
        if (whole && horizontal.size() == 2 && vertical.size() == 2 && channels != 2 && channels <= 4) {
            return (static_cast<int>(sum) + 2) >> 2;
        }
        return std::nearbyint(whole ? sum * (1 / static_cast<float>(horizontal.size() * vertical.size())) : sum);
    }

    [[nodiscard]] Sample real() const {
        Number sum = 0;
        Number largest = 0;
        for (const Tap& row : vertical) {
            for (const Tap& column : horizontal) {
                sum += sample(row, column) * row.weight * column.weight;
                largest = std::max(largest, std::abs(sample(row, column)));
            }
        }
        const Number slack = largest * 1e-5;
        return {round_to(image.dtype, sum - slack), round_to(image.dtype, sum + slack)};
    }
};

}  // namespace

std::vector<ResizeOptions> all_resize_options() {
    return {{Filter::nearest},
            {Filter::box},
            {Filter::bilinear},
            {Filter::bicubic},
            {Filter::lanczos},
            {Filter::nearest, Like::opencv},
            {Filter::bilinear, Like::opencv},
            {Filter::area, Like::opencv},
            {Filter::nearest, Like::torch},
            {Filter::bilinear, Like::torch},
            {Filter::bicubic, Like::torch},
            {Filter::bilinear, Like::torch, true},
            {Filter::bicubic, Like::torch, true},
            {Filter::bicubic, Like::pillow12}};
}

std::vector<std::string> resize_option_names() {
    return {"pillow_nearest",          "pillow_box",      "pillow_bilinear", "pillow_bicubic",
            "pillow_lanczos",          "opencv_nearest",  "opencv_bilinear", "opencv_area",
            "torch_nearest",           "torch_bilinear",  "torch_bicubic",   "torch_bilinear_antialias",
            "torch_bicubic_antialias", "pillow12_bicubic"};
}

Array resized(const Array& x, Size size, const ResizeOptions& options) {
    const Axis horizontal{x.shape.width, size.width};
    const Axis vertical{x.shape.height, size.height};
    const Filter filter = options.filter;
    const bool is_pillow = options.like != Like::opencv && options.like != Like::torch;
    const bool is_tall = options.like == Like::pillow12
                             ? vertical.in > 100 * horizontal.in
                             : vertical.in - vertical.out > 2 * (horizontal.in - horizontal.out);
    const bool halves = horizontal.in == 2 * horizontal.out && vertical.in == 2 * vertical.out;
    const bool by_area = options.like == Like::opencv && (filter == Filter::area || halves) &&
                         horizontal.in >= horizontal.out && vertical.in >= vertical.out;
    const auto taps_of = [&](const Axis& axis) {
        const bool wide = x.dtype == DType::f64 || (!is_float(x.dtype) && size_of(x.dtype) >= 4);
        std::vector<Taps> all;
        all.reserve(axis.out);
        for (int d = 0; d < axis.out; ++d) {
            all.push_back(filter == Filter::nearest        ? axis.nearest(options.like, d)
                          : is_pillow || options.antialias ? axis.pillow(filter, d, options.antialias && !wide)
                          : options.like == Like::torch    ? axis.torch(filter, d, wide)
                          : by_area                        ? axis.opencv_area(d)
                                    : axis.opencv_linear(d, filter == Filter::area, &axis == &vertical));
        }
        return all;
    };
    const std::vector<Taps> columns = taps_of(horizontal);
    const std::vector<Taps> rows = taps_of(vertical);
    return make_array(x.dtype, {size.height, size.width, x.shape.channels, x.shape.batch}, [&](Index at) -> Sample {
        const Neighbourhood under{x, at, columns[at.x], rows[at.y]};
        if (filter == Filter::nearest) {
            return under.sample(under.vertical[0], under.horizontal[0]);
        }
        if (x.dtype != DType::u8 || options.like == Like::torch) {
            return under.real();
        }
        if (is_pillow) {
            return under.pillow_bytes(is_tall && vertical.out < vertical.in);
        }
        return by_area ? under.opencv_area_bytes(horizontal.is_whole() && vertical.is_whole())
                       : under.opencv_linear_bytes();
    });
}

}  // namespace pixfuse::test
