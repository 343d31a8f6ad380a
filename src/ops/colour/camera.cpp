#include "pixfuse/camera.hpp"

#include <cmath>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/colour/yuv.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using graph::constant;
using graph::Source;
using ir::Pairing;
using std::int64_t;

Source memory_of(std::string_view operation, const Expr& plane, DType dtype) {
    const Source& source = graph::memory_operand(operation, "a plane", plane);
    if (plane.dtype() != dtype) {
        fail(operation, "a plane of this format must be {}, not {}", name_of(dtype), name_of(plane.dtype()));
    }
    return source;
}

/// A view of one channel, as half as many pixels of two.
void pair_up(AnyView& view) {
    if (view.shape.channels == 1 && view.shape.width % 2 == 0) {
        view.shape.width /= 2;
        view.shape.channels = 2;
        view.strides.channel = view.strides.pixel;
        view.strides.pixel *= 2;
    }
}

/// Luma, and then chroma as one source of two channels or two of one.
struct Planes {
    std::array<Source, 3> sources;
    int count = 0;
};

Planes split_alternating(const Source& given, bool chroma_first) {
    Source frame = given;
    pair_up(frame.view);
    if (frame.view.shape.channels != 2 || frame.view.shape.width % 2 != 0) {
        fail("yuv", "a YUYV or UYVY plane must be H x W x 2 or H x 2 W, for an even W, but it is {}",
             describe(given.view.shape));
    }
    Planes planes{{frame, frame}, 2};
    planes.sources[0].view = frame.view.channel(chroma_first ? 1 : 0);
    pair_up(planes.sources[1].view = frame.view.channel(chroma_first ? 0 : 1));
    return planes;
}

Planes split_buffer(const Source& frame, const ops::YuvLayout& layout) {
    const AnyView& view = frame.view;
    if (!layout.halves_height) {
        if (view.shape.channels != 1 || view.shape.height % 3 != 0) {
            fail("yuv", "an I444 frame in one plane must be 3 H x W, but it is {}", describe(view.shape));
        }
        Planes planes{{frame, frame, frame}, 3};
        for (int i = 0; i < planes.count; ++i) {
            planes.sources.at(i).view =
                view.crop({0, i * view.shape.height / 3, view.shape.width, view.shape.height / 3});
        }
        return planes;
    }
    if (view.shape.channels != 1 || view.shape.height % 3 != 0 || view.shape.width % 2 != 0) {
        fail("yuv", "a frame in one plane must be 3 H / 2 x W, for an even H and W, but it is {}",
             describe(view.shape));
    }
    const int64_t half_height = view.shape.height / 3;
    const int64_t width = view.shape.width;
    Planes planes{{frame, frame, frame}, layout.planes};
    planes.sources[0].view = view.crop({0, 0, width, 2 * half_height});
    AnyView& u = planes.sources[1].view = view.crop({0, 2 * half_height, width, half_height});
    if (layout.planes == 3) {
        if (view.strides.row != width * view.strides.pixel) {
            fail("yuv",
                 "an I420, YV12 or I010 frame in one plane must have no padding: give its three planes, each with its "
                 "pitch");
        }
        u.shape.width /= 2;
        u.strides.row /= 2;
        AnyView& v = planes.sources[2].view = u;
        v.data = static_cast<std::byte*>(u.data) + half_height * u.strides.row;
    }
    return planes;
}

Planes planes_of(std::span<const Expr> given, const ops::YuvLayout& layout) {
    const int wanted = layout.planes;
    if (std::ssize(given) != wanted && given.size() != 1) {
        fail("yuv", "this format has {} plane{}, but {} were given", wanted, wanted == 1 ? "" : "s", given.size());
    }
    Planes planes;
    for (const Expr& plane : given) {
        planes.sources.at(planes.count++) = memory_of("yuv", plane, layout.dtype());
    }
    if (wanted == 1) {
        return split_alternating(planes.sources[0], layout.is_swapped);
    }
    if (planes.count == 1) {
        planes = split_buffer(planes.sources[0], layout);
    }
    const Shape luma = planes.sources[0].view.shape;
    if (luma.channels != 1) {
        fail("yuv", "the Y plane must have 1 channel, but it is {}", describe(luma));
    }
    const Shape chroma = layout.halves_width
                             ? Shape{(luma.height + 1) / 2, (luma.width + 1) / 2, wanted == 2 ? 2 : 1, luma.batch}
                             : luma;
    for (int i = 1; i < planes.count; ++i) {
        AnyView& view = planes.sources.at(i).view;
        const Shape as_given = view.shape;
        if (wanted == 2) {
            pair_up(view);
        }
        if (view.shape != chroma) {
            fail("yuv", "the planes do not fit: for a Y plane of {}, plane {} must be {}, but it is {}", describe(luma),
                 i, describe(chroma), describe(as_given));
        }
        if (view.device != planes.sources[0].view.device) {
            fail("yuv", "the planes are on different devices, {} and {}", name_of(planes.sources[0].view.device),
                 name_of(view.device));
        }
    }
    return planes;
}

