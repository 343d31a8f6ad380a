#include "compare/report_page.hpp"

#include <fmt/ranges.h>

#include "common/outputs.hpp"
#include "common/words.hpp"
#include "compare/heatmap.hpp"

namespace pixfuse::cli {
namespace {

constexpr std::int64_t figure_side = 640;

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
)";

constexpr std::string_view page_head = R"(
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 90rem; margin: 2rem auto; padding: 0 1.5rem }
h1 { font-size: 1.5rem; margin-bottom: 0 }
h2 { font-size: 1.1rem; margin: 0 }
p { margin: .3rem 0 .6rem }
bdi { font-family: ui-monospace, monospace; overflow-wrap: anywhere; white-space: pre-wrap }
section { border-top: 1px solid #8886; margin-top: 1.5rem; padding-top: 1rem }
table { border-collapse: collapse; width: 100%; margin-top: 1rem; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; text-align: right; border-bottom: 1px solid #8883 }
th:nth-child(-n+2), td:nth-child(-n+2), td[colspan] { text-align: left }
.FAILED, .ERROR { color: #dc3232; font-weight: bold }
.PASSED { color: #23914b; font-weight: bold }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 1rem }
figure { margin: 0 }
img { display: block; width: 100%; max-height: 80vh; object-fit: contain; object-position: left }
img.small { image-rendering: pixelated }
.scale { display: inline-block; width: 7rem; height: .7rem }
</style>
)";

/// Any bytes as HTML text.
std::string as_text(const std::string& bytes) {
    std::string text;
    for (const char c : as_utf8(bytes)) {
        const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
        text += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
    return text;
}

std::string as_name(const std::string& name) { return fmt::format("<bdi>{}</bdi>", as_text(name)); }

std::string base64(std::string_view bytes) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::size_t count = std::min<std::size_t>(bytes.size() - at, 3);
        std::uint32_t group = 0;
        for (std::size_t i = 0; i < 3; ++i) {
            group = group << 8 | (i < count ? static_cast<unsigned char>(bytes[at + i]) : 0U);
        }
        for (std::size_t i = 0; i < 4; ++i) {
            text += i <= count ? digits[group >> (18 - 6 * i) & 63] : '=';
        }
    }
    return text;
}

/// Drawings stay exact, and photographs, which PNG hardly shrinks, become JPEG.
std::string figure(const Image& image, std::string_view what, const std::string& caption) {
    const std::string png = encode("figure.png", image);
    const bool is_exact = png.size() < 150'000;
    return fmt::format(R"(<figure><img alt="{}"{} src="data:image/{};base64,{}"><figcaption>{}</figcaption></figure>)",
                       what, std::max(image.width(), image.height()) <= figure_side / 2 ? " class=\"small\"" : "",
                       is_exact ? "png" : "jpeg", base64(is_exact ? png : encode("figure.jpg", image, {.quality = 92})),
                       caption);
}

std::string legend(double hottest) {
    std::vector<std::string> stops(heat_colours.size());
    std::ranges::transform(heat_colours, stops.begin(),
                           [](const auto& colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); });
    return fmt::format(R"html(0 <span class="scale" style="background: linear-gradient(90deg, {})"></span> {})html",
                       fmt::join(stops, ", "), readable(hottest));
}

std::string status_of(const Json& pair) {
    const char* status = pair.contains("error") ? "ERROR" : pair["passed"].get<bool>() ? "PASSED" : "FAILED";
    return fmt::format(R"(<span class="{0}">{0}</span>)", status);
}

std::string table_row(const PairResult& pair, std::size_t index) {
    const Json& json = pair.json;
    std::string name = as_name(json["name"]);
    if (!pair.figures.empty()) {
        name = fmt::format(R"(<a href="#pair-{}">{}</a>)", index, name);
    }
    std::string row = fmt::format("<tr><td>{}<td>{}", status_of(json), name);
    if (!json.contains("mse")) {
        return fmt::format("{}<td colspan=\"4\">{}\n", row, as_text(pair.grounds()));
    }
    for (const char* key : {"differing", "inf", "psnr", "ssim"}) {
        row += "<td>" + as_text(json["left_out"].value(key, readable(json[key].get<double>())));
    }
    return row + '\n';
}

std::string pair_section(const PairResult& pair, std::size_t index) {
    const Json& json = pair.json;
    const auto largest = json["inf"].get<double>();
    const std::string worst =
        largest == 0 ? "" : fmt::format(" The largest difference is {}, at {}.", readable(largest), worst_place(json));
    return fmt::format(
        "<section id=\"pair-{}\"><h2>{}</h2><p>{} {}.{}</p>\n"
        "<div class=\"figures\">{}</div></section>\n",
        index, as_name(json["name"]), status_of(json), as_text(json["verdict"]), worst, pair.figures);
}

std::string unpaired_section(const std::string& folder, const std::vector<std::string>& names) {
    std::string items;
    for (const std::string& name : names) {
        items += fmt::format("<li>{}\n", as_name(name));
    }
    return names.empty() ? ""
                         : fmt::format("<section><h2>Only in {}</h2><ul>\n{}</ul></section>\n", as_name(folder), items);
}

}  // namespace

std::string illustrate(const Judgement& judgement) {
    const Json& json = judgement.json;
    if (json["inf"].get<double>() == 0 && json["differing"] == 0) {
        return {};
    }
    const Interval span = shown_span(judgement.evidence);
    const auto [a, b] = draw_previews(judgement.evidence, span, figure_side);
    const auto [heat, hottest] = draw_heat_map(judgement.evidence, span, figure_side);
    return figure(a, "A", as_name(json["a"]["path"])) + figure(b, "B", as_name(json["b"]["path"])) +
           figure(heat, "Heat map", hottest > 0 ? "Difference " + legend(hottest) : "Difference");
}

std::string report_page(const CompareArguments& arguments, const Comparisons& comparisons) {
    std::string rows;
    std::string sections;
    std::size_t illustrated = 0;
    for (std::size_t index = 0; const PairResult& pair : comparisons.pairs) {
        rows += table_row(pair, ++index);
        if (!pair.figures.empty()) {
            sections += pair_section(pair, index);
            ++illustrated;
        }
    }
    const std::string limit =
        illustrated < most_illustrated_pairs ? "" : fmt::format(" Only the worst {} have pictures.", illustrated);
    return fmt::format(
        "{0}<title>{1}</title>\n<h1 class=\"{2}\">{1}</h1>\n<p>{3} against {4}, the worst first.{5}</p>\n"
        "<table>\n<tr><th>Verdict<th>File<th>Pixels that differ<th>Largest difference<th>PSNR "
        "(dB)<th>SSIM\n{6}</table>\n"
        "{7}{8}{9}</html>\n",
        fmt::format("{}{}{}", page_start, report_signature, page_head), comparisons.headline(),
        comparisons.passed() ? "PASSED" : "FAILED", as_name(arguments.a), as_name(arguments.b), limit, rows,
        unpaired_section(arguments.a, comparisons.only_in_a), unpaired_section(arguments.b, comparisons.only_in_b),
        sections);
}

}  // namespace pixfuse::cli
