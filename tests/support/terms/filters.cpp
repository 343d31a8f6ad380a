#include "support/terms/filters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/node.hpp"

namespace pixfuse::test {
namespace {

using std::int64_t;

/// Steps back into the line one reflection at a time. It is -1 for the constant.
int64_t inside(int64_t i, int64_t length, Border border) {
    while (i < 0 || i >= length) {
        if (border == Border::constant) {
            return -1;
        }
        if (border == Border::edge || length == 1) {
            i = std::clamp<int64_t>(i, 0, length - 1);
        } else if (border == Border::wrap) {
            i += i < 0 ? length : -length;
        } else {
            const int repeated = border == Border::symmetric ? 1 : 0;
            i = i < 0 ? -i - repeated : 2 * (length - 1) - i + repeated;
        }
    }
    return i;
}

Sample sample_at(const Array& x, Index at, int dy, int dx, const BorderOptions& border) {
    at.y = inside(at.y + dy, x.shape.height, *border.border);
    at.x = inside(at.x + dx, x.shape.width, *border.border);
    return at.y < 0 || at.x < 0 ? Sample(border.fill) : x[at];
}

/// The dtype and the range are the library's own: other tests check those.
template <class SampleAt>
Term term_of(const Expr& expr, Shape shape, const std::string& text, const Term& x, SampleAt sample) {
    Array want = make_array(expr.dtype(), shape, sample);
    if (!is_float(want.dtype)) {
        want.range = {static_cast<Number>(expr.node()->range.low), static_cast<Number>(expr.node()->range.high)};
    }
    return {expr, want, fmt::format("{} of ({})", text, x.text())};
}

std::string describe(std::string_view name, int64_t height, int64_t width, const BorderOptions& border) {
    return fmt::format("{} {} x {}, border {} fill {},", name, height, width, static_cast<int>(*border.border),
                       border.fill);
}

/// A float sum may round once for each tap.
Sample weighted_sum(const Array& x, Index at, const Matrix& kernel, const BorderOptions& border, DType dtype) {
    Sample sum;
    Number size = 0;
    for (int i = 0; i < std::ssize(kernel.values); ++i) {
        const Sample tap =
            sample_at(x, at, i / kernel.columns - kernel.rows / 2, i % kernel.columns - kernel.columns / 2, border);
        const Number weight = kernel.values[i];
        sum = {sum.low + weight * (weight < 0 ? tap.high : tap.low),
               sum.high + weight * (weight < 0 ? tap.low : tap.high)};
        size += std::abs(weight) * std::max(std::abs(tap.low), std::abs(tap.high));
    }
    if (!is_float(dtype)) {
        return sum;
    }
    const Number slack = size * (3 + std::ssize(kernel.values)) * (dtype == DType::f64 ? 0x1p-53 : 0x1p-24);
    return size < highest(dtype) && std::isfinite(size)
               ? Sample(round_to(dtype, sum.low - slack), round_to(dtype, sum.high + slack))
               : Sample::anything();
}

Term summed(const Expr& expr, std::string_view name, const Term& x, const Matrix& kernel, const BorderOptions& border) {
    return term_of(expr, x.want().shape, describe(name, kernel.rows, kernel.columns, border), x,
                   [&](Index at) { return weighted_sum(x.want(), at, kernel, border, expr.dtype()); });
}

Matrix product(const std::vector<double>& row, const std::vector<double>& column) {
    Matrix kernel(static_cast<int>(column.size()), static_cast<int>(row.size()), {});
    for (const double vertical : column) {
        std::ranges::transform(row, std::back_inserter(kernel.values), [&](double x) { return x * vertical; });
    }
    return kernel;
}

/// The sample that is `share` of the way through the sorted window.
Term ranked(const Expr& expr, const Term& x, const Footprint& window, double share, const BorderOptions& border) {
    const int height = window.size.height;
    const int width = window.size.width;
    const std::string name = fmt::format("rank {}{}", share, window.selected ? " in part of" : "");
    return term_of(expr, x.want().shape, describe(name, height, width, border), x, [&](Index at) {
        std::vector<Number> lows;
        std::vector<Number> highs;
        bool has_nan = false;
        for (int i = 0; i < height * width; ++i) {
            if (!window.selected || window.selected->values[i] != 0) {
                const Sample tap = sample_at(x.want(), at, i / width - height / 2, i % width - width / 2, border);
                if (tap.is_anything()) {
                    return tap;
                }
                has_nan = has_nan || std::isnan(tap.low);
                lows.push_back(round_to(x.want().dtype, tap.low));
                highs.push_back(round_to(x.want().dtype, tap.high));
            }
        }
        const auto pick = [&](std::vector<Number>& values) {
            const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
            std::ranges::nth_element(values, place);
            return *place;
        };
        return has_nan ? Sample(std::nanl("")) : Sample(pick(lows), pick(highs));
    });
}

}  // namespace

Term neighbor(const Term& x, int dy, int dx, const BorderOptions& border) {
    return term_of(neighbor(x.expr(), dy, dx, border), x.want().shape, describe("neighbor", dy, dx, border), x,
                   [&](Index at) { return sample_at(x.want(), at, dy, dx, border); });
}

Term pad(const Term& x, Margins margins, const BorderOptions& border) {
    Shape shape = x.want().shape;
    shape.height += margins.top + margins.bottom;
    shape.width += margins.left + margins.right;
    return term_of(pad(x.expr(), margins, border), shape, describe("pad", margins.top, margins.left, border), x,
                   [&](Index at) { return sample_at(x.want(), at, -margins.top, -margins.left, border); });
}

Term filter2d(const Term& x, const Matrix& kernel, const BorderOptions& border) {
    return summed(filter2d(x.expr(), kernel, border), "filter2d", x, kernel, border);
}

Term separable_filter(const Term& x, const std::vector<double>& row, const std::vector<double>& column,
                      const BorderOptions& border) {
    return summed(separable_filter(x.expr(), row, column, border), "separable", x, product(row, column), border);
}

Term median_blur(const Term& x, WindowSize window, const BorderOptions& border) {
    return ranked(median_blur(x.expr(), window, border), x, window, 0.5, border);
}

Term pyr_down(const Term& x, const BorderOptions& border) {
    const std::vector<double> line{0.0625, 0.25, 0.375, 0.25, 0.0625};
    const Matrix kernel = product(line, line);
    const Expr expr = pyr_down(x.expr(), border);
    Shape shape = x.want().shape;
    shape.height = (shape.height + 1) / 2;
    shape.width = (shape.width + 1) / 2;
    return term_of(expr, shape, describe("pyr_down", 5, 5, border), x, [&](Index at) {
        const Sample sum =
            weighted_sum(x.want(), {2 * at.y, 2 * at.x, at.channel, at.item}, kernel, border, expr.dtype());
        return is_float(expr.dtype()) ? sum : Sample(std::floor(sum.low + 0.5), std::floor(sum.high + 0.5));
    });
}

std::vector<Term> sobel(const Term& x, const BorderOptions& border) {
    const auto [dx, dy] = sobel(x.expr(), 3, border);
    return {summed(dx, "sobel dx", x, product({-1, 0, 1}, {1, 2, 1}), border),
            summed(dy, "sobel dy", x, product({1, 2, 1}, {-1, 0, 1}), border)};
}

Term erode(const Term& x, const Footprint& window) {
    return ranked(erode(x.expr(), window), x, window, 0, {Border::constant, INFINITY});
}

Term dilate(const Term& x, const Footprint& window) {
    return ranked(dilate(x.expr(), window), x, window, 1, {Border::constant, -INFINITY});
}

Term subsample(const Term& x, Size step) {
    Shape shape = x.want().shape;
    shape.height = (shape.height + step.height - 1) / step.height;
    shape.width = (shape.width + step.width - 1) / step.width;
    return term_of(subsample(x.expr(), step), shape, fmt::format("every {} x {}", step.height, step.width), x,
                   [&](Index at) { return x.want()[{at.y * step.height, at.x * step.width, at.channel, at.item}]; });
}

Term demosaic(const Term& raw, BayerPattern pattern) {
    const std::string_view cells = std::array{"rggb", "bggr", "grbg", "gbrg"}.at(static_cast<int>(pattern));
    Shape shape = raw.want().shape;
    shape.channels = 3;
    return term_of(demosaic(raw.expr(), pattern), shape, std::string(cells), raw, [&](Index at) {
        const int64_t y = std::clamp<int64_t>(at.y, 1, shape.height - 2);
        const int64_t x = std::clamp<int64_t>(at.x, 1, shape.width - 2);
        const auto has_colour = [&](int64_t row, int64_t column) {
            return cells[row % 2 * 2 + column % 2] == std::string_view("rgb")[at.channel];
        };
        Number sum = 0;
        int count = 0;
        for (int i = 0; i < 9; ++i) {
            if (has_colour(y, x) ? i == 4 : has_colour(y + i / 3 - 1, x + i % 3 - 1)) {
                sum += raw.want()[{y + i / 3 - 1, x + i % 3 - 1, 0, at.item}].low;
                ++count;
            }
        }
        return std::floor(sum / count + 0.5);
    });
}

Term slanted_coordinates(const Term& like) {
    const auto [x, y] = coordinates(like.expr());
    const Expr slanted = x + y * 3;
    return term_of(slanted, slanted.shape(), "coordinates", like, [](Index at) { return at.x + 3 * at.y; });
}

}  // namespace pixfuse::test
