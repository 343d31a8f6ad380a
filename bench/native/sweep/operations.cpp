#include "sweep/operations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pixfuse/pixfuse.hpp"

namespace bench {
namespace {

using fmt::format;
using px::DType;
using px::Expr;
using Chosen = const px::Selection&;

double data_range(DType dtype) {
    return px::is_float(dtype) || dtype == DType::boolean ? 1 : std::ldexp(1, 8 * px::size_of(dtype)) - 1;
}

Operation pointwise(Random& random, const Picture& x) {
    const auto of = [&](const char* name, int count, Expr (*function)(Views)) {
        return image_function(name, x, count, function);
    };
    Operation choose = of("where", 2, [](Views v) { return px::where(v[2], v[0], v[1]); });
    choose.inputs.push_back({DType::boolean, {x.shape.height, x.shape.width, 1, x.shape.batch}});
    const DType to = random.pick({DType::u8, DType::u16, DType::s32, DType::f16, DType::bf16, DType::f32, DType::f64});
    return random.pick({
        of("add", 2, [](Views v) { return Expr(v[0]) + v[1]; }),
        of("subtract", 2, [](Views v) { return Expr(v[0]) - v[1]; }),
        of("multiply", 2, [](Views v) { return Expr(v[0]) * v[1]; }),
        of("divide", 2, [](Views v) { return Expr(v[0]) / v[1]; }),
        of("less", 2, [](Views v) { return Expr(v[0]) < v[1]; }),
        of("xor", 2, [](Views v) { return Expr(v[0]) ^ v[1]; }),
        of("shift", 1, [](Views v) { return Expr(v[0]) >> 2; }),
        of("abs", 1, [](Views v) { return px::abs(v[0]); }),
        of("sqr", 1, [](Views v) { return px::sqr(v[0]); }),
        of("sqrt", 1, [](Views v) { return px::sqrt(v[0]); }),
        with_arithmetic(of("exp", 1, [](Views v) { return px::exp(v[0]); })),
        with_arithmetic(of("log", 1, [](Views v) { return px::log(v[0]); })),
        with_arithmetic(of("gamma", 1, [](Views v) { return px::pow(v[0], 0.45); })),
        of("fma", 3, [](Views v) { return px::fma(v[0], v[1], v[2]); }),
        of("absdiff", 2, [](Views v) { return px::absdiff(v[0], v[1]); }),
        of("minimum", 2, [](Views v) { return px::minimum(v[0], v[1]); }),
        of("maximum", 2, [](Views v) { return px::maximum(v[0], v[1]); }),
        of("clamp", 1, [](Views v) { return px::clamp(v[0], 0, 100); }),
        of("isfinite", 1, [](Views v) { return px::isfinite(v[0]); }),
        of("isnan", 1, [](Views v) { return px::isnan(v[0]); }),
        of("floor", 1, [](Views v) { return px::floor(v[0]); }),
        of("ceil", 1, [](Views v) { return px::ceil(v[0]); }),
        of("round", 1, [](Views v) { return px::round(v[0]); }),
        of("sign", 1, [](Views v) { return px::sign(v[0]); }),
        with_arithmetic(of("sin", 1, [](Views v) { return px::sin(v[0]); })),
        with_arithmetic(of("cos", 1, [](Views v) { return px::cos(v[0]); })),
        with_arithmetic(of("atan2", 2, [](Views v) { return px::atan2(v[0], v[1]); })),
        with_arithmetic(of("hypot", 2, [](Views v) { return px::hypot(v[0], v[1]); })),
        with_arithmetic(of("floor_divide", 2, [](Views v) { return px::floor_divide(v[0], v[1]); })),
        with_arithmetic(of("remainder", 2, [](Views v) { return Expr(v[0]) % v[1]; })),
        of("blend", 2, [](Views v) { return px::cast(Expr(v[0]) * 0.25 + Expr(v[1]) * 0.75, v[0].dtype); }),
        choose,
        image_function(
            "cast", x, 1, [=](Views v) { return px::cast(v[0], to); }, format(R"("dtype":"{}")", px::name_of(to))),
    });
}

Operation rearrangement(Random& random, const Picture& x) {
    const auto side = random.pick<Named<px::Flip>>(
        {{"horizontal", px::Flip::horizontal}, {"vertical", px::Flip::vertical}, {"both", px::Flip::both}});
    const px::Box box{1, 1, x.shape.width - 2, x.shape.height - 2};
    const Picture plane{x.dtype, {x.shape.height, x.shape.width, 1, x.shape.batch}};
    return random.pick({
        image_function(
            "crop", x, 1, [=](Views v) { return px::crop(v[0], box); },
            format(R"("box":[1,1,{},{}])", box.width, box.height)),
        image_function(
            "flip", x, 1, [=](Views v) { return px::flip(v[0], side.second); },
            format(R"("direction":"{}")", side.first)),
        image_function(
            "subsample", x, 1, [](Views v) { return px::subsample(v[0], {2, 2}); }, R"("step":[2,2])"),
        image_function(
            "pad", x, 1, [](Views v) { return px::pad(v[0], {8, 8, 8, 8}); }, R"("margins":8)"),
        Operation{"coordinates",
                  "",
                  {x},
                  [](Views v, Chosen) {
                      const auto [column, row] = px::coordinates(v[0]);
                      return Exprs{column, row};
                  }},
        image_function("transpose", x, 1, [](Views v) { return px::transpose(v[0]); }),
        image_function("merge", plane, x.shape.channels, [](Views v) { return px::merge(Exprs(v.begin(), v.end())); }),
        image_function("gray", {x.dtype, {x.shape.height, x.shape.width, random.between(3, 4), x.shape.batch}}, 1,
                       [](Views v) { return px::gray(v[0]); }),
        Operation{"split",
                  "",
                  {x},
                  [](Views v, Chosen) {
                      const Expr image = v[0];
                      Exprs planes(v[0].shape.channels);
                      std::ranges::generate(planes, [&, i = 0]() mutable { return px::channel(image, i++); });
                      return planes;
                  }},
    });
}

Named<px::Norm> any_norm(Random& random) {
    return random.pick<Named<px::Norm>>({{"inf", px::Norm::inf}, {"l1", px::Norm::l1}, {"l2", px::Norm::l2}});
}

Operation statistic(Random& random, const Picture& x) {
    const auto of = [&](const char* name, int count, auto build, const std::string& keywords = "") {
        return Operation{name, keywords, std::vector(count, x), build, Takes::regions_too};
    };
    const auto norm = any_norm(random);
    const bool each = random.one_in(3);
    const bool relative = random.one_in(4);
    const std::string norm_keywords = format(R"("kind":"{}","per_channel":{})", norm.first, each);
    const double range = data_range(x.dtype);
    const std::string range_keyword = format(R"("data_range":{})", range);
    return random.pick({
        of("sum", 1, [](Views v, Chosen s) { return Exprs{px::sum(v[0], s)}; }),
        of("abs_sum", 1, [](Views v, Chosen s) { return Exprs{px::abs_sum(v[0], s)}; }),
        of("sqr_sum", 1, [](Views v, Chosen s) { return Exprs{px::sqr_sum(v[0], s)}; }),
        of("count_nonzero", 1, [](Views v, Chosen s) { return Exprs{px::count_nonzero(v[0], s)}; }),
        of("mean_std", 1, [](Views v, Chosen s) { return listed(px::mean_std(v[0], s)); }),
        of("min_max", 1, [](Views v, Chosen s) { return listed(px::min_max(v[0], s)); }),
        of("min_max_loc", 1, [](Views v, Chosen s) { return listed(px::min_max_loc(v[0], s)); }),
        of(
            "norm", 1, [=](Views v, Chosen s) { return Exprs{px::norm(v[0], norm.second, {s.mask, each, s.regions})}; },
            norm_keywords),
        of(
            "norm_diff", 2,
            [=](Views v, Chosen s) {
                return Exprs{px::norm_diff(v[0], v[1], norm.second, {s.mask, relative, each, s.regions})};
            },
            format(R"({},"relative":{})", norm_keywords, relative)),
        of(
            "psnr", 2, [=](Views v, Chosen s) { return Exprs{px::psnr(v[0], v[1], {s.mask, range, s.regions})}; },
            range_keyword),
        of(
            "compare", 2,
            [=](Views v, Chosen s) {
                return listed(px::compare(v[0], v[1], {.mask = s.mask, .data_range = range, .regions = s.regions}));
            },
            range_keyword),
    });
}

Operation histogram(Random& random, const Picture& x) {
    const int bins = random.pick({10, 64, 256, 256, 256, 1000, 4096, 65536});
    const double span = data_range(x.dtype) + (px::is_float(x.dtype) ? 0 : 1);
    const double low = px::is_signed_integer(x.dtype) ? -span / 2 : 0;
    return {"histogram",
            format(R"("bins":{},"range":[{},{}])", bins, low, low + span),
            {x},
            [=](Views v, Chosen s) { return Exprs{px::histogram(v[0], bins, {low, low + span}, s)}; },
            bins <= 256 ? Takes::regions_too : Takes::mask};
}

Operation projection(Random& random, const Picture& x) {
    using px::Reduction;
    const auto kind = random.pick<Named<Reduction>>(
        {{"sum", Reduction::sum}, {"mean", Reduction::mean}, {"min", Reduction::min}, {"max", Reduction::max}});
    const auto over = random.pick<Named<px::Over>>({{"height", px::Over::height}, {"width", px::Over::width}});
    return {"reduce",
            format(R"("kind":"{}","over":"{}")", kind.first, over.first),
            {x},
            [=](Views v, Chosen s) { return Exprs{px::reduce(v[0], kind.second, over.second, {s.mask})}; },
            Takes::mask};
}

Operation rescaling(Random& random, const Picture& x) {
    Operation operation{"normalize", "", {x}, {}, Takes::mask, true, 2};
    if (random.one_in(2)) {
        const auto norm = any_norm(random);
        operation.keywords = format(R"("kind":"{}")", norm.first);
        operation.build = [=](Views v, Chosen s) { return Exprs{px::normalize(v[0], norm.second, 1, {s.mask})}; };
    } else {
        const DType to = random.pick({DType::u8, DType::f32});
        operation.keywords = format(R"("kind":"minmax","range":[0,255],"dtype":"{}")", px::name_of(to));
        operation.build = [=](Views v, Chosen s) { return Exprs{px::normalize(v[0], {0, 255}, {s.mask, to})}; };
    }
    return operation;
}

Operation table(Random& random, const Picture& x) {
    const bool real = px::is_float(x.dtype);
    const DType to = real ? random.pick({DType::f32, DType::f64}) : random.pick({DType::s32, DType::s64});
    const std::string keywords = format(R"("dtype":"{}","wrap":true)", px::name_of(to));
    const px::Box box{0, 0, random.between(2, 31), random.between(2, 31)};
    Operation deviation = image_function(
        "rect_std", {to, x.shape}, 2, [=](Views v) { return px::rect_std(v[0], v[1], box); },
        format(R"("box":[0,0,{},{}])", box.width, box.height));
    deviation.inputs[1].dtype = real ? DType::f64 : DType::s64;
    return random.pick({
        image_function(
            "integral", x, 1, [=](Views v) { return px::integral(v[0], {to, true}); }, keywords),
        image_function("sqr_integral", x, 1, [](Views v) { return px::sqr_integral(v[0]); }),
        deviation,
    });
}

Operation window(Random& random, const Picture& x) {
    const int side = random.pick({3, 3, 5, 7, 11, 15, 31, 101});
    const double sigma = random.pick({0.8, 1.0, 1.5, 2.0, 4.0});
    const double range = data_range(x.dtype);
    const std::string sized = format(R"("window":{})", side);
    const std::string ranged = format(R"("data_range":{})", range);
    const auto like =
        random.pick<Named<px::SsimLike>>({{"wang", px::SsimLike::wang}, {"skimage", px::SsimLike::skimage}});
    const std::string alike = format(R"({},"like":"{}")", ranged, like.first);
    return with_arithmetic(random.pick({
        image_function(
            "box_blur", x, 1, [=](Views v) { return px::box_blur(v[0], side); }, sized),
        image_function(
            "gaussian_blur", x, 1, [=](Views v) { return px::gaussian_blur(v[0], sigma); },
            format(R"("sigma":{})", sigma)),
        Operation{
            "local_mean_std", sized, {x}, [=](Views v, Chosen) { return listed(px::local_mean_std(v[0], side)); }},
        image_function(
            "sauvola", x, 1, [=](Views v) { return px::sauvola(v[0], side, 0.2, {range}); }, sized + "," + ranged),
        Operation{"ssim",
                  alike,
                  {x, x},
                  [=](Views v, Chosen s) { return Exprs{px::ssim(v[0], v[1], {s.mask, range, like.second})}; },
                  Takes::mask},
        image_function(
            "ssim_map", x, 2, [=](Views v) { return px::ssim_map(v[0], v[1], {{}, range, like.second}); }, alike),
    }));
}

Operation resampling(Random& random, const Picture& x) {
    using px::Filter;
    const auto filter = random.pick<Named<Filter>>({{"nearest", Filter::nearest},
                                                    {"box", Filter::box},
                                                    {"bilinear", Filter::bilinear},
                                                    {"bilinear", Filter::bilinear},
                                                    {"bicubic", Filter::bicubic},
                                                    {"lanczos", Filter::lanczos},
                                                    {"area", Filter::area}});
    const auto like = random.pick<Named<px::Like>>(
        {{"pillow", px::Like::pillow}, {"opencv", px::Like::opencv}, {"torch", px::Like::torch}});
    const double scale = random.log_uniform(0.1, 2);
    const px::Size size{std::llround(scale * static_cast<double>(x.shape.height)),
                        std::llround(scale * static_cast<double>(x.shape.width))};
    const std::string keywords =
        format(R"("size":[{},{}],"filter":"{}","like":"{}")", size.height, size.width, filter.first, like.first);
    const auto fit = random.pick<Named<px::Fit>>(
        {{"stretch", px::Fit::stretch}, {"crop", px::Fit::crop}, {"letterbox", px::Fit::letterbox}});
    const px::TensorOptions options{.fit = fit.second,
                                    .mean = {0.5},
                                    .std = {0.25},
                                    .data_range = data_range(x.dtype),
                                    .dtype = random.pick({DType::f32, DType::f16}),
                                    .filter = filter.second,
                                    .like = like.second};
    return with_arithmetic(random.pick({
        image_function(
            "resize", x, 1, [=](Views v) { return px::resize(v[0], size, {filter.second, like.second}); }, keywords),
        image_function(
            "to_tensor", x, 1, [=](Views v) { return px::to_tensor(v[0], size, options); },
            format(R"({},"fit":"{}","mean":[0.5],"std":[0.25],"data_range":{},"dtype":"{}")", keywords, fit.first,
                   data_range(x.dtype), px::name_of(options.dtype))),
    }));
}

Operation camera(Random& random, const Picture& x) {
    const std::int64_t height = x.shape.height / 2 * 2;
    const std::int64_t width = x.shape.width / 2 * 2;
    const auto plane = [&](DType dtype, int shrink, int channels) {
        return Picture{dtype, {height / shrink, width / shrink, channels, x.shape.batch}};
    };
    const auto yuv = [](const char* name, px::YuvFormat packing, std::vector<Picture> planes) {
        return Operation{
            "yuv", format(R"("format":"{}","matrix":"bt709","range":"limited")", name), std::move(planes),
            [=](Views v, Chosen) {
                return Exprs{px::yuv(Exprs(v.begin(), v.end()), packing, px::YuvMatrix::bt709, px::YuvRange::limited)};
            }};
    };
    const auto packed = random.pick<Named<px::PackedFormat>>(
        {{"mono12p", px::PackedFormat::mono12p}, {"mono12_packed", px::PackedFormat::mono12_packed}});
    return random.pick({
        yuv("nv12", px::YuvFormat::nv12, {plane(DType::u8, 1, 1), plane(DType::u8, 2, 2)}),
        yuv("i420", px::YuvFormat::i420, {plane(DType::u8, 1, 1), plane(DType::u8, 2, 1), plane(DType::u8, 2, 1)}),
        yuv("yuyv", px::YuvFormat::yuyv, {plane(DType::u8, 1, 2)}),
        yuv("p010", px::YuvFormat::p010, {plane(DType::u16, 1, 1), plane(DType::u16, 2, 2)}),
        image_function(
            "unpack", {DType::u8, {height, width / 2 * 3, 1, x.shape.batch}}, 1,
            [=](Views v) { return px::unpack(v[0], packed.second, width); },
            format(R"("format":"{}","width":{})", packed.first, width)),
    });
}

}  // namespace

Operation draw_operation(Random& random, const Picture& x) {
    return random.pick(
        {pointwise,  pointwise, pointwise,  pointwise,  rearrangement, rearrangement,      statistic,
         statistic,  statistic, statistic,  histogram,  projection,    rescaling,          table,
         window,     window,    resampling, resampling, camera,        draw_linear_filter, draw_nonlinear_filter,
         draw_colour})(random, x);
}

}  // namespace bench
