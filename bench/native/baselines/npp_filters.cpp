// NPP's filters, morphology and colour. Its only border repeats the edge, so where pixfuse reflects, the two are
// compared on the interior.

#ifdef PIXFUSE_BENCH_NPP

#include <nppi_color_conversion.h>
#include <nppi_data_exchange_and_initialization.h>
#include <nppi_filtering_functions.h>
#include <nppi_morphological_operations.h>
#include <nppi_statistics_functions.h>

#include <array>

#include "baselines/npp_chain.hpp"

namespace bench::npp {
namespace {

/// Calls one of the `Border` functions on a whole image, with the arguments that it takes after the size.
template <auto function, class... More>
NppStatus with_border(Plane from, Plane to, NppiSize size, Context c, More... more) {
    return function(from.data, from.step, size, {0, 0}, to.data, to.step, size, more..., NPP_BORDER_REPLICATE, c);
}

/// The same as a step, from the first input to the first output.
template <auto function, class... More>
void filter(Chain& chain, More... more) {
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        return with_border<function>(in(f), out(f), size, c, more...);
    });
}

constexpr NppiSize square(int side) { return {side, side}; }
constexpr NppiPoint centre(int side) { return {side / 2, side / 2}; }

void not_compared(Chain& chain) { chain.tolerance.reset(); }

/// For a window of this side, whose result NPP rounds in its own way.
template <int side>
void compare_interior(Chain& chain) {
    chain.tolerance = Tolerance{.relative = 1e-4, .levels = 1, .margin = side / 2};
}

template <auto function, NppiMaskSize mask>
void gaussian(Chain& chain) {
    filter<function>(chain, mask);
    not_compared(chain);  // NPP's sigma for a side is not OpenCV's.
}

void box(Chain& chain) { filter<nppiFilterBoxBorder_8u_C3R_Ctx>(chain, square(3), centre(3)); }

template <auto function, int side>
void filter2d(Chain& chain) {
    // NPP convolves, and pixfuse correlates.
    const std::vector<double> weights = filter_weights(side);
    const std::vector<float> reversed(weights.rbegin(), weights.rend());
    filter<function>(chain, chain.upload(reversed), square(side), centre(side));
    compare_interior<side>(chain);
}

/// NPP gives the magnitude only as s16, so a second pass makes bytes of it.
NppStatus magnitude(Plane from, Plane shorts, Plane to, NppiSize size, Context c) {
    check(nppiGradientVectorSobelBorder_8u16s_C1R_Ctx(from.data, from.step, size, {0, 0}, nullptr, 0, nullptr, 0,
                                                      shorts.data, shorts.step, nullptr, 0, size, NPP_MASK_SIZE_3_X_3,
                                                      nppiNormL2, NPP_BORDER_REPLICATE, c));
    return nppiConvert_16s8u_C1R_Ctx(shorts.data, shorts.step, to.data, to.step, size, c);
}

void sobel_magnitude(Chain& chain) {
    chain.then([shorts = chain.temporary<Npp16s>()](const Frame& f, NppiSize size, Context c) {
        return magnitude(in(f), shorts, out(f), size, c);
    });
}

void erode_3x3(Chain& chain) { filter<nppiErode3x3Border_8u_C1R_Ctx>(chain); }

template <auto function>
void erode_5x5(Chain& chain) {
    filter<function>(chain, chain.upload(std::vector<Npp8u>(25, 1)), square(5), centre(5));
}

/// One call would read the whole square for each pixel.
template <int side>
void erode_rows_then_columns(Chain& chain) {
    chain.then([rows = chain.temporary<Npp8u>()](const Frame& f, NppiSize size, Context c) {
        constexpr auto minimum = nppiFilterMinBorder_8u_C1R_Ctx;
        check(with_border<minimum>(in(f), rows, size, c, NppiSize{side, 1}, NppiPoint{side / 2, 0}));
        return with_border<minimum>(rows, out(f), size, c, NppiSize{1, side}, NppiPoint{0, side / 2});
    });
}

template <int side>
void median(Chain& chain) {
    Npp32u bytes = 0;
    check(nppiFilterMedianBorderGetBufferSize_8u_C1R_Ctx(chain.size, square(side), &bytes, NPP_BORDER_REPLICATE,
                                                         chain.context));
    filter<nppiFilterMedianBorder_8u_C1R_Ctx>(chain, square(side), centre(side), chain.allocate<Npp8u>(bytes));
}

void bilateral(Chain& chain) {
    constexpr int radius = 2;
    constexpr int step = 1;
    constexpr float color_variance = 50 * 50;
    constexpr float space_variance = 2 * 2;
    filter<nppiFilterBilateralGaussBorder_8u_C1R_Ctx>(chain, radius, step, color_variance, space_variance);
    not_compared(chain);  // NPP's formula sums over the square, and pixfuse's over the disc within it.
}

