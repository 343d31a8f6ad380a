#include "cases.hpp"

#include <algorithm>

#include "pixfuse/pixfuse.hpp"

namespace bench {
namespace {

using px::DType;
using namespace usual_inputs;

constexpr Input mask{DType::u8, Fill::mask};
constexpr Input flat{DType::u8, Fill::flat};

Exprs masked_norms(Views x) {
    const px::Expr a = x[0];
    const px::Expr b = x[1];
    const px::NormDiffOptions selected{.mask = x[2]};
    return {px::norm_diff(a, b, px::Norm::inf, selected), px::norm_diff(a, b, px::Norm::l1, selected),
            px::norm_diff(a, b, px::Norm::l2, selected)};
}

template <bool per_channel>
Exprs masked_l2(Views x) {
    return {px::norm_diff(x[0], x[1], px::Norm::l2, {.mask = x[2], .per_channel = per_channel})};
}

Exprs sum(Views x) { return {px::sum(x[0])}; }
Exprs count_nonzero(Views x) { return {px::count_nonzero(x[0])}; }

Exprs mean_std(Views x) {
    const auto moments = px::mean_std(x[0]);
    return {moments.mean, moments.std};
}

Exprs min_max_loc(Views x) {
    const auto at = px::min_max_loc(x[0]);
    return {at.min, at.max, at.min_loc.x, at.min_loc.y, at.max_loc.x, at.max_loc.y};
}

Exprs three_statistics(Views x) {
    const px::Expr image = x[0];
    const auto moments = px::mean_std(image);
    const auto count = px::count_nonzero(image);
    const auto at = px::min_max_loc(image);
    return {moments.mean, moments.std, count, at.min, at.max, at.min_loc.x, at.min_loc.y, at.max_loc.x, at.max_loc.y};
}

Exprs square_root(Views x) { return {px::cast(px::sqrt(x[0]), DType::u8)}; }
Exprs exponential(Views x) { return {px::exp(x[0])}; }
Exprs chain(Views x) { return {px::sqrt(px::log(px::abs(px::Expr(x[0]) - x[1]) + 1))}; }

template <px::Over over>
Exprs reduce(Views x) {
    return {px::reduce(x[0], px::Reduction::sum, over, {.dtype = DType::s32})};
}

Exprs histogram(Views x) { return {px::histogram(x[0], 256, {0, 256})}; }
Exprs masked_histogram(Views x) { return {px::histogram(x[0], 256, {0, 256}, {.mask = x[1]})}; }
Exprs wide_histogram(Views x) { return {px::histogram(x[0], 65536, {0, 65536})}; }
Exprs real_histogram(Views x) { return {px::histogram(x[0], 256, {0, 1})}; }
Exprs gray(Views x) { return {px::gray(x[0])}; }

px::Shape nv12(px::Shape size) { return {size.height / 2 * 3, size.width / 2 * 2}; }

/// Keeps samples in video's legal range, since peers treat luma below black differently.
Exprs legal_levels(Views x) {
    const px::Shape frame = nv12(x[0].shape);
    return {px::cast(px::resize(x[0], {frame.height, frame.width}, {px::Filter::nearest}) * 100 + 70, DType::u8)};
}

Exprs nv12_to_rgb(Views x) {
    const Exprs planes{x[0]};
    return {px::yuv(planes, px::YuvFormat::nv12, px::YuvMatrix::bt601, px::YuvRange::limited)};
}

Exprs transpose(Views x) { return {px::transpose(x[0])}; }
Exprs integral(Views x) { return {px::integral(x[0], {.dtype = DType::s32, .wrap = true})}; }

Exprs both_integrals(Views x) {
    const px::Expr image = x[0];
    return {px::integral(image, {.dtype = DType::s32, .wrap = true}), px::sqr_integral(image, {.dtype = DType::f64})};
}

Exprs rect_std(Views x) { return {px::rect_std(x[0], x[1], deviation_window)}; }

template <int side>
Exprs local_deviation(Views x) {
    return {px::local_mean_std(x[0], side).std};
}

Exprs gaussian_blur(Views x) { return {px::gaussian_blur(x[0], 2)}; }
Exprs box_blur(Views x) { return {px::box_blur(x[0], 3)}; }

Exprs halve(Views x) {
    return {px::resize(x[0], {x[0].shape.height / 2, x[0].shape.width / 2}, {px::Filter::area, px::Like::opencv})};
}

Exprs ssim(Views x) { return {px::ssim(x[0], x[1])}; }

/// 1,000 boxes of 64 x 64, spread over a 1080p frame.
px::Image many_boxes(const px::Stream& stream) {
    std::vector<int> boxes;
    for (int k = 0; k < 1000; ++k) {
        boxes.insert(boxes.end(), {k % 40 * 47, k / 40 * 41, 64, 64});
    }
    return px::Image::copy_of(stream, px::View(boxes.data(), 1000, 4).any());
}

template <bool OnHost>
Exprs box_moments(Views x) {
    static const px::Image on_host = many_boxes(px::Stream::cpu());
    const auto on_gpu = [&] {
        static const px::Image boxes = many_boxes(px::Stream::cuda(x[0].device.index));
        return boxes;
    };
    const auto [mean, deviation] =
        px::mean_std(x[0], {.regions = {OnHost || !x[0].device.is_cuda() ? on_host : on_gpu()}});
    return {mean, deviation};
}

Exprs normalize_u8(Views x) { return {px::normalize(x[0], px::Interval{16, 235}, {.dtype = DType::u8})}; }
Exprs normalize_f32(Views x) { return {px::normalize(x[0], px::Interval{0, 1})}; }
Exprs normalize_l2(Views x) { return {px::normalize(x[0], px::Norm::l2, normalized_l2)}; }

px::Shape wide(px::Shape size) { return {16, std::max<std::int64_t>(size.samples() / 16, 1)}; }
px::Shape tall(px::Shape size) { return {wide(size).width, 16}; }
px::Shape table(px::Shape size) { return {size.height + 1, size.width + 1}; }

std::vector<Case> primitive_cases() {
    return {
        {"masked Inf, L1, L2 of a - b, u8", {u8, u8, mask}, masked_norms},
        {"masked L2 of a - b, u8", {u8, u8, mask}, masked_l2<false>},
        {"masked L2 of a - b, u16", {u16, u16, mask}, masked_l2<false>},
        {"masked L2 of a - b, f32", {f32, f32, mask}, masked_l2<false>},
        {"masked L2 per channel, u8 x 3", {rgb, rgb, mask}, masked_l2<true>},
        {"sum, u8", {u8}, sum},
        {"sum, u8 x 3", {rgb}, sum},
        {"sum, f32", {f32}, sum},
        {"count_nonzero, u8", {u8}, count_nonzero},
        {"mean_std, u8", {u8}, mean_std},
        {"mean_std, f32", {f32}, mean_std},
        {"min_max_loc, u8", {u8}, min_max_loc},
        {"min_max_loc, f32", {f32}, min_max_loc},
        {"mean_std + min_max_loc + count, u8", {u8}, three_statistics},
        {"sqrt, u8", {u8}, square_root},
        {"exp, f32", {f32}, exponential},
        {"sqrt(log(abs(a - b) + 1)), f32", {f32, f32}, chain},
        {"reduce to a row, u8", {u8}, reduce<px::Over::height>},
        {"reduce to a column, u8", {u8}, reduce<px::Over::width>},
        {"reduce to a row, u8, 16 high", {u8}, reduce<px::Over::height>, wide},
        {"reduce to a column, u8, 16 high", {u8}, reduce<px::Over::width>, wide},
        {"reduce to a row, u8, 16 wide", {u8}, reduce<px::Over::height>, tall},
        {"reduce to a column, u8, 16 wide", {u8}, reduce<px::Over::width>, tall},
        {"histogram, u8", {u8}, histogram},
        {"histogram, flat u8", {flat}, histogram},
        {"histogram, masked u8", {u8, mask}, masked_histogram},
        {"histogram, u16 in 65,536 bins", {u16}, wide_histogram},
        {"histogram, f32", {f32}, real_histogram},
        {"gray, u8 x 3", {rgb}, gray},
        {"NV12 to RGB", {{DType::u8, Fill::work}}, nv12_to_rgb, nv12, legal_levels},
        {"transpose, u8", {u8}, transpose},
        {"transpose, u8 x 3", {rgb}, transpose},
        {"transpose, f32", {f32}, transpose},
        {"integral, u8 to s32", {u8}, integral},
        {"integral, u8 x 3 to s32", {rgb}, integral},
        {"integral + sqr_integral (f64), u8", {u8}, both_integrals},
        {"rect_std 15 x 15", {{DType::s32, Fill::work}, {DType::f64, Fill::work}}, rect_std, table, both_integrals},
        {"local deviation 15 x 15, u8", {u8}, local_deviation<15>},
        {"local deviation 255 x 255, u8", {u8}, local_deviation<255>},
        {"local deviation 15 x 15, f32", {f32}, local_deviation<15>},
        {"local deviation 255 x 255, f32", {f32}, local_deviation<255>},
        {"Gaussian blur 17 x 17, f32", {f32}, gaussian_blur},
        {"box blur 3 x 3, f32", {f32}, box_blur},
        {"halving by area, u8 x 3", {rgb}, halve},
        {"SSIM, u8", {u8, u8}, ssim},
        {"SSIM, u8 x 3", {rgb, rgb}, ssim},
        {"mean_std of 1,000 boxes, u8", {u8}, box_moments<false>},
        {"mean_std of 1,000 host boxes, u8", {u8}, box_moments<true>},
        {"normalize min-max, u8", {u8}, normalize_u8},
        {"normalize min-max, f32", {f32}, normalize_f32},
        {"normalize L2, f32", {f32}, normalize_l2},
    };
}

}  // namespace

const std::vector<Case>& all_cases() {
    static const std::vector<Case> cases = [] {
        std::vector<Case> all = primitive_cases();
        std::ranges::copy(filter_cases(), std::back_inserter(all));
        return all;
    }();
    return cases;
}

}  // namespace bench
