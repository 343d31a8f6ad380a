// The filters of `RandomSources`.

#include <algorithm>

#include "support/terms/filters.hpp"
#include "support/terms/random_sources.hpp"

namespace pixfuse::test {

BorderOptions RandomSources::border_for(const Term& x) {
    const Border border = choice_.pick(all_borders);
    const int fill = choice_.pick({0, 1, 100});
    return {border, border == Border::constant ? std::min<double>(fill, highest(x.want().dtype)) : 0};
}

std::vector<double> RandomSources::weights(int count) {
    std::vector<double> all(count);
    std::ranges::generate(all, [&] { return data_.between(-40, 60) / 64.0; });
    return all;
}

Term RandomSources::filter_source(Shape shape, int depth) {
    switch (depth == 0 ? 0 : choice_.between(0, 7)) {
        case 0:
            return image(shape);
        case 1:
            return source(shape, depth);
        case 2: {
            const Op op = choice_.pick({Op::add, Op::absdiff, Op::minimum, Op::greater});
            const Term x = filter(shape, depth - 1);
            return apply(op, {x, choice_.one_in(4) ? slanted_coordinates(x) : filter_source(shape, depth - 1)});
        }
        case 3:
            return cast(filter(shape, depth - 1), DType::u8);
        default:
            return filter(shape, depth - 1);
    }
}

Term RandomSources::filter(Shape shape, int depth) {
    const int kind = choice_.between(0, 9);
    if (kind >= 8) {
        return reshaping_filter(shape, depth);
    }
    const Term x = filter_source(shape, depth);
    const BorderOptions border = border_for(x);
    const int long_side = choice_.pick({2, 3, 3, 3, 4, 5, 5, 7, 9, 22});
    const int other_side = long_side > 5 ? choice_.pick({1, 2, 3}) : choice_.pick({1, 3, long_side, long_side});
    const WindowSize size = choice_.one_in(2) ? WindowSize(long_side, other_side) : WindowSize(other_side, long_side);
    switch (kind) {
        case 0: {
            const int dy = choice_.one_in(8) ? 200 : choice_.between(-3, 3);
            const Term moved = neighbor(x, dy, choice_.pick({-11, -2, -1, 0, 1, 1, 5}), border);
            return choice_.one_in(2) ? moved : x - moved;
        }
        case 1:
            return pinned(filter2d(x, {size.height, size.width, weights(size.height * size.width)}, border));
        case 2: {
            const std::vector<double> row = weights(size.width);
            return pinned(separable_filter(x, row, weights(size.height), border));
        }
        case 3: {
            const std::vector<Term> both = sobel(x, border);
            return choice_.one_in(2) ? both[choice_.between(0, 1)] : apply(Op::maximum, both);
        }
        case 4:
            return median_blur(x, {std::min(size.height | 1, 15), std::min(size.width | 1, 15)}, border);
        default:
            Footprint window(size);
            if (kind == 5) {
                window.selected = {size.height, size.width, std::vector<double>(size.height * size.width)};
                std::ranges::generate(window.selected->values, [&] { return choice_.between(0, 1); });
                window.selected->values.front() = 1;
            }
            return choice_.one_in(2) ? erode(x, window) : dilate(x, window);
    }
}

Term RandomSources::reshaping_filter(Shape shape, int depth) {
    const auto before = [&](std::int64_t length, int step) {
        return std::max<std::int64_t>(length * step - data_.between(0, step - 1), 0);
    };
    const auto of_size = [&](std::int64_t height, std::int64_t width) {
        return filter_source({height, width, shape.channels, shape.batch}, depth);
    };
    const int kind = choice_.between(0, 3);
    if (kind == 0 && shape.channels == 3 && std::min(shape.height, shape.width) >= 3) {
        const DType dtype = choice_.pick({DType::u8, DType::u16});
        return demosaic(upload_(data_.array(dtype, {shape.height, shape.width, 1, shape.batch})),
                        static_cast<BayerPattern>(choice_.between(0, 3)));
    }
    if (kind == 1) {
        const auto margin = [&](std::int64_t length) {
            return data_.between(0, std::clamp<int>((length - 1) / 2, 0, 9));
        };
        const Margins margins{margin(shape.height), margin(shape.height), margin(shape.width), margin(shape.width)};
        const Term x = of_size(shape.height - margins.top - margins.bottom, shape.width - margins.left - margins.right);
        return pad(x, margins, shape.samples() == 0 ? BorderOptions{Border::constant} : border_for(x));
    }
    const Size step = kind == 2 ? choice_.pick<Size>({{2, 2}, {1, 2}, {2, 1}, {3, 2}}) : Size{2, 2};
    const std::int64_t height = before(shape.height, static_cast<int>(step.height));
    const Term x = of_size(height, before(shape.width, static_cast<int>(step.width)));
    // The mean of 64-bit integers is taken in f64, and that of bools is not a bool.
    const bool has_mean = x.want().dtype != DType::s64 && x.want().dtype != DType::boolean;
    return kind == 2 || !has_mean ? subsample(x, step) : pyr_down(x, border_for(x));
}

}  // namespace pixfuse::test
