#include "pixfuse/color.hpp"

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/colour/spaces.hpp"
#include "ops/filters/taps.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using enum ColorSpace;

constexpr std::array space_names{"rgb", "bgr", "rgba", "bgra", "gray", "hsv", "lab", "ycrcb", "yuv"};

std::string_view name_of(ColorSpace space) { return space_names.at(static_cast<std::size_t>(space)); }
int channels_of(ColorSpace space) { return space == ColorSpace::gray ? 1 : space == rgba || space == bgra ? 4 : 3; }
bool is_reversed(ColorSpace space) { return space == bgr || space == bgra; }

void check_space(ColorSpace space, DType dtype) {
    if (space > ColorSpace::yuv) {
        fail("convert_color", "there is no colour space number {}", static_cast<int>(space));
    }
    const bool takes_words = space >= ycrcb;
    if (space > ColorSpace::gray && !is_float(dtype) && dtype != DType::u8 && !(takes_words && dtype == DType::u16)) {
        fail("convert_color",
             "{} needs u8{} or floats, but the image is {}: divide it by its largest level to get floats from 0 to 1",
             name_of(space), takes_words ? ", u16" : "", pixfuse::name_of(dtype));
    }
}

ops::Channels rgb_of(const Expr& x, ColorSpace source) {
    if (source == ColorSpace::gray) {
        return {x, x, x};
    }
    ops::Channels given{channel(x, is_reversed(source) ? 2 : 0), channel(x, 1),
                        channel(x, is_reversed(source) ? 0 : 2)};
    if (source < ColorSpace::gray) {
        return given;
    }
    return source == hsv   ? ops::rgb_from_hsv(given, x.dtype())
           : source == lab ? ops::rgb_from_lab(given, x.dtype())
                           : ops::rgb_from_luma_chroma(given, source, x.dtype());
}

}  // namespace

Expr convert_color(const Expr& x, ColorSpace source, ColorSpace target) {
    const graph::Node& node = graph::image_operand("convert_color", x);
    const DType dtype = node.form.dtype;
    check_space(source, dtype);
    check_space(target, dtype);
    if (node.shape.channels != channels_of(source)) {
        fail("convert_color", "{} has {} channel{}, but the image has {}", name_of(source), channels_of(source),
             source == ColorSpace::gray ? "" : "s", node.shape.channels);
    }
    if (source == target) {
        return x;
    }
    ops::Channels made = rgb_of(x, source);
    if (target == ColorSpace::gray) {
        return pixfuse::gray(merge(made));
    }
    if (target > ColorSpace::gray) {
        made = target == hsv   ? ops::hsv_from_rgb(made, dtype)
               : target == lab ? ops::lab_from_rgb(made, dtype)
                               : ops::luma_chroma_from_rgb(made, target, dtype);
    } else if (is_reversed(target)) {
        std::swap(made[0], made[2]);
    }
    if (channels_of(target) == 3) {
        return cast(merge(made), dtype);
    }
    const Expr opaque = graph::constant(is_float(dtype) ? 1 : static_cast<std::int64_t>(graph::range_of(dtype).high));
    return cast(merge({made[0], made[1], made[2], channels_of(source) == 4 ? channel(x, 3) : opaque}), dtype);
}

Expr color_matrix(const Expr& x, const Matrix& matrix, const std::vector<double>& offset) {
    const graph::Node& node = graph::image_operand("color_matrix", x);
    if (matrix.columns != node.shape.channels || matrix.rows < 1 || matrix.rows > max_channels) {
        fail("color_matrix",
             "the matrix needs a column for each of the image's {} channels, and 1 to {} rows, but it is {} x {}",
             node.shape.channels, max_channels, matrix.rows, matrix.columns);
    }
    if (offset.size() > 1 && std::ssize(offset) != matrix.rows) {
        fail("color_matrix", "offset needs one number, or one for each of the matrix's {} rows, but it has {}",
             matrix.rows, offset.size());
    }
    ops::check_matrix("color_matrix", "the matrix", matrix);
    ops::check_matrix("color_matrix", "offset", {1, static_cast<int>(offset.size()), offset});
    std::vector<Expr> given;
    given.reserve(matrix.columns);
    for (int column = 0; column < matrix.columns; ++column) {
        given.push_back(channel(x, column));
    }
    std::vector<Expr> rows;
    for (int row = 0; row < matrix.rows; ++row) {
        Expr& sum = rows.emplace_back(offset.empty() ? 0.0 : offset[row % offset.size()]);
        for (int column = 0; column < matrix.columns; ++column) {
            sum = fma(given[column], matrix.values[row * matrix.columns + column], sum);
        }
    }
    return merge(rows);
}

Expr in_range(const Expr& x, const Expr& low, const Expr& high) {
    const auto at_most = [](const Expr& a, const Expr& b) {
        return graph::comparison("in_range", ir::Opcode::le, a, b);
    };
    return ops::across_channels(at_most(low, x) & at_most(x, high), detail::bit_and);
}

}  // namespace pixfuse
