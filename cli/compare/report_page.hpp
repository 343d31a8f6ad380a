#pragma once

// The page that `compare --report` writes.

#include <string>

#include "compare/comparisons.hpp"
#include "compare/judge.hpp"

namespace pixfuse::cli {

/// Only so many pairs, the worst, have pictures, so that the page of any folder opens.
inline constexpr std::size_t most_illustrated_pairs = 100;

/// Both pictures and the heat map, with the images inside the HTML. Nothing if the pictures are equal.
std::string illustrate(const Judgement& judgement);

/// One file, which loads nothing and runs nothing.
std::string report_page(const CompareArguments& arguments, const Comparisons& comparisons);

}  // namespace pixfuse::cli
