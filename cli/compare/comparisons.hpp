#pragma once

// The results for pairs of files, and their order.

#include <string>
#include <vector>

#include "command.hpp"

namespace pixfuse::cli {

struct PairResult {
    /// A judgement's JSON with a `name`; or for a pair that was not measured, `name`, `passed`, and `error` or
    /// `verdict`.
    Json json;
    /// HTML from `illustrate`, or nothing.
    std::string figures;

    /// The error or the verdict.
    [[nodiscard]] std::string grounds() const { return json[json.contains("error") ? "error" : "verdict"]; }
};

/// Orders pairs from the worst: errors, failures and passes, each by SSIM and then by how much differs.
bool is_worse(const PairResult& first, const PairResult& second);

struct Comparisons {
    std::vector<PairResult> pairs;  ///< The worst first.
    std::vector<std::string> only_in_a;
    std::vector<std::string> only_in_b;

    [[nodiscard]] std::size_t failures() const;
    [[nodiscard]] bool passed() const { return failures() + only_in_a.size() + only_in_b.size() == 0; }

    /// Such as "FAILED: 2 of 9 pairs failed, and 1 file has no partner".
    [[nodiscard]] std::string headline() const;
};

}  // namespace pixfuse::cli
