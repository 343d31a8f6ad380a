#include "compare/judge.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "common/channels.hpp"
#include "common/options.hpp"
#include "common/words.hpp"
#include "compare/channel_table.hpp"
#include "compare/verdict.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/quality.hpp"

namespace pixfuse::cli {
namespace {

/// What the 1 to 4 channels of a picture are.
struct Channels {
    int colours = 1;
    bool alpha = false;
};

/// An alpha that hides nothing does not count, so that it cannot dilute the mean error.
Channels channels_in_use(const Picture& picture) {
    const Stream cpu = Stream::cpu();
    const Image pixels = stacked(picture.pages);
    const int count = pixels.channels();
    const bool hides =
        has_alpha(count) && eval(cpu, count_nonzero(channel(pixels, count - 1) != opaque(pixels.dtype()))).value() > 0;
    return {count < 3 ? 1 : 3, hides};
}

Expr with_channels(const Image& pixels, Channels wanted) {
    const int count = pixels.channels();
    std::vector<Expr> parts(wanted.colours);
    for (int c = 0; c < wanted.colours; ++c) {
        parts[c] = channel(pixels, count < 3 ? 0 : c);
    }
    if (wanted.alpha) {
        parts.push_back(has_alpha(count) ? channel(pixels, count - 1) : opaque(pixels.dtype()));
    }
    return merge(parts);
}

/// The channels to compare, where those are not all that each picture has.
std::optional<Channels> common_channels(const Picture& a, const Picture& b, bool ignore_alpha) {
    const bool same_count = a.pages.channels() == b.pages.channels();
    const bool same_depth = a.pages.dtype() == b.pages.dtype();
    if (!same_depth || (!same_count && std::max(a.pages.channels(), b.pages.channels()) > 4)) {
        throw InvalidArgument(fmt::format("the {} differ: '{}' is {}, and '{}' is {}",
                                          same_depth ? "channels" : "depths", a.path, a.summary(), b.path,
                                          b.summary()));
    }
    if (same_count && !has_alpha(a.pages.channels())) {
        return std::nullopt;
    }
    const Channels of_a = channels_in_use(a);
    const Channels of_b = channels_in_use(b);
    const Channels common{std::max(of_a.colours, of_b.colours), !ignore_alpha && (of_a.alpha || of_b.alpha)};
    return same_count && common.alpha ? std::nullopt : std::optional(common);
}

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
            {"worst", worst}};
}

/// Why PSNR and SSIM cannot be known for such a picture. One that must reach a minimum is an error.
Json unknown_scores(const Picture& picture, const CompareArguments& arguments) {
    Json reasons = Json::object();
    if (!arguments.data_range && picture.pages.dtype() != DType::u8) {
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

/// Pages are measured apart, so that no window spans two. Among finite samples, NaN is a page with no window.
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
    expect_same_extent(a, b);
    const std::optional<Channels> channels = common_channels(a, b, arguments_.ignore_alpha);
    const auto fitted = [&](const std::shared_future<Picture>& companion) {
        return companion.valid() ? std::optional(pages_for(a, companion.get(), stream)) : std::nullopt;
    };
    const std::optional<Image> mask = fitted(mask_);
    const std::optional<Image> tolerance = fitted(tolerance_);
    const Image a_pages = a.pages.to(stream);
    const Image b_pages = b.pages.to(stream);

    const auto operands = [&](const std::function<Image(const Image&)>& part) {
        const auto comparable = [&](const Image& pages) {
            return channels ? with_channels(part(pages), *channels) : part(pages);
        };
        // A tolerance for RGBA also serves the pairs whose alpha is left out.
        const auto limits = [&](const Image& pages) {
            return channels && pages.channels() == channels->colours + 1 ? comparable(pages) : part(pages);
        };
        return Evidence{stream,
                        comparable(a_pages),
                        comparable(b_pages),
                        mask ? part(*mask) : Expr(),
                        tolerance ? limits(*tolerance)
                                  : plain_tolerance(*number_in(arguments_.tolerance.value_or("0")), a.pages.dtype()),
                        arguments_.data_range};
    };
    const Evidence all = operands(stacked);
    if (const int count = all.tolerance.shape().channels; count != 1 && count != all.a.shape().channels) {
        throw InvalidArgument(
            fmt::format("the tolerance '{}' has {} channels, but needs 1, or the {} that are compared",
                        *arguments_.tolerance, count, all.a.shape().channels));
    }
    const Json left_out = unknown_scores(a, arguments_);
    const auto [comparison, of_a, of_b] = eval(
        stream, compare(all.a, all.b, {.mask = all.mask, .tolerance = all.tolerance, .data_range = all.data_range}),
        channel_statistics(stacked(a_pages), all.mask), channel_statistics(stacked(b_pages), all.mask));

    Json json = comparison_json(comparison, a.pages);
    json["left_out"] = left_out;
    if (!left_out.contains("ssim")) {
        const Evidence apart = operands(std::identity());
        add_ssim(json,
                 eval(stream, ssim(apart.a, apart.b, {.mask = apart.mask, .data_range = apart.data_range})).values());
    }
    add_verdict(json, arguments_);
    json["a"] = channel_json(a, of_a);
    json["b"] = channel_json(b, of_b);
    json["device"] = name_of(stream.device());

    std::int64_t page = json["worst"].value("page", 0);
    if (tolerance && a.pages.batch() > 1) {
        // The largest difference of all may be one that the tolerance allows.
        const Evidence apart = operands(std::identity());
        const auto counts =
            eval(stream, compare(apart.a, apart.b, {.mask = apart.mask, .tolerance = apart.tolerance}).differing)
                .values();
        page = counts[page] > 0 ? page : std::ranges::max_element(counts) - counts.begin();
    }
    return {json, fmt::format("{}\n{}\n{}", comparison_text(json), channel_table(a, of_a), channel_table(b, of_b)),
            operands([&](const Image& pages) { return pages.item(page); })};
}

Expr opaque(DType dtype) {
    const int bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
    return is_float(dtype) ? Expr(1) : Expr(~std::uint64_t{0} >> (64 - bits));
}

std::string worst_place(const Json& result) {
    const Json& worst = result["worst"];
    return fmt::format("x = {}, y = {}{}", worst["x"].dump(), worst["y"].dump(),
                       worst.contains("page") ? " on page " + worst["page"].dump() : "");
}

}  // namespace pixfuse::cli
