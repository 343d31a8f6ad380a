#include "baselines/npp.hpp"

#ifdef PIXFUSE_BENCH_NPP

#include <nppcore.h>
#include <nppi_arithmetic_and_logical_operations.h>
#include <nppi_data_exchange_and_initialization.h>
#include <nppi_statistics_functions.h>

#include "baselines/npp_chain.hpp"

namespace bench {
namespace npp {
namespace {

template <auto function, auto query>
void masked_norm(Chain& chain) {
    chain.then(
        [norm = chain.result<double>(), scratch = chain.scratch(query)](const Frame& f, NppiSize size, Context c) {
            return function(in(f).data, in(f).step, in(f, 1).data, in(f, 1).step, in(f, 2).data, in(f, 2).step, size,
                            norm, scratch, c);
        });
}

constexpr auto masked_inf = masked_norm<nppiNormDiff_Inf_8u_C1MR_Ctx, nppiNormDiffInfGetBufferHostSize_8u_C1MR_Ctx>;
constexpr auto masked_l1 = masked_norm<nppiNormDiff_L1_8u_C1MR_Ctx, nppiNormDiffL1GetBufferHostSize_8u_C1MR_Ctx>;
constexpr auto masked_l2 = masked_norm<nppiNormDiff_L2_8u_C1MR_Ctx, nppiNormDiffL2GetBufferHostSize_8u_C1MR_Ctx>;

void masked_l2_per_channel(Chain& chain) {
    auto* norms = chain.result<double>({1, 1, 3});
    Npp8u* scratch = chain.scratch(nppiNormDiffL2GetBufferHostSize_8u_C3CMR_Ctx);
    for (int channel = 0; channel < 3; ++channel) {
        chain.then([=](const Frame& f, NppiSize size, Context c) {
            return nppiNormDiff_L2_8u_C3CMR_Ctx(in(f).data, in(f).step, in(f, 1).data, in(f, 1).step, in(f, 2).data,
                                                in(f, 2).step, size, channel + 1, norms + channel, scratch, c);
        });
    }
}

template <auto function, auto query>
void sum(Chain& chain) {
    chain.then(
        [total = chain.result<double>(), scratch = chain.scratch(query)](const Frame& f, NppiSize size, Context c) {
            return function(in(f).data, in(f).step, size, scratch, total, c);
        });
}

void count_nonzero(Chain& chain) {
    // NPP 13.0 counts modulo 2^27, so on larger images it is timed but not compared.
    if (std::int64_t{chain.size.width} * chain.size.height >= 1 << 27) {
        chain.tolerance.reset();
    }
    auto* count = chain.result<int>();
    Npp8u* scratch = chain.scratch(nppiCountInRangeGetBufferHostSize_8u_C1R_Ctx);
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        return nppiCountInRange_8u_C1R_Ctx(in(f).data, in(f).step, size, count, 1, 255, scratch, c);
    });
}

template <auto function, auto query>
void mean_std(Chain& chain) {
    auto* mean = chain.result<double>();
    auto* deviation = chain.result<double>();
    chain.then([=, scratch = chain.scratch(query)](const Frame& f, NppiSize size, Context c) {
        return function(in(f).data, in(f).step, size, scratch, mean, deviation, c);
    });
}

template <class T, auto function, auto query>
void min_max_loc(Chain& chain) {
    T* min = chain.result<T>();
    T* max = chain.result<T>();
    auto* places = chain.allocate<NppiPoint>(2);
    chain.then([=, scratch = chain.scratch(query)](const Frame& f, NppiSize size, Context c) {
        return function(in(f).data, in(f).step, size, min, max, places, places + 1, scratch, c);
    });
}

constexpr auto mean_std_u8 = mean_std<nppiMean_StdDev_8u_C1R_Ctx, nppiMeanStdDevGetBufferHostSize_8u_C1R_Ctx>;
constexpr auto min_max_loc_u8 =
    min_max_loc<Npp8u, nppiMinMaxIndx_8u_C1R_Ctx, nppiMinMaxIndxGetBufferHostSize_8u_C1R_Ctx>;

template <auto function>
void in_place(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) { return function(out(f).data, out(f).step, size, c); });
}

void difference_plus_one(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) {
        return nppiAbsDiff_32f_C1R_Ctx(in(f).data, in(f).step, in(f, 1).data, in(f, 1).step, out(f).data, out(f).step,
                                       size, c);
    });
    chain.then([](const Frame& f, NppiSize size, Context c) {
        return nppiAddC_32f_C1IR_Ctx(1, out(f).data, out(f).step, size, c);
    });
}

void histogram(Chain& chain) {
    constexpr int levels = 257;
    auto* counts = chain.result<Npp32s>({1, levels - 1});
    Npp8u* scratch = chain.scratch(nppiHistogramEvenGetBufferSize_8u_C1R_Ctx, levels);
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        return nppiHistogramEven_8u_C1R_Ctx(in(f).data, in(f).step, size, counts, levels, 0, 256, scratch, c);
    });
}

void both_integrals(Chain& chain) {
    chain.then([](const Frame& f, NppiSize size, Context c) {
        return nppiSqrIntegral_8u32s64f_C1R_Ctx(in(f).data, in(f).step, out(f).data, out(f).step, out(f, 1).data,
                                                out(f, 1).step, size, 0, 0, c);
    });
}

void rect_std(Chain& chain) {
    chain.then([](const Frame& f, NppiSize, Context c) {
        constexpr NppiRect window{deviation_window.x, deviation_window.y, deviation_window.width,
                                  deviation_window.height};
        return nppiRectStdDev_32s32f_C1R_Ctx(in(f).data, in(f).step, in(f, 1).data, in(f, 1).step, out(f).data,
                                             out(f).step, size_of(f.outputs[0].view.shape), window, c);
    });
}

