#pragma once

// The page that `compare --report` writes.

#include <span>
#include <string>

#include "judge.hpp"

namespace pixfuse::cli {

/// Only so many pairs, the worst, have pictures, so that the page of any folder opens.
inline constexpr std::size_t most_illustrated_pairs = 100;

struct PairResult {
    /// A judgement's JSON with a `name`; or `name`, `passed` and `error`.
    Json json;
    /// HTML from `illustrate`, or nothing.
    std::string figures;
};

/// Orders pairs from the worst: errors, failures and passes, each by SSIM and then by how much differs.
bool is_worse(const PairResult& first, const PairResult& second);

/// Both pictures and the heat map, with the images inside the HTML. Nothing if the pictures are equal.
std::string illustrate(const Judgement& judgement);

struct Comparisons {
    std::vector<PairResult> pairs;  ///< The worst first.
    std::vector<std::string> only_in_a;
    std::vector<std::string> only_in_b;

    [[nodiscard]] std::size_t failures() const;
    [[nodiscard]] bool passed() const { return failures() + only_in_a.size() + only_in_b.size() == 0; }

    /// Such as "FAILED: 2 of 9 pairs fail, and 1 file has no partner".
    [[nodiscard]] std::string headline() const;
};

/// One file, which loads nothing and runs nothing.
std::string report_page(const CompareArguments& arguments, const Comparisons& comparisons);

}  // namespace pixfuse::cli
