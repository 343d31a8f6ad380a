#pragma once

// Which samples each library reads for an output pixel, their weights, and its arithmetic on them. Both back ends
// compile this file, the CUDA one through NVRTC, so it includes no system header. It uses only operations that IEEE 754
// rounds one way, which is why the two agree to the bit.

#include "ir/shared/resize_fit.hpp"

namespace pixfuse::ir {

enum class Rule : unsigned char {
    pillow_nearest,
    opencv_nearest,
    torch_nearest,
    opencv_linear,
    torch_linear,
    torch_cubic,
    opencv_area,  ///< From here on, the taps grow in number as the image shrinks.
    box,          ///< From here on, Pillow's filters.
    triangle,
    cubic,
    lanczos,
};

inline constexpr int rule_count = static_cast<int>(Rule::lanczos) + 1;

/// The most taps of a rule, or 0 if that depends on the scale.
constexpr int fixed_taps(Rule rule) {
    return rule <= Rule::torch_nearest ? 1 : rule <= Rule::torch_linear ? 2 : rule == Rule::torch_cubic ? 4 : 0;
}

/// The width of a rule's filter in source pixels, when each output pixel stands for `scale` of them.
constexpr double support(Rule rule, double scale) {
    const int width = rule == Rule::lanczos ? 6 : rule == Rule::cubic ? 4 : rule == Rule::triangle ? 2 : 1;
    return fixed_taps(rule) != 0 ? fixed_taps(rule) : width * larger(scale, 1.0) + (rule == Rule::opencv_area ? 1 : 0);
}

/// OpenCV's area is one of three filters, which both axes choose together.
enum class Area : unsigned char { whole, fractional, enlarging };

struct Axis {
    int input = 0;
    long long output = 0;
    bool vertical = false;
    Area area = Area::fractional;
    /// Whether a widening filter's centres are worked out in f32.
    bool f32_centres = false;

    [[nodiscard]] double scale() const { return input / static_cast<double>(output); }
    [[nodiscard]] double opencv_scale() const { return 1 / (static_cast<double>(output) / input); }
};

inline Area area_of(const Axis& horizontal, const Axis& vertical) {
    const auto is_whole = [](double scale) { return magnitude(scale - nearest_even(scale)) < 0x1p-52; };
    if (horizontal.output > horizontal.input || vertical.output > vertical.input) {
        return Area::enlarging;
    }
    return is_whole(horizontal.opencv_scale()) && is_whole(vertical.opencv_scale()) ? Area::whole : Area::fractional;
}

/// The series of sin(x) / x in x^2, from its term `N` on, which is `term`.
template <int N>
constexpr double sinc_series(double square, double term = 1) {
    if constexpr (N == 15) {
        return term;
    } else {
        return term + square * sinc_series<N + 1>(square, -term / (2 * N * (2 * N + 1)));
    }
}

/// sinc(t) sinc(t / 3), for t from -3 to 3. Libraries' sines differ in the last bit, so this is a series of our own.
/// One serves both factors, since sin(3 x) = sin(x) (3 - 4 sin(x)^2).
inline double lanczos(double t) {
    const double x = t * (3.141592653589793 / 3);
    const double sinc = sinc_series<1>(x * x);
    return sinc * sinc * (1 - (sinc * x) * (sinc * x) * (4.0 / 3));
}

inline double cubic(double t, double a) {
    const double u = magnitude(t);
    return u < 1 ? ((a + 2) * u - (a + 3)) * u * u + 1 : u < 2 ? (((u - 5) * u + 8) * u - 4) * a : 0;
}

/// `step / 2`, to which `step` has been added `count` times, each sum rounded. Between two powers of two all but the
/// first of those additions move it by one amount, so they are taken together.
inline double accumulated(double step, long long count) {
    double position = step / 2;
    double top = 1;
    while (top / 2 > position) {
        top /= 2;
    }
    while (count > 0) {
        while (top <= position) {
            top *= 2;
        }
        position += step;
        const double stride = (position + step) - position;
        const long long together =
            position < top ? smaller(static_cast<long long>((top - position) / stride) - 1, count - 1) : 0;
        position += together > 0 ? static_cast<double>(together) * stride : 0;
        count -= 1 + larger(together, 0LL);
    }
    return position;
}

/// The `count` neighbouring samples from `first` on that make one output. Only OpenCV's rows can lie outside the
/// image, by one, and then they stand for the edge. `Wide` is for f64 data.
template <Rule R, bool Wide>
class Taps {
public:
    int first = 0;
    int count = 1;