void demosaic(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) {
        return nppiCFAToRGB_8u_C1C3R_Ctx(in(f).data, in(f).step, size, {0, 0, size.width, size.height}, out(f).data,
                                         out(f).step, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED, c);
    });
    not_compared(chain);  // NPP interpolates green along the smoother direction only.
}

void to_nv12(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) {
        static constexpr Npp32f limited_bt601[3][4] = {{0.256788F, 0.504129F, 0.097906F, 16},
                                                       {-0.148223F, -0.290993F, 0.439216F, 128},
                                                       {0.439216F, -0.367788F, -0.071427F, 128}};
        std::array<Npp8u*, 2> planes{out(f).data, out(f, 1).data};
        std::array steps{out(f).step, out(f, 1).step};
        return nppiRGBToNV12_8u_ColorTwist32f_C3P2R_Ctx(in(f).data, in(f).step, planes.data(), steps.data(), size,
                                                        limited_bt601, c);
    });
    // NPP does not say which pixels its chroma comes from.
    chain.compare_first_output();
    chain.tolerance = Tolerance{.levels = 1};
}

void edges(Chain& chain) {
    const Plane bytes = chain.temporary<Npp8u>();
    const Plane blurred = chain.temporary<Npp8u>();
    const Plane shorts = chain.temporary<Npp16s>();
    auto* count = chain.result<int>();
    Npp8u* scratch = chain.scratch(nppiCountInRangeGetBufferHostSize_8u_C1R_Ctx);
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        constexpr auto lowest = static_cast<Npp8u>(edge_threshold + 1);
        check(nppiRGBToGray_8u_C3C1R_Ctx(in(f).data, in(f).step, bytes.data, bytes.step, size, c));
        check(with_border<nppiFilterGaussBorder_8u_C1R_Ctx>(bytes, blurred, size, c, NPP_MASK_SIZE_5_X_5));
        check(magnitude(blurred, shorts, bytes, size, c));
        return nppiCountInRange_8u_C1R_Ctx(bytes.data, bytes.step, size, count, lowest, 255, scratch, c);
    });
    not_compared(chain);  // NPP's Gaussian is wider, and its magnitude is an integer.
}

}  // namespace

Recipes filter_recipes() {
    return {
        {"Gaussian 3 x 3, u8 x 3", {gaussian<nppiFilterGaussBorder_8u_C3R_Ctx, NPP_MASK_SIZE_3_X_3>}},
        {"Gaussian 5 x 5, u8", {gaussian<nppiFilterGaussBorder_8u_C1R_Ctx, NPP_MASK_SIZE_5_X_5>}},
        {"Gaussian 5 x 5, u8 x 3", {gaussian<nppiFilterGaussBorder_8u_C3R_Ctx, NPP_MASK_SIZE_5_X_5>}},
        {"Gaussian 11 x 11, u8 x 3", {gaussian<nppiFilterGaussBorder_8u_C3R_Ctx, NPP_MASK_SIZE_11_X_11>}},
        {"box blur 3 x 3, u8 x 3", {box, compare_interior<3>}},
        {"filter2d 5 x 5, u8", {filter2d<nppiFilterBorder32f_8u_C1R_Ctx, 5>}},
        {"5 x 5 filter from neighbor, u8", {filter2d<nppiFilterBorder32f_8u_C1R_Ctx, 5>}},
        {"filter2d 7 x 7, f32", {filter2d<nppiFilterBorder_32f_C1R_Ctx, 7>}},
        {"Sobel magnitude, u8", {sobel_magnitude, compare_interior<3>}},
        {"erode 3 x 3, u8", {erode_3x3}},
        {"erode 5 x 5, u8", {erode_5x5<nppiErodeBorder_8u_C1R_Ctx>}},
        {"erode 15 x 15, u8", {erode_rows_then_columns<15>}},
        {"erode 51 x 51, u8", {erode_rows_then_columns<51>}},
        {"erode 5 x 5, u16", {erode_5x5<nppiErodeBorder_16u_C1R_Ctx>}},
        {"median 3 x 3, u8", {median<3>}},
        {"median 5 x 5, u8", {median<5>}},
        {"bilateral 5 x 5, u8", {bilateral}},
        {"bilinear demosaic, u8", {demosaic}},
        // NPP's hue runs to 255, not 180.
        {"RGB to HSV", {map<nppiRGBToHSV_8u_C3R_Ctx>, not_compared}},
        // NPP takes only BGR, and does not undo sRGB's gamma.
        {"RGB to Lab", {map<nppiBGRToLab_8u_C3R_Ctx>, not_compared}},
        {"RGB to NV12", {to_nv12}},
        {"edges: gray, Gaussian, Sobel, count", {edges}},
    };
}

}  // namespace bench::npp

#endif
