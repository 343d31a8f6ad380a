#include "compare/comparisons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/words.hpp"

namespace pixfuse::cli {
namespace {

std::tuple<int, double, double, double> goodness(const Json& pair) {
    if (pair.contains("error")) {
        return {};
    }
    if (!pair.contains("mse")) {
        return {3, 0, 0, 0};
    }
    const auto ssim = pair["ssim"].get<double>();
    const auto mse = pair["mse"].get<double>();
    const int rank = pair["passed"].get<bool>() ? 2 : 1;
    if (!std::isfinite(mse)) {
        return {rank, -INFINITY, 0, 0};
    }
    return {rank, std::isnan(ssim) ? 1 : ssim, -mse, -pair["differing"].get<double>()};
}

}  // namespace

bool is_worse(const PairResult& first, const PairResult& second) {
    return std::pair(goodness(first.json), first.json["name"]) < std::pair(goodness(second.json), second.json["name"]);
}

std::size_t Comparisons::failures() const {
    return std::ranges::count_if(pairs, [](const PairResult& pair) { return !pair.json["passed"].get<bool>(); });
}

std::string Comparisons::headline() const {
    const std::size_t count = passed() ? pairs.size() : failures();
    const std::size_t alone = only_in_a.size() + only_in_b.size();
    return fmt::format(
        "{}: {} of {} {}{}", passed() ? "PASSED" : "FAILED", count, counted(std::ssize(pairs), "pair"),
        passed() ? "passed" : "failed",
        alone == 0 ? "" : fmt::format(", and {} file{} no partner", alone, alone == 1 ? " has" : "s have"));
}

}  // namespace pixfuse::cli
