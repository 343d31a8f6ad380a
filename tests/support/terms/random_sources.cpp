#include "support/terms/random_sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pixfuse/pixfuse.hpp"
#include "support/reference/resize.hpp"
#include "support/reference/windows.hpp"
#include "support/terms/windows.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

/// The references of windows and resamples read the low end of each sample. This allows for the rest: no filter gains
/// more than 3, and each of two passes may round the other way.
Term allowing_for(const Term& source, const Term& result) {
    Number doubt = 0;
    for (const Sample& sample : source.want().samples) {
        doubt = std::max(doubt, sample.high - sample.low);
    }
    Array want = result.want();
    const Number slack = doubt == 0 ? 0 : 3 * doubt + (is_float(want.dtype) ? 0 : 2);
    const auto stored = [&](Number value) { return round_to(want.dtype, std::max(value, lowest(want.dtype))); };
    for (Sample& sample : want.samples) {
        sample =
            std::isinf(doubt) ? Sample::anything() : Sample(stored(sample.low - slack), stored(sample.high + slack));
    }
    return {result.expr(), want, result.text()};
}

Term channels_of(const Term& x, int channels) {
    std::vector<Term> parts;
    parts.reserve(channels);
    for (int i = 0; i < channels; ++i) {
        parts.push_back(channel(x, (i + 1) % x.want().shape.channels));
    }
    return channels == x.want().shape.channels ? x : channels == 1 ? parts.front() : merge(parts);
}

}  // namespace

Term RandomSources::make(Family family, Shape shape, int depth) {
    return family == Family::windows     ? window(shape, depth)
           : family == Family::filters   ? filter(shape, depth)
           : family == Family::resamples ? resample(shape, depth)
                                         : camera(shape);
}

Term RandomSources::image(Shape shape) {
    const DType dtype = choice_.one_in(2) ? u8 : choice_.pick(arithmetic_dtypes);
    return upload_(data_.array(dtype, shape, data_.one_in(5) ? Values::few : Values::any));
}

Term RandomSources::source(Shape shape, int depth) {
    switch (depth == 0 ? 0 : choice_.between(0, 9)) {
        case 1:
        case 2: {
            const Op op = choice_.pick({Op::add, Op::subtract, Op::absdiff, Op::maximum, Op::greater});
            const Term x = source(shape, depth - 1);
            return apply(op, {x, choice_.one_in(3) ? Term(7) : image(shape)});
        }
        case 3: {
            const Term x = source(shape, depth - 1);
            return x - statistic(Stat::min, x);
        }
        case 4:
            return flip(transpose(source({shape.width, shape.height, shape.channels, shape.batch}, depth - 1)),
                        Flip::horizontal);
        case 5:
        case 6: {
            const Family family = choice_.pick({Family::windows, Family::resamples, Family::cameras});
            return shape.samples() == 0 ? image(shape) : make(family, shape, depth - 1);
        }
        default:
            return image(shape);
    }
}

Term RandomSources::window(Shape shape, int depth) {
    const int kind = choice_.between(0, 8);
    if (kind == 0) {
        return shape.samples() == 0 ? image(shape) : similarity(shape);
    }
    const int long_side = choice_.pick({1, 3, 3, 5, 7, 15, 17, 31});
    const int other_side = long_side > 7 ? choice_.pick({1, 3}) : choice_.pick({1, 3, 5, long_side});
    const WindowSize size = choice_.one_in(2) ? WindowSize(long_side, other_side) : WindowSize(other_side, long_side);
    const Term x = source(shape, depth);
    if (kind < 4) {
        return allowing_for(x, blurred(x, size));
    }
    if (kind < 7) {
        return allowing_for(x, smoothed(x, data_.pick({0.6, 1.5, 4.0}), size));
    }
    const std::vector<Term> both = moments(x, size);
    const Term deviation = allowing_for(x, both[1]);
    return kind == 7 ? deviation : x - (allowing_for(x, both[0]) + deviation);
}

Term RandomSources::similarity(Shape shape) {
    const SsimLike like = choice_.pick({SsimLike::wang, SsimLike::skimage});
    const int margin = like == SsimLike::wang ? 10 : 6;
    const Shape outer{shape.height + margin, shape.width + margin, shape.channels, shape.batch};
    const Term a = upload_(data_.array(u8, outer));
    const Term b = apply(Op::maximum, {a, upload_(data_.array(u8, outer))});
    Array want = reference::ssim_map(a.want(), b.want(), nullptr, 255, like);
    want.dtype = f32;
    for (Sample& sample : want.samples) {
        sample = {round_to(f32, sample.low - 2e-4), round_to(f32, sample.low + 2e-4)};
    }
    return {ssim_map(a.expr(), b.expr(), {.like = like, .per_channel = true}), want,
            fmt::format("ssim_map({}, {}, margin={})", a.text(), b.text(), margin)};
}

Term RandomSources::resample(Shape shape, int depth) {
    const auto side = [&](std::int64_t length) {
        const std::int64_t shrunk = length * (length < 16 ? data_.between(2, 30) : 2);
        return std::max<std::int64_t>(
            data_.pick({length, 2 * length, length / 3, length * 3 / 2 + 1, length - 1, shrunk}), 1);
    };
    const Shape from{side(shape.height), side(shape.width), shape.channels, shape.batch};
    if ((shape.channels == 1 || shape.channels == 3) && choice_.one_in(4)) {
        return tensor(shape, from);
    }
    const int index = choice_.between(0, static_cast<int>(all_resize_options().size()) - 1);
    const ResizeOptions options = all_resize_options()[index];
    const Term given = source(from, depth);
    // Whether a filtered bool is 0 depends on the last bit of a float.
    const Term x = given.want().dtype == boolean && options.filter != Filter::nearest ? cast(given, u8) : given;
    const Size size{shape.height, shape.width};
    return pinned(allowing_for(
        x, {resize(x.expr(), size, options), resized(x.want(), size, options),
            fmt::format("resize({}, {} x {}, {})", x.text(), size.height, size.width, resize_option_names()[index])}));
}