void normalize_min_max(Chain& chain) {
    auto* min = chain.allocate<float>();
    auto* span = chain.allocate<float>();
    Npp8u* scratch = chain.scratch(nppiMinMaxGetBufferHostSize_32f_C1R_Ctx);
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        check(nppiMinMax_32f_C1R_Ctx(in(f).data, in(f).step, size, min, span, scratch, c));
        check(nppiSubDeviceC_32f_C1IR_Ctx(min, span, sizeof(float), {1, 1}, c));
        check(nppiSubDeviceC_32f_C1R_Ctx(in(f).data, in(f).step, min, out(f).data, out(f).step, size, c));
        return nppiDivDeviceC_32f_C1IR_Ctx(span, out(f).data, out(f).step, size, c);
    });
}

// The norm is an f64 and the factor an f32, so it goes by way of the host.
void normalize_l2(Chain& chain) {
    auto* norm = chain.allocate<double>();
    Npp8u* scratch = chain.scratch(nppiNormL2GetBufferHostSize_32f_C1R_Ctx);
    chain.then([=](const Frame& f, NppiSize size, Context c) {
        check(nppiNorm_L2_32f_C1R_Ctx(in(f).data, in(f).step, size, norm, scratch, c));
        double value = 0;
        check(cudaMemcpyAsync(&value, norm, sizeof(value), cudaMemcpyDeviceToHost, c.hStream));
        check(cudaStreamSynchronize(c.hStream));
        const auto factor = static_cast<float>(normalized_l2 / value);
        return nppiMulC_32f_C1R_Ctx(in(f).data, in(f).step, factor, out(f).data, out(f).step, size, c);
    });
}

Recipes all_recipes() {
    Recipes recipes{
        {"masked Inf, L1, L2 of a - b, u8", {masked_inf, masked_l1, masked_l2}},
        {"masked L2 of a - b, u8", {masked_l2}},
        {"masked L2 of a - b, u16",
         {masked_norm<nppiNormDiff_L2_16u_C1MR_Ctx, nppiNormDiffL2GetBufferHostSize_16u_C1MR_Ctx>}},
        {"masked L2 of a - b, f32",
         {masked_norm<nppiNormDiff_L2_32f_C1MR_Ctx, nppiNormDiffL2GetBufferHostSize_32f_C1MR_Ctx>}},
        {"masked L2 per channel, u8 x 3", {masked_l2_per_channel}},
        {"sum, u8", {sum<nppiSum_8u_C1R_Ctx, nppiSumGetBufferHostSize_8u_C1R_Ctx>}},
        {"sum, f32", {sum<nppiSum_32f_C1R_Ctx, nppiSumGetBufferHostSize_32f_C1R_Ctx>}},
        {"count_nonzero, u8", {count_nonzero}},
        {"mean_std, u8", {mean_std_u8}},
        {"mean_std, f32", {mean_std<nppiMean_StdDev_32f_C1R_Ctx, nppiMeanStdDevGetBufferHostSize_32f_C1R_Ctx>}},
        {"min_max_loc, u8", {min_max_loc_u8}},
        {"min_max_loc, f32",
         {min_max_loc<float, nppiMinMaxIndx_32f_C1R_Ctx, nppiMinMaxIndxGetBufferHostSize_32f_C1R_Ctx>}},
        {"mean_std + min_max_loc + count, u8", {mean_std_u8, count_nonzero, min_max_loc_u8}},
        {"sqrt, u8", {map<nppiSqrt_8u_C1RSfs_Ctx, 0>}},
        {"exp, f32", {map<nppiExp_32f_C1R_Ctx>}},
        {"sqrt(log(abs(a - b) + 1)), f32",
         {difference_plus_one, in_place<nppiLn_32f_C1IR_Ctx>, in_place<nppiSqrt_32f_C1IR_Ctx>}},
        {"histogram, u8", {histogram}},
        {"histogram, flat u8", {histogram}},
        {"transpose, u8", {map<nppiTranspose_8u_C1R_Ctx>}},
        {"transpose, u8 x 3", {map<nppiTranspose_8u_C3R_Ctx>}},
        {"transpose, f32", {map<nppiTranspose_32f_C1R_Ctx>}},
        {"integral, u8 to s32", {map<nppiIntegral_8u32s_C1R_Ctx, 0>}},
        {"integral + sqr_integral (f64), u8", {both_integrals}},
        {"rect_std 15 x 15", {rect_std}},
        {"normalize min-max, f32", {normalize_min_max}},
        {"normalize L2, f32", {normalize_l2}},
    };
    recipes.merge(filter_recipes());
    return recipes;
}

}  // namespace
}  // namespace npp

Peer npp_peer(const px::Stream& stream, const Case& test, const Frame& frame) {
    static const npp::Recipes recipes = npp::all_recipes();
    const auto recipe = recipes.find(test.name);
    if (recipe == recipes.end()) {
        return {};
    }
    npp::Chain chain(stream, frame);
    for (const auto add_steps : recipe->second) {
        add_steps(chain);
    }
    return chain.finish();
}

std::string npp_version() {
    const NppLibraryVersion* version = nppGetLibVersion();
    return fmt::format("{}.{}.{}", version->major, version->minor, version->build);
}

}  // namespace bench

#else

bench::Peer bench::npp_peer(const px::Stream&, const Case&, const Frame&) { return {}; }
std::string bench::npp_version() { return {}; }

#endif
