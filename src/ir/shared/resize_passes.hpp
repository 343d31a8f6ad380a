#pragma once

// The arithmetic of a resize: a horizontal pass, and then a vertical one over its results. An output is
// `finish` of `start` with each tap added in order. Both back ends compile this file.

#include "ir/shared/boxes.hpp"
#include "ir/shared/resize_taps.hpp"

namespace pixfuse::ir {

/// Nearest: the one tap.
template <class T>
struct CopyPass {
    using In = T;
    using Weight = int;
    using Sum = T;
    using Out = T;

    static Weight weight(double /*exact*/) { return 1; }
    static Sum start() { return T(); }
    static Sum add(Sum /*sum*/, Weight /*weight*/, In sample) { return sample; }
    static Out finish(Sum sum) { return sum; }
};

template <class T>
struct RealPass {
    using In = T;
    using Weight = T;
    using Sum = T;
    using Out = T;

    static Weight weight(double exact) { return static_cast<T>(exact); }
    static Sum start() { return 0; }
    static Sum add(Sum sum, Weight weight, In sample) { return sum + weight * sample; }
    static Out finish(Sum sum) { return sum; }
};

struct PillowPass {
    using In = unsigned char;
    using Weight = int;
    using Sum = int;
    using Out = unsigned char;
    static constexpr int bits = 22;

    static Weight weight(double exact) { return static_cast<int>(exact * (1 << bits) + (exact < 0 ? -0.5 : 0.5)); }
    static Sum start() { return 1 << (bits - 1); }
    static Sum add(Sum sum, Weight weight, In sample) { return sum + weight * sample; }
    static Out finish(Sum sum) { return static_cast<Out>(smaller(larger(sum >> bits, 0), 255)); }
};

/// 16 bits hold what passes between OpenCV's passes, but a GPU would spend instructions on keeping it that narrow.
#ifdef __CUDACC__
using OpenCvMiddle = unsigned;
#else
using OpenCvMiddle = unsigned short;
#endif

struct OpenCvHorizontal {
    using In = unsigned char;
    using Weight = int;
    using Sum = int;
    using Out = OpenCvMiddle;

    static Weight weight(double exact) { return static_cast<int>(nearest_even(exact * 2048)); }
    static Sum start() { return 0; }
    static Sum add(Sum sum, Weight weight, In sample) { return sum + weight * sample; }
    static Out finish(Sum sum) { return static_cast<Out>(sum >> 4); }
};

struct OpenCvVertical {
    using In = OpenCvMiddle;
    using Weight = OpenCvMiddle;
    using Sum = OpenCvMiddle;
    using Out = unsigned char;

    static Weight weight(double exact) { return static_cast<Weight>(OpenCvHorizontal::weight(exact)); }
    static Sum start() { return 2; }
    static Sum add(Sum sum, Weight weight, In sample) { return sum + (unsigned{weight} * sample >> 16); }
    static Out finish(Sum sum) { return static_cast<Out>(sum >> 2); }
};

/// What the sizes of an item decide about OpenCV's area of u8. Its three filters all run in f32, which holds the
/// integers of two of them exactly.
struct AreaRounding {
    Area area = Area::fractional;
    float factor = 1;
    /// Added before rounding to even, it makes a tie between multiples of 1/4 round up.
    float nudge = 0;

    AreaRounding() = default;
    AreaRounding(const Axis& horizontal, const Axis& vertical, bool halves_round_up) : area(horizontal.area) {
        if (area == Area::whole) {
            const auto columns = horizontal.input / horizontal.output;
            const auto rows = vertical.input / vertical.output;
            factor = 1 / static_cast<float>(columns * rows);
            nudge = halves_round_up && columns == 2 && rows == 2 ? 0.125F : 0;
        } else if (area == Area::enlarging) {
            factor = 0.25F;
            nudge = 0.125F;
        }
    }
};

struct AreaHorizontal : RealPass<float> {
    AreaRounding rounding;

    [[nodiscard]] Weight weight(double exact) const {
        return static_cast<float>(rounding.area == Area::enlarging ? OpenCvHorizontal::weight(exact)
                                  : rounding.area == Area::whole   ? 1
                                                                   : exact);
    }
};

struct AreaVertical : AreaHorizontal {
    using Out = unsigned char;

    [[nodiscard]] Sum add(Sum sum, Weight weight, In sample) const {
        if (rounding.area == Area::enlarging) {
            return sum + static_cast<float>(static_cast<int>(weight) * (static_cast<int>(sample) >> 4) >> 16);
        }
        return sum + weight * sample;
    }

    [[nodiscard]] Out finish(Sum sum) const {
        const float rounded = (sum * rounding.factor + rounding.nudge + 0x1.8p23F) - 0x1.8p23F;
        return static_cast<Out>(smaller(static_cast<int>(rounded), 255));
    }
};

template <class HorizontalPass, class VerticalPass = HorizontalPass>
struct Passes {
    using Horizontal = HorizontalPass;
    using Vertical = VerticalPass;

    static Horizontal horizontal(const AreaRounding& /*rounding*/) { return {}; }
    static Vertical vertical(const AreaRounding& /*rounding*/) { return {}; }
};

struct AreaPasses : Passes<AreaHorizontal, AreaVertical> {
    static Horizontal horizontal(const AreaRounding& rounding) { return {{}, rounding}; }
    static Vertical vertical(const AreaRounding& rounding) { return {horizontal(rounding)}; }
};

/// When the vertical pass comes first, which only Pillow's rounding between the passes shows.
enum class Order : short { horizontal_first, pillow12, pillow13 };

/// What a library does at certain sizes, which may be known only on the GPU.
struct Quirks {
    Order order = Order::horizontal_first;
    /// Whether OpenCV's area of 2 x 2 rounds ties up, as it does for 1, 3 and 4 channels.
    bool halves_round_up = true;
    /// Whether a widening filter's centres are worked out in f32, as torch does.
    bool f32_centres = false;
};

/// The two axes of one item.
struct Axes {
    Placed placed;
    Axis horizontal;
    Axis vertical;
    AreaRounding rounding;
    bool vertical_first = false;

    Axes(Rule rule, const Fitting& fitting, const Region& region, Quirks quirks)
        : placed(fitting.place(region.height, region.width)),
          horizontal{region.width, placed.horizontal.length, false},
          vertical{region.height, placed.vertical.length, true} {
        if (rule == Rule::opencv_area && horizontal.output != 0) {
            horizontal.area = vertical.area = area_of(horizontal, vertical);
            rounding = AreaRounding(horizontal, vertical, quirks.halves_round_up);
        }
        // Past this side, rounding could move a tile's taps further than the one sample that is spare for it.
        constexpr int longest = 1 << 22;
        horizontal.f32_centres = quirks.f32_centres && horizontal.input < longest;
        vertical.f32_centres = quirks.f32_centres && vertical.input < longest;
        if (quirks.order != Order::horizontal_first && vertical.output < vertical.input &&
            horizontal.output != horizontal.input) {
            vertical_first = quirks.order == Order::pillow12
                                 ? vertical.input > 100LL * horizontal.input
                                 : vertical.input - vertical.output > 2 * (horizontal.input - horizontal.output);
        }
    }
};

}  // namespace pixfuse::ir