Term RandomSources::tensor(Shape shape, Shape from) {
    const auto how =
        choice_.pick<ResizeOptions>({{Filter::bilinear}, {Filter::bicubic}, {Filter::bilinear, Like::opencv}});
    const bool swaps = choice_.one_in(2);
    const Term x = from.channels == 3 && choice_.one_in(3)
                       ? pinned(random_yuv(upload_, data_, YuvFormat::nv12, YuvMatrix::bt709, YuvRange::limited, from))
                       : upload_(data_.array(u8, from));
    const Size size{shape.height, shape.width};
    const Array bytes = resized(x.want(), size, how);
    const Array want = make_array(f32, shape, [&](Index at) {
        at.channel = swaps ? shape.channels - 1 - at.channel : at.channel;
        const Number value = (bytes[at].low / 255 - 0.45) / 0.25;
        return Sample(round_to(f32, value - 1e-6), round_to(f32, value + 1e-6));
    });
    return pinned({to_tensor(x.expr(), size,
                             {.mean = {0.45}, .std = {0.25}, .swap_rb = swaps, .filter = how.filter, .like = how.like}),
                   want,
                   fmt::format("to_tensor({}, {} x {}, filter={}, like={}, swap_rb={})", x.text(), size.height,
                               size.width, static_cast<int>(how.filter), static_cast<int>(how.like), swaps)});
}

Term RandomSources::camera(Shape shape) {
    // An odd corner starts at the second pixel of a pair.
    const Box box{choice_.pick({0, 0, 1, 2}), choice_.pick({0, 0, 1}), shape.width, shape.height};
    Shape whole{box.y + box.height, box.x + box.width, 1, shape.batch};
    Term frame;
    if (choice_.one_in(shape.channels == 1 ? 2 : 6)) {
        frame = random_packed(upload_rows_, data_, choice_.pick({PackedFormat::mono12p, PackedFormat::mono12_packed}),
                              whole);
    } else {
        const auto format = static_cast<YuvFormat>(choice_.between(0, static_cast<int>(YuvFormat::i010)));
        const auto matrix = static_cast<YuvMatrix>(choice_.between(0, 2));
        const auto range = static_cast<YuvRange>(choice_.between(0, 1));
        whole.width += format == YuvFormat::yuyv || format == YuvFormat::uyvy ? whole.width % 2 : 0;
        frame = pinned(random_yuv(upload_, data_, format, matrix, range, whole));
    }
    return channels_of(crop(frame, box), shape.channels);
}

Term RandomSources::pinned(const Term& term) const {
    if (std::ranges::all_of(term.want().samples, &Sample::is_exact)) {
        return term;
    }
    Array got = read_back(eval(stream_, term.expr()));
    if (const std::string faults = differences(got, term.want()); !faults.empty()) {
        throw InternalError(fmt::format("WRONG: {}\n{}", term.text(), faults));
    }
    got.range = term.want().range;
    return {term.expr(), got, term.text()};
}

void RandomSources::add_regions(const Term& x, const Term& mask, std::vector<Term>& terms) {
    const auto height = static_cast<int>(x.want().shape.height);
    const auto width = static_cast<int>(x.want().shape.width);
    const bool by_corners = choice_.one_in(2);
    BoxSet regions;
    std::vector<Number> numbers;
    for (int k = data_.between(2, 4); k > 0; --k) {
        const int left = data_.one_in(4) ? 0 : data_.between(-2, width);
        const int top = data_.one_in(4) ? 0 : data_.between(-1, height / 2);
        const int right = left + data_.between(0, width + 2);
        const int bottom = top + data_.between(1, height + 2);
        numbers.insert(numbers.end(), {1.0L * left, 1.0L * top, 1.0L * (by_corners ? right : right - left),
                                       1.0L * (by_corners ? bottom : bottom - top)});
        const auto clip_x = [&](int at) { return std::clamp(at, 0, width); };
        const auto clip_y = [&](int at) { return std::clamp(at, 0, height); };
        regions.clipped.push_back(
            {clip_x(left), clip_y(top), clip_x(right) - clip_x(left), clip_y(bottom) - clip_y(top)});
        regions.text += fmt::format("({} {} to {} {})", left, top, right, bottom);
    }
    const Array table = array_of(choice_.pick({s32, s64, f32, f64}), {std::ssize(regions.clipped), 4}, numbers);
    const Term corners = choice_.one_in(2) ? upload_(table) : input(Stream::cpu(), table);
    regions.boxes = {corners.expr(), by_corners ? BoxFormat::xyxy : BoxFormat::xywh};
    regions.text += corners.text();
    if (choice_.one_in(5)) {
        terms.push_back(histogram(x, choice_.pick({7, 256}), {-100.5, 300}, mask, regions));
        return;
    }
    for (int count = choice_.between(1, 3); count > 0; --count) {
        terms.push_back(
            statistic(static_cast<Stat>(choice_.between(0, static_cast<int>(Stat::max_y))), x, mask, regions));
    }
}

}  // namespace pixfuse::test
