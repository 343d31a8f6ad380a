// The generated kernels compile, with no GPU, for the oldest, the measured and the newest architecture.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <regex>

#include "cuda/jit/jit.hpp"
#include "cuda/jit/nvrtc.hpp"
#include "cuda/kernels.hpp"
#include "plan/plan.hpp"
#include "runtime/placement.hpp"
#include "support/contract.hpp"
#include "support/terms/random_case.hpp"

namespace pixfuse::test {
namespace {

Expr image(DType dtype, int channels = 1) { return detail::unplaced(dtype, {64, 64, channels}, {}); }

class Kernels : public testing::TestWithParam<int> {
protected:
    void SetUp() override {
        try {
            nvrtc_ = &cuda::Nvrtc::get(0);
            options_ = nvrtc_->options(nvrtc_->target_for(GetParam()));
        } catch (const DeviceError& error) {
            GTEST_SKIP() << error.what();
        }
        if (options_.front().find("sm_") == std::string::npos) {
            GTEST_SKIP() << "NVRTC " << nvrtc_->version() << " does not know this architecture";
        }
        options_.emplace_back("--ptxas-options=--verbose");
    }

    /// Each call takes the next variant, so that all are covered without compiling everything three times.
    void expect_no_spills(const std::vector<Expr>& exprs) {
        const cuda::Gpu gpu{.info = {}, .max_shared_bytes = (GetParam() == 90 ? 227 : 64) * 1024};
        plan::Call call;
        for (const Expr& expr : exprs) {
            call.add(expr, detail::unplaced(expr.dtype(), expr.shape(), {}));
        }
        const auto sources_of = [&](const auto& stage) { return cuda::make_kernel(gpu, stage)->sources(); };
        for (const plan::PlannedStage& planned : plan::make_plan(call, cuda::capabilities).stages) {
            const std::vector<std::string> sources = std::visit(sources_of, planned.stage);
            const std::string& source = sources[(compiled_++ + GetParam() / 10) % sources.size()];
            SCOPED_TRACE(source);
            std::string log = compile_without_spills(*nvrtc_, cuda::with_includes(source), options_).log;
            if (source.find("LineBuffer") != std::string::npos) {
                // The rows at an image's top and bottom pass through local memory.
                log = std::regex_replace(log, std::regex("bytes stack"), "");
            }
            EXPECT_NE(log.find("spill stores"), std::string::npos) << log;
            // A larger frame is an array that did not stay in registers. The kernels are tuned for sm_90 with
            // NVRTC 13.0; other architectures and releases allocate registers a little differently, and may spill a
            // few.
            static const std::regex any_spill("[1-9][0-9]* bytes spill|([3-9][0-9]|[0-9]{3}) bytes stack|warning");
            static const std::regex large_spill(
                "([6-9][0-9]|[0-9]{3}) bytes (spill|stack)|warning(?! : Registers are spilled)");
            EXPECT_FALSE(
                std::regex_search(log, nvrtc_->version() == "13.0" && GetParam() == 90 ? any_spill : large_spill))
                << log;
        }
    }

private:
    const cuda::Nvrtc* nvrtc_ = nullptr;
    std::vector<std::string> options_;
    int compiled_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::Values(70, 75, 90, 120),
                         [](const auto& info) { return fmt::format("sm_{}", info.param); });

TEST_P(Kernels, OfEachOperationCompileWithoutSpills) {
    const Expr mask = image(DType::u8);
    for (const Expr& a : {image(DType::u8), image(DType::u8, 3), image(DType::f32)}) {
        const Expr b = flip(a, Flip::horizontal);
        expect_no_spills(all_of(compare(a, b, {.mask = mask})));
        expect_no_spills(all_of(mean_std(a), min_max_loc(a, {.mask = mask}), count_nonzero(a)));
        expect_no_spills({cast(sqrt(a), a.dtype())});
        expect_no_spills({normalize(a, {0, 1})});
        expect_no_spills({transpose(a)});
        expect_no_spills({integral(a, {.dtype = a.dtype() == DType::u8 ? DType::s32 : DType::f32})});
        expect_no_spills({integral(a)});
        expect_no_spills(
            {reduce(a, Reduction::mean, Over::height, {.mask = mask}), reduce(a, Reduction::max, Over::width)});
        expect_no_spills({histogram(a, 256, {0, 256})});
        const Selection boxes{.regions = {crop(image(DType::s32), {0, 0, 4, 9})}};
        expect_no_spills(all_of(mean_std(a, boxes), histogram(a, 16, {0, 256}, boxes)));
        expect_no_spills({rect_std(integral(a), sqr_integral(a), {0, 0, 15, 15})});
    }
}

TEST_P(Kernels, OfWindowsCompileWithoutSpills) {
    const Expr x = image(DType::u8);
    const Expr rgb = image(DType::u8, 3);
    expect_no_spills({ssim(x, flip(x, Flip::both))});
    expect_no_spills({ssim(rgb, flip(rgb, Flip::both), {.mask = x})});
    expect_no_spills({ssim(rgb, flip(rgb, Flip::both))});
    const Expr real = image(DType::f32);
    expect_no_spills({compare(real, flip(real, Flip::both), {.data_range = 1, .ssim = true}).ssim});
    expect_no_spills({x > sauvola(x, 15)});
    expect_no_spills({box_blur(image(DType::u16, 3), 31)});
    expect_no_spills({cast(gaussian_blur(rgb, 4), DType::u8)});
    expect_no_spills(all_of(local_mean_std(image(DType::f32), {31, 5})));
}

TEST_P(Kernels, OfFiltersCompileWithoutSpills) {
    const Expr x = image(DType::u8);
    const Expr rgb = image(DType::u8, 3);
    const auto [dx, dy] = sobel(gaussian_blur(gray(rgb), 0, {.window = 5, .like = Like::opencv}));
    expect_no_spills({count_nonzero(hypot(dx, dy) > 100)});
    expect_no_spills({histogram(dx, 64, {-256, 256})});
    expect_no_spills({pyr_down(rgb, {Border::wrap})});
    expect_no_spills({filter2d(image(DType::f32), {3, 3, std::vector(9, 0.5)}, {Border::constant})});
    expect_no_spills({erode(x, 51)});
    expect_no_spills({median_blur(x, 3)});
    expect_no_spills({median_blur(image(DType::f32), 7)});
    expect_no_spills({bilateral(x, 3, 20, 2)});
    expect_no_spills({convert_color(demosaic(x, BayerPattern::rggb), ColorSpace::rgb, ColorSpace::hsv)});
    expect_no_spills(to_yuv(rgb, YuvFormat::nv12, YuvMatrix::bt709, YuvRange::limited));
}

TEST_P(Kernels, OfResizesCompileWithoutSpills) {
    const Expr rgb = image(DType::u8, 3);
    const Expr nv12 = yuv({image(DType::u8), crop(image(DType::u8, 2), {0, 0, 32, 32})}, YuvFormat::nv12,
                          YuvMatrix::bt709, YuvRange::limited);
    const Expr mono12 = unpack(image(DType::u8), PackedFormat::mono12p, 41);
    const Boxes boxes{crop(image(DType::s32), {0, 0, 4, 64})};
    expect_no_spills({to_tensor(rgb, {8, 8}, preset("imagenet").options)});
    expect_no_spills({to_tensor(std::array{nv12}, {8, 8}, {.boxes = boxes, .filter = Filter::lanczos})});
    expect_no_spills({to_tensor(nv12, {8, 8}, {.fit = Fit::letterbox, .dtype = DType::f16})});
    expect_no_spills(all_of(mean_std(resize(rgb, {8, 8}, {Filter::area, Like::opencv}))));
    for (int variant = 0; variant < 3; ++variant) {
        expect_no_spills({resize(rgb, {32, 32}, {Filter::area, Like::opencv})});
    }
    expect_no_spills({resize(mono12, {8, 8}, {Filter::nearest})});
    expect_no_spills({resize(image(DType::f32, 3), {8, 8}, {Filter::bicubic, Like::torch})});
    expect_no_spills({nv12, sum(mono12)});
}

TEST_P(Kernels, OfRandomExpressionsCompileWithoutSpills) {
    const char* scale = std::getenv("PIXFUSE_COMPILE_CASES");
    for (const Family family :
         {Family::pointwise, Family::layout, Family::statistics, Family::feedback, Family::sweeps}) {
        for (int i = 0; i < (scale == nullptr ? 4 : std::atoi(scale)); ++i) {
            expect_no_spills(exprs_of(random_case(Stream::cpu(), family, 1000 * GetParam() + i).terms));
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
