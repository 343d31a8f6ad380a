#pragma once

// The page that `compare --report` writes.

#include <string>

#include "compare/comparisons.hpp"
#include "compare/judge.hpp"

namespace pixfuse::cli {

/// Only the worst pairs get pictures, so that a browser can open the report of any folder.
inline constexpr std::size_t most_illustrated_pairs = 100;

/// Both pictures and the heat map, with the images inside the HTML. Nothing if the pictures are equal.
std::string illustrate(const Judgement& judgement);

/// A self-contained HTML page, with no scripts.
std::string report_page(const CompareArguments& arguments, const Comparisons& comparisons);

}  // namespace pixfuse::cli
