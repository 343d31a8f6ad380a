#include "compare/judge.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "common/options.hpp"
#include "common/words.hpp"
#include "compare/channel_table.hpp"
#include "compare/comparable_pair.hpp"
#include "compare/verdict.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/quality.hpp"

namespace pixfuse::cli {
namespace {

Json comparison_json(const Comparison<Statistic>& result, const Image& pages) {
    const auto whole = [](const Statistic& statistic) { return static_cast<std::int64_t>(statistic.value()); };
    const std::int64_t row = whole(result.worst.y);
    Json worst{{"x", whole(result.worst.x)}, {"y", row % pages.height()}};
    if (row < 0) {
        worst["y"] = row;
    } else if (pages.batch() > 1) {
        worst["page"] = row / pages.height();
    }
    return {{"pixels", whole(result.pixels)},
            {"inf", result.inf.value()},
            {"l1", result.l1.value()},
            {"l2", result.l2.value()},
            {"mse", result.mse.value()},
            {"psnr", result.psnr.value()},
            {"ssim", NAN},
            {"differing", whole(result.differing)},
            {"missing_in_one", 0},
            {"worst", worst}};
}

/// The reasons why PSNR or SSIM cannot be computed for this picture. Throws if that score has a `--min-` option.
Json unknown_scores(const Picture& picture, std::optional<double> data_range, const CompareArguments& arguments) {
    Json reasons = Json::object();
    if (!data_range) {
        const std::string reason = fmt::format("needs --data-range for {} samples", name_of(picture.pages.dtype()));
        reasons = {{"psnr", reason}, {"ssim", reason}};
    }
    if (std::min(picture.pages.width(), picture.pages.height()) < ssim_window_side) {
        reasons["ssim"] = fmt::format("needs an image of at least {0} x {0}", ssim_window_side);
    }
    for (const auto& [key, lowest] : {std::pair("psnr", arguments.min_psnr), std::pair("ssim", arguments.min_ssim)}) {
        if (lowest && reasons.contains(key)) {
            throw InvalidArgument(fmt::format("--min-{} {}: '{}' is {}", key, reasons[key].get<std::string>(),
                                              picture.path, picture.summary()));
        }
    }
    return reasons;
}

/// Averages the SSIM of the pages, which are measured separately so that no window spans two. If all samples are
/// finite, NaN means that no window fits the page's mask, and that page is skipped.
void add_ssim(Json& result, std::vector<double> of_pages) {
    if (std::isfinite(result["inf"].get<double>())) {
        std::erase_if(of_pages, [](double value) { return std::isnan(value); });
    }
    if (of_pages.empty()) {
        result["left_out"]["ssim"] = fmt::format("needs a window of {0} x {0} inside the mask", ssim_window_side);
    } else {
        result["ssim"] = std::accumulate(of_pages.begin(), of_pages.end(), 0.0) / of_pages.size();
    }
}

std::string comparison_text(const Json& result) {
    const auto number = [&](const char* key, const char* unit = "") {
        return result["left_out"].value(key, readable(result[key].get<double>()) + unit);
    };
    return fmt::format("{}: {}\n  Inf   {}{}\n  L1    {}\n  L2    {}\n  MSE   {}\n  PSNR  {}\n  SSIM  {}\n",
                       result["passed"].get<bool>() ? "PASSED" : "FAILED", result["verdict"].get<std::string>(),
                       number("inf"), result["inf"].get<double>() != 0 ? " at " + worst_place(result) : "",
                       number("l1"), number("l2"), number("mse"), number("psnr", " dB"), number("ssim"));
}

/// Integers differ by whole numbers, and a whole tolerance keeps the pass in integers.
Expr plain_tolerance(double number, DType dtype) {
    return !is_float(dtype) && number < 1e18 ? Expr(static_cast<std::int64_t>(number)) : Expr(number);
}

/// Adds the pixels that hold data in only one file. They count as differing at any tolerance, but add nothing to the
/// norms.
void add_missing(Json& result, const Evidence& all) {
    if (all.missing_in_one.has_value()) {
        const auto count = static_cast<std::int64_t>(eval(all.stream, count_nonzero(all.missing_in_one)).value());
        for (const char* key : {"pixels", "differing", "missing_in_one"}) {
            result[key] = result[key].get<std::int64_t>() + count;
        }
    }
}

/// The page to draw: `worst`, unless it has no differing pixel, and then the page that has the most.
std::int64_t page_to_show(std::int64_t worst, const Evidence& apart) {
    Expr differing = compare(apart.a, apart.b, {.mask = apart.mask, .tolerance = apart.tolerance}).differing;
    if (apart.missing_in_one.has_value()) {
        differing = differing + count_nonzero(apart.missing_in_one);
    }
    const std::vector<double> counts = Statistic(eval(apart.stream, differing)).values();
    return counts[worst] > 0 ? worst : std::ranges::max_element(counts) - counts.begin();
}

}  // namespace

Judge::Judge(const CompareArguments& arguments) : arguments_(arguments) {
    if (arguments.inputs.mask) {
        mask_ = std::async(in_parallel_if_possible, [&] { return arguments.inputs.read_mask(); });
    }
    if (arguments.tolerance && !number_in(*arguments.tolerance)) {
        tolerance_ =
            std::async(in_parallel_if_possible, [&] { return arguments.inputs.read_companion(*arguments.tolerance); });
    }
}

void Judge::expect_ready() const {
    for (const std::shared_future<Picture>& companion : {mask_, tolerance_}) {
        if (companion.valid()) {
            companion.get();
        }
    }
}

Judgement Judge::operator()(const Stream& stream, const Picture& a, const Picture& b) const {
    const ComparablePair comparable(stream, a, b, arguments_.ignore_alpha);
    const auto fitted = [&](const std::shared_future<Picture>& companion) {
        return companion.valid() ? std::optional(pages_for(a, companion.get(), stream)) : std::nullopt;
    };
    const std::optional<Image> mask = fitted(mask_);
    const std::optional<Image> tolerance = fitted(tolerance_);
    const auto part_of = [](const std::optional<Image>& pages, const PagePart& part) {
        return pages ? Expr(part(*pages)) : Expr();
    };
    const auto evidence = [&](const PagePart& part) {
        const ComparedSamples samples = comparable.compared_samples(part);
        const Expr selected = part_of(mask, part);
        return Evidence{stream,
                        samples.a,
                        samples.b,
                        both(selected, samples.measured),
                        samples.missing_in_one.has_value() ? both(selected, samples.missing_in_one) : Expr(),
                        tolerance ? comparable.limits(part(*tolerance))
                                  : plain_tolerance(*number_in(arguments_.tolerance.value_or("0")), a.pages.dtype()),
                        arguments_.data_range ? arguments_.data_range : comparable.data_range(),
                        comparable.opaque()};
    };
    const auto own_statistics = [&](const Picture& picture) {
        return channel_statistics(stacked(picture.pages),
                                  both(part_of(mask, stacked), part_of(picture.valid, stacked)));
    };
    const Evidence all = evidence(stacked);
    if (const int count = all.tolerance.shape().channels; count != 1 && count != all.a.shape().channels) {
        throw InvalidArgument(
            fmt::format("the tolerance '{}' has {} channels, but needs 1, or the {} that are compared",
                        *arguments_.tolerance, count, all.a.shape().channels));
    }
    const Json left_out = unknown_scores(a, all.data_range, arguments_);
    const auto [comparison, of_a, of_b] = eval(
        stream, compare(all.a, all.b, {.mask = all.mask, .tolerance = all.tolerance, .data_range = all.data_range}),
        own_statistics(comparable.a()), own_statistics(comparable.b()));

    Json json = comparison_json(comparison, a.pages);
    add_missing(json, all);
    json["left_out"] = left_out;
    if (!left_out.contains("ssim")) {
        const Evidence apart = evidence(std::identity());
        const CompareOptions options{.mask = apart.mask, .data_range = apart.data_range, .ssim = true};
        add_ssim(json, eval(stream, compare(apart.a, apart.b, options).ssim).values());
    }
    add_verdict(json, arguments_, a.valid && b.valid);
    json["a"] = channel_json(a, of_a);
    json["b"] = channel_json(b, of_b);
    json["device"] = name_of(stream.device());

    std::int64_t page = json["worst"].value("page", 0);
    if ((tolerance || all.missing_in_one.has_value()) && a.pages.batch() > 1) {
        page = page_to_show(page, evidence(std::identity()));
    }
    return {json, fmt::format("{}\n{}\n{}", comparison_text(json), channel_table(a, of_a), channel_table(b, of_b)),
            evidence([&](const Image& pages) { return pages.item(page); })};
}

std::string worst_place(const Json& result) {
    const Json& worst = result["worst"];
    return fmt::format("x = {}, y = {}{}", worst["x"].dump(), worst["y"].dump(),
                       worst.contains("page") ? " on page " + worst["page"].dump() : "");
}

}  // namespace pixfuse::cli