    Taps(const Axis& axis, long long index) {
        const auto d = static_cast<double>(index);
        if (axis.input == axis.output) {
            first = static_cast<int>(index);
            centre_ = d + 0.5;
            total_ = 1;
            return;
        }
        // NOLINTBEGIN(bugprone-branch-clone): the branches that a rule discards all look empty.
        if constexpr (R == Rule::pillow_nearest) {
            first = inside(axis, accumulated(axis.scale(), index));
        } else if constexpr (R == Rule::opencv_nearest) {
            first = inside(axis, d * axis.opencv_scale());
        } else if constexpr (R == Rule::torch_nearest) {
            first = inside(axis, static_cast<float>(index) * torch_scale(axis));
        } else if constexpr (R == Rule::opencv_linear) {
            const double x = static_cast<float>((d + 0.5) * axis.opencv_scale() - 0.5);
            set_opencv_pair(axis, round_down(x), static_cast<float>(x - round_down(x)));
        } else if constexpr (R == Rule::torch_linear || R == Rule::torch_cubic) {
            set_torch(axis,
                      Wide ? (d + 0.5) * axis.scale() - 0.5 : static_cast<float>((d + 0.5) * torch_scale(axis) - 0.5));
        } else if constexpr (R == Rule::opencv_area) {
            set_area(axis, d);
        } else {
            set_filter(axis, d);
        }
        // NOLINTEND(bugprone-branch-clone)
    }

    /// Of tap `k`, from 0 to `count` - 1.
    [[nodiscard]] double weight(int k) const {
        if constexpr (R >= Rule::box) {
            return total_ == 0 ? 0 : filter(k) / total_;
        } else if constexpr (R == Rule::torch_cubic) {
            // A tap outside the image lends its weight to the edge.
            double sum = 0;
            for (int i = -1; i < 3; ++i) {
                const int tap = larger(smaller(static_cast<int>(round_down(centre_)) + i - first, count - 1), 0);
                sum += tap == k ? cubic(centre_ - round_down(centre_) - i, -0.75) : 0;
            }
            return count == 1 ? 1 : sum;
        } else {
            return k == 0 ? head_ : k == count - 1 ? tail_ : step_;
        }
    }

private:
    static int inside(const Axis& axis, double x) { return static_cast<int>(smaller(x, axis.input - 1.0)); }

    static float torch_scale(const Axis& axis) {
        return static_cast<float>(axis.input) / static_cast<float>(axis.output);
    }

    void set_opencv_pair(const Axis& axis, double index, float fraction) {
        const bool at_edge = !axis.vertical && (index < 0 || index >= axis.input - 1);
        first = inside(axis, at_edge ? larger(index, 0.0) : index);
        if (!at_edge && fraction != 0) {
            count = 2;
            head_ = 1 - fraction;
            tail_ = fraction;
        }
    }

    void set_torch(const Axis& axis, double x) {
        centre_ = x;
        if constexpr (R == Rule::torch_cubic) {
            first = inside(axis, larger(round_down(x) - 1, 0.0));
            count = inside(axis, round_down(x) + 2) - first + 1;
        } else {
            first = inside(axis, larger(x, 0.0));
            if (x > first && first < axis.input - 1) {
                count = 2;
                tail_ = x - first;
                head_ = 1 - tail_;
            }
        }
    }

    void set_area(const Axis& axis, double d) {
        const double scale = axis.opencv_scale();
        const double from = d * scale;
        if (axis.area == Area::enlarging) {
            const double k = static_cast<double>(axis.output) / axis.input;
            const double u = static_cast<float>((d + 1) - (round_down(from) + 1) * k);
            set_opencv_pair(axis, round_down(from), static_cast<float>(u <= 0 ? 0 : u - round_down(u)));
        } else if (axis.area == Area::whole) {
            count = static_cast<int>(nearest_even(scale));
            first = static_cast<int>(d) * count;
            head_ = step_ = tail_ = 1.0 / count;
        } else {
            const double to = from + scale;
            const double cell = smaller(scale, axis.input - from);
            const int end = inside(axis, to);
            const int begin = smaller(static_cast<int>(-round_down(-from)), end);
            const bool has_head = begin - from > 1e-3;
            const bool has_tail = to - end > 1e-3;
            first = begin - (has_head ? 1 : 0);
            count = end + (has_tail ? 1 : 0) - first;
            step_ = 1 / cell;
            tail_ = has_tail ? smaller(smaller(to - end, 1.0), cell) / cell : step_;
            head_ = has_head ? (begin - from) / cell : count == 1 ? tail_ : step_;
        }
    }

    void set_filter(const Axis& axis, double d) {
        const double scale = axis.scale();
        const double radius = support(R, scale) / 2;
        centre_ = !Wide && axis.f32_centres ? static_cast<float>((d + 0.5) * torch_scale(axis)) : (d + 0.5) * scale;
        step_ = 1 / larger(scale, 1.0);
        first = static_cast<int>(larger(centre_ - radius + 0.5, 0.0));
        count = larger(static_cast<int>(smaller<double>(centre_ + radius + 0.5, axis.input)) - first, 1);
        for (int k = 0; k < count; ++k) {
            total_ += filter(k);
        }
    }

    [[nodiscard]] double filter(int k) const {
        const double t = (first + k - centre_ + 0.5) * step_;
        if constexpr (R == Rule::box) {
            return t > -0.5 && t <= 0.5 ? 1 : 0;
        } else if constexpr (R == Rule::triangle) {
            return larger(1 - magnitude(t), 0.0);
        } else if constexpr (R == Rule::cubic) {
            return cubic(t, -0.5);
        } else {
            return t >= -3 && t < 3 ? lanczos(t) : 0;
        }
    }

    double centre_ = 0;
    double total_ = 0;
    double head_ = 1;
    double step_ = 1;
    double tail_ = 1;
};

}  // namespace pixfuse::ir
