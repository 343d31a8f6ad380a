// The sweep's filters, morphology and colour.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pixfuse/pixfuse.hpp"
#include "sweep/operations.hpp"

namespace bench {
namespace {

using fmt::format;
using px::Border;
using px::ColorSpace;
using Chosen = const px::Selection&;

std::string as_json(const std::vector<double>& values, int columns) {
    std::vector<std::string> rows;
    for (auto row = values.begin(); row != values.end(); row += columns) {
        rows.push_back(format("[{}]", fmt::join(row, row + columns, ",")));
    }
    return fmt::to_string(fmt::join(rows, ","));
}

Picture with_channels(const Picture& x, int channels) {
    return {x.dtype, {x.shape.height, x.shape.width, channels, x.shape.batch}};
}

}  // namespace

Operation draw_linear_filter(Random& random, const Picture& x) {
    const auto named = random.pick<Named<Border>>({{"reflect", Border::reflect},
                                                   {"symmetric", Border::symmetric},
                                                   {"edge", Border::edge},
                                                   {"wrap", Border::wrap},
                                                   {"constant", Border::constant}});
    const px::BorderOptions border{named.second};
    const std::string bordered = format(R"("border":"{}")", named.first);
    const int side = random.pick({3, 3, 5, 7, 11, 15});
    const std::vector<double> weights = filter_weights(side);
    const std::vector<double> line(weights.begin(), weights.begin() + side);
    const auto both = [](const px::Gradient& gradient) { return Exprs{gradient.dx, gradient.dy}; };
    return with_arithmetic(random.pick({
        image_function(
            "neighbor", x, 1, [=](Views v) { return px::neighbor(v[0], 1, -side, border); },
            format(R"("dy":1,"dx":{},{})", -side, bordered)),
        image_function(
            "filter2d", x, 1, [=](Views v) { return px::filter2d(v[0], {side, side, weights}, border); },
            format(R"("kernel":[{}],{})", as_json(weights, side), bordered)),
        image_function(
            "separable_filter", x, 1, [=](Views v) { return px::separable_filter(v[0], line, line, border); },
            format(R"("row":{0},"column":{0},{1})", as_json(line, side), bordered)),
        Operation{"sobel", bordered, {x}, [=](Views v, Chosen) { return both(px::sobel(v[0], 3, border)); }},
        Operation{"scharr", bordered, {x}, [=](Views v, Chosen) { return both(px::scharr(v[0], border)); }},
        image_function(
            "laplacian", x, 1, [=](Views v) { return px::laplacian(v[0], 1, border); }, bordered),
        image_function(
            "pyr_down", x, 1, [=](Views v) { return px::pyr_down(v[0], border); }, bordered),
        image_function("pyr_up", x, 1, [](Views v) { return px::pyr_up(v[0]); }),
    }));
}

Operation draw_nonlinear_filter(Random& random, const Picture& x) {
    const int side = random.pick({3, 3, 5, 7, 15, 51});
    const int small = random.pick({3, 5, 7});
    const auto morphology = [&](const char* name, px::Expr (*function)(const px::Expr&, const px::Footprint&)) {
        return image_function(
            name, x, 1, [=](Views v) { return function(v[0], side); }, format(R"("window":{})", side));
    };
    return with_arithmetic(random.pick({
        morphology("erode", px::erode),
        morphology("dilate", px::dilate),
        morphology("opening", px::opening),
        morphology("closing", px::closing),
        image_function(
            "median_blur", x, 1, [=](Views v) { return px::median_blur(v[0], small); },
            format(R"("window":{})", small)),
        image_function(
            "bilateral", x, 1, [=](Views v) { return px::bilateral(v[0], small, 30, 2); },
            format(R"("window":{},"sigma_color":30,"sigma_space":2)", small)),
    }));
}

Operation draw_colour(Random& random, const Picture& x) {
    const Picture rgb = with_channels(x, 3);
    const auto target = random.pick<Named<ColorSpace>>(
        {{"bgra", ColorSpace::bgra}, {"hsv", ColorSpace::hsv}, {"lab", ColorSpace::lab}, {"ycrcb", ColorSpace::ycrcb}});
    const std::vector<double> weights = filter_weights(3);
    return random.pick({
        with_arithmetic(image_function(
            "convert_color", rgb, 1, [=](Views v) { return px::convert_color(v[0], ColorSpace::rgb, target.second); },
            format(R"("source":"rgb","target":"{}")", target.first))),
        image_function(
            "color_matrix", rgb, 1, [=](Views v) { return px::color_matrix(v[0], {3, 3, weights}); },
            format(R"("matrix":[{}])", as_json(weights, 3))),
        image_function(
            "in_range", x, 1, [](Views v) { return px::in_range(v[0], 0, 100); }, R"("low":0,"high":100)"),
        with_arithmetic(image_function(
            "demosaic", with_channels(x, 1), 1, [](Views v) { return px::demosaic(v[0], px::BayerPattern::rggb); },
            R"("pattern":"rggb")")),
        Operation{"to_yuv",
                  R"("format":"nv12","matrix":"bt709","range":"limited")",
                  {{px::DType::u8, rgb.shape}},
                  [](Views v, Chosen) {
                      return px::to_yuv(v[0], px::YuvFormat::nv12, px::YuvMatrix::bt709, px::YuvRange::limited);
                  }},
    });
}

}  // namespace bench
