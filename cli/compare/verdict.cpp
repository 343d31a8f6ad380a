#include "compare/verdict.hpp"

#include <fmt/ranges.h>

#include "common/options.hpp"
#include "common/words.hpp"

namespace pixfuse::cli {
namespace {

struct Finding {
    bool passes;
    std::string text;
};

Finding count_finding(const Json& result, const CompareArguments& arguments) {
    const auto pixels = result["pixels"].get<std::int64_t>();
    const auto differing = result["differing"].get<std::int64_t>();
    const std::optional<double> number = number_in(arguments.tolerance.value_or("0"));
    const std::string margin = number == 0 ? "" : " by more than " + (number ? readable(*number) : "the tolerance");
    if (differing == 0) {
        return {true, fmt::format("none of {} pixels differs{}", pixels, margin)};
    }
    const double percent = 100.0 * differing / pixels;
    Finding finding{false, fmt::format("{} of {} pixels ({:.3g}%) differ{}", differing, pixels, percent, margin)};
    if (result["missing_in_one"] != 0) {
        finding.text += fmt::format(" ({} with data in only one file)", result["missing_in_one"].dump());
    }
    if (const auto& limit = arguments.max_differing) {
        finding.passes = (limit->ends_with('%') ? percent : differing) <= std::strtod(limit->c_str(), nullptr);
        finding.text += fmt::format(", {} {} may", finding.passes ? "and" : "but only", *limit);
    }
    return finding;
}

Finding score_finding(const Json& result, const char* key, const char* name, double lowest) {
    const auto value = result[key].get<double>();
    if (result["left_out"].contains(key)) {
        return {false, fmt::format("{} {}", name, result["left_out"][key].get<std::string>())};
    }
    return {value >= lowest,
            fmt::format("{} {} is {}at least {}", name, readable(value), value >= lowest ? "" : "not ", lowest)};
}

}  // namespace

void add_verdict(Json& result, const CompareArguments& arguments, bool both_lack_data) {
    std::vector<Finding> findings;
    if (arguments.tolerance || arguments.max_differing || !(arguments.min_psnr || arguments.min_ssim)) {
        findings.push_back(count_finding(result, arguments));
    } else if (result["missing_in_one"] != 0) {
        // PSNR and SSIM ignore these pixels, so they need a finding of their own.
        findings.push_back({false, fmt::format("{} of {} pixels have data in only one file",
                                               result["missing_in_one"].dump(), result["pixels"].dump())});
    }
    if (arguments.min_psnr) {
        findings.push_back(score_finding(result, "psnr", "PSNR", *arguments.min_psnr));
    }
    if (arguments.min_ssim) {
        findings.push_back(score_finding(result, "ssim", "SSIM", *arguments.min_ssim));
    }
    if (result["pixels"] == 0) {
        findings = {
            {false, both_lack_data ? "no selected pixel holds data in either file" : "the mask selects no pixels"}};
    }
    const bool passed = std::ranges::all_of(findings, &Finding::passes);
    std::vector<std::string_view> grounds;
    for (const Finding& finding : findings) {
        if (finding.passes == passed) {
            grounds.emplace_back(finding.text);
        }
    }
    result["passed"] = passed;
    result["verdict"] = fmt::to_string(fmt::join(grounds, "; "));
}

}  // namespace pixfuse::cli