/// Each of R, G and B is `luma * (Y - black)`, plus its weights times U and V less their middle.
struct ToRgb : ops::YuvLevels {
    double luma = luma_step;
    double red_v = 2 * (1 - red) * chroma_step;
    double blue_u = 2 * (1 - blue) * chroma_step;
    double green_u = -blue_u * blue / (1 - red - blue);
    double green_v = -red_v * red / (1 - red - blue);
};

/// In fixed point, since a GPU converts to and from floats at an eighth of the rate at which it multiplies.
Expr rounded_rgb(const Expr& y, const Expr& u, const Expr& v, const ToRgb& m) {
    // The most that keeps every sum within s32.
    const int bits = m.white == 255 ? 21 : 19;
    const auto fixed = [&](double weight) { return static_cast<int64_t>(std::llround(std::ldexp(weight, bits))); };
    const Expr luma = y * constant(fixed(m.luma));
    const int64_t base = fixed(0.5) - fixed(m.luma) * m.black;
    // What a pair of pixels shares is added up first.
    const auto weighed = [&](const Expr& x, double weight, int64_t offset) {
        return x * constant(fixed(weight)) + constant(offset - fixed(weight) * m.middle);
    };
    const Expr green = weighed(u, m.green_u, base - fixed(m.green_v) * m.middle) + v * constant(fixed(m.green_v));
    const Expr rgb =
        graph::shift_right("yuv", merge({weighed(v, m.red_v, base), green, weighed(u, m.blue_u, base)}) + luma, bits);
    return m.white == 255 ? cast(rgb, DType::u8) : cast(minimum(rgb, constant(m.white)), DType::u16);
}

Expr real_rgb(const Expr& y, const Expr& u, const Expr& v, const ToRgb& m, DType dtype) {
    const auto less = [&](const Expr& x, int64_t offset) {
        return cast(x - constant(offset), std::max(dtype, DType::f32));
    };
    const Expr blue = less(u, m.middle);
    const Expr red = less(v, m.middle);
    const Expr chroma = merge(
        {red * constant(m.red_v), blue * constant(m.green_u) + red * constant(m.green_v), blue * constant(m.blue_u)});
    return cast(clamp(less(y, m.black) * constant(m.luma) + chroma, constant(0.0), constant(m.white)), dtype);
}

}  // namespace

Expr yuv(std::span<const Expr> planes, YuvFormat format, YuvMatrix matrix, YuvRange range, std::optional<DType> dtype) {
    const ops::YuvLayout layout("yuv", format);
    const ToRgb weights{{"yuv", matrix, range, layout.bits}};
    const auto [sources, count] = planes_of(planes, layout);
    const auto pairing = [](bool halved) { return halved ? Pairing::even : Pairing::none; };
    const ir::Sampling sampling{pairing(layout.halves_width), pairing(layout.halves_height)};
    const auto bits = [&](const Expr& x) {
        return layout.bits == 8    ? x
               : layout.shift != 0 ? graph::shift_right("yuv", x, layout.shift)
                                   : x & constant(weights.white);
    };
    const Expr y = bits(graph::load(sources[0], graph::Extent::pixels));
    const Expr chroma = bits(graph::load_paired(sources[1], sampling, y.shape()));
    Expr u = channel(chroma, 0);
    Expr v = count == 2 ? channel(chroma, 1) : bits(graph::load_paired(sources[2], sampling, y.shape()));
    if (layout.is_swapped && layout.planes > 1) {
        std::swap(u, v);
    }
    if (dtype && is_float(*dtype)) {
        return real_rgb(y, u, v, weights, *dtype);
    }
    const Expr rgb = rounded_rgb(y, u, v, weights);
    return dtype ? cast(rgb, *dtype) : rgb;
}

Expr unpack(const Expr& bytes, PackedFormat format, int64_t width) {
    if (format > PackedFormat::mono12_packed) {
        fail("unpack", "the format must be mono12p or mono12_packed, but it is number {}", static_cast<int>(format));
    }
    Source source = memory_of("unpack", bytes, DType::u8);
    AnyView& view = source.view;
    if (view.shape.channels != 1 || (view.strides.pixel != 1 && view.shape.width > 1)) {
        fail("unpack", "the bytes must be one channel, side by side in each row, but they are {}, {} bytes apart",
             describe(view.shape), view.strides.pixel);
    }
    if (width < 0 || width > 2 * view.shape.width / 3) {
        fail("unpack", "the width must be from 0 to {}, which is what rows of {} bytes hold, not {}",
             2 * view.shape.width / 3, view.shape.width, width);
    }
    const Shape shape{view.shape.height, width, 1, view.shape.batch};
    view.shape = {shape.height, (width + 1) / 2, 3, shape.batch};
    view.strides.pixel = 3;
    view.strides.channel = 1;
    const ir::Packing packing = format == PackedFormat::mono12p ? ir::Packing::mono12p : ir::Packing::mono12_packed;
    return graph::load_paired(std::move(source), {.x = Pairing::even, .packing = packing}, shape);
}

}  // namespace pixfuse
