// pixfuse compare A B

#include <fmt/format.h>

#include <cmath>
#include <memory>

#include "channel_table.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/quality.hpp"

namespace pixfuse::cli {
namespace {

struct CompareArguments {
    std::string a;
    std::string b;
    double tolerance = 0;
    std::optional<double> data_range;
    InputOptions inputs;
};

/// What the 1 to 4 channels of a picture are.
struct Channels {
    int colours = 1;
    bool alpha = false;
};

Expr opaque(DType dtype) {
    const int bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
    return is_float(dtype) ? Expr(1) : Expr(~std::uint64_t{0} >> (64 - bits));
}

/// An alpha that hides nothing does not count, so that it cannot dilute the mean error.
Channels channels_in_use(const Picture& picture) {
    const Stream cpu = Stream::cpu();
    const Image pixels = picture.stacked(cpu);
    const int count = pixels.channels();
    const bool hides =
        count % 2 == 0 && eval(cpu, count_nonzero(channel(pixels, count - 1) != opaque(pixels.dtype()))).value() > 0;
    return {count < 3 ? 1 : 3, hides};
}

Expr with_channels(const Image& pixels, Channels wanted) {
    const int count = pixels.channels();
    std::vector<Expr> parts(wanted.colours);
    for (int c = 0; c < wanted.colours; ++c) {
        parts[c] = channel(pixels, count < 3 ? 0 : c);
    }
    if (wanted.alpha) {
        parts.push_back(count % 2 == 0 ? channel(pixels, count - 1) : opaque(pixels.dtype()));
    }
    return merge(parts);
}

/// The channels to compare, where the two pictures have different ones.
std::optional<Channels> common_channels(const Picture& a, const Picture& b) {
    const bool same_count = a.pages.channels() == b.pages.channels();
    const bool same_depth = a.pages.dtype() == b.pages.dtype();
    if (!same_depth || (!same_count && std::max(a.pages.channels(), b.pages.channels()) > 4)) {
        throw InvalidArgument(fmt::format("the {} differ: '{}' is {}, and '{}' is {}",
                                          same_depth ? "channels" : "depths", a.path, a.summary(), b.path,
                                          b.summary()));
    }
    if (same_count) {
        return std::nullopt;
    }
    const Channels of_a = channels_in_use(a);
    const Channels of_b = channels_in_use(b);
    return Channels{std::max(of_a.colours, of_b.colours), of_a.alpha || of_b.alpha};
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
            {"ssim", nullptr},
            {"differing", whole(result.differing)},
            {"worst", worst},
            {"passed", result.passed.value() != 0}};
}

std::string verdict(const Json& result, double tolerance) {
    const auto pixels = result["pixels"].get<std::int64_t>();
    const auto differing = result["differing"].get<std::int64_t>();
    const std::string margin = tolerance > 0 ? " by more than " + readable(tolerance) : "";
    if (pixels == 0) {
        return "FAILED: the mask selects no pixels";
    }
    if (differing == 0) {
        return fmt::format("PASSED: none of {} pixels differs{}", pixels, margin);
    }
    return fmt::format("FAILED: {} of {} pixels ({:.3g}%) differ{}", differing, pixels, 100.0 * differing / pixels,
                       margin);
}

std::string comparison_text(const Json& result, double tolerance) {
    const auto number = [&](const char* key) { return readable(result[key].get<double>()); };
    const Json& worst = result["worst"];
    std::string place;
    if (result["inf"].get<double>() != 0) {
        place = fmt::format(" at x = {}, y = {}", worst["x"].dump(), worst["y"].dump());
        place += worst.contains("page") ? " on page " + worst["page"].dump() : "";
    }
    const bool lacks_range = std::isnan(result["psnr"].get<double>()) && !std::isnan(result["mse"].get<double>());
    return fmt::format("{}\n  Inf   {}{}\n  L1    {}\n  L2    {}\n  MSE   {}\n  PSNR  {}\n", verdict(result, tolerance),
                       number("inf"), place, number("l1"), number("l2"), number("mse"),
                       lacks_range ? "needs --data-range" : number("psnr") + " dB");
}

Report compare_files(const CompareArguments& arguments) {
    const auto [stream, pictures, mask] = load({arguments.a, arguments.b}, arguments.inputs);
    const Picture& a = pictures[0];
    const Picture& b = pictures[1];
    const std::optional<Channels> channels = common_channels(a, b);
    const Image a_pixels = a.stacked(stream);
    const Image b_pixels = b.stacked(stream);
    const auto comparable = [&](const Image& pixels) { return channels ? with_channels(pixels, *channels) : pixels; };

    // Integers differ by whole numbers, and a whole tolerance keeps the pass in integers.
    const bool is_whole = !is_float(a.pages.dtype()) && arguments.tolerance < 1e18;
    const Expr tolerance = is_whole ? Expr(static_cast<std::int64_t>(arguments.tolerance)) : Expr(arguments.tolerance);
    const auto [comparison, of_a, of_b] =
        eval(stream,
             compare(comparable(a_pixels), comparable(b_pixels),
                     {.mask = mask, .tolerance = tolerance, .data_range = arguments.data_range}),
             channel_statistics(a_pixels, mask), channel_statistics(b_pixels, mask));

    Json json = comparison_json(comparison, a.pages);
    json["a"] = channel_json(a, of_a);
    json["b"] = channel_json(b, of_b);
    json["device"] = name_of(stream.device());
    return {json,
            fmt::format("{}\n{}\n{}", comparison_text(json, arguments.tolerance), channel_table(a, of_a),
                        channel_table(b, of_b)),
            json["passed"].get<bool>() ? ExitStatus::fine : ExitStatus::different};
}

}  // namespace

Action define_compare(CLI::App& command) {
    const auto arguments = std::make_shared<CompareArguments>();
    command.description("Measure the difference between two images, and the statistics of each, in one pass");
    command.add_option("A", arguments->a, "A PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP file")
        ->required()
        ->option_text(" ");
    command.add_option("B", arguments->b, "Another of the same size and depth")->required()->option_text(" ");
    command.add_option("--tolerance", arguments->tolerance, "The largest difference that passes (default: 0)")
        ->check(at_least(0))
        ->option_text("T");
    command
        .add_option("--data-range", arguments->data_range, "The peak value for PSNR (default: 255 for u8, else none)")
        ->check(at_least(0, false))
        ->option_text("R");
    arguments->inputs.add_to(command);
    command.footer(
        "The same picture saved as grey, RGB or opaque RGBA is equal.\n"
        "Exit status: 0 no pixel differs, 1 some do or the mask selects none, 2 an error.\n\n"
        "Examples:\n"
        "  pixfuse compare part.png golden.png --mask lit.png --tolerance 8\n"
        "  pixfuse compare a.tif b.tif --data-range 4095 --json");
    return [arguments] { return compare_files(*arguments); };
}

}  // namespace pixfuse::cli
