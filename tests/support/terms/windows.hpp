#pragma once

// Windows, with what they must give.

#include "pixfuse/windows.hpp"
#include "support/terms/term.hpp"

namespace pixfuse::test {

/// Allows each value to be off by a few roundings of itself, and by `share` of the largest finite sample of `x`.
Term expecting(const Expr& expr, Array want, const Term& x, Number share, const std::string& text);

Term blurred(const Term& x, WindowSize window);
Term smoothed(const Term& x, double sigma, WindowSize window);

/// The mean and the deviation.
std::vector<Term> moments(const Term& x, WindowSize window);

}  // namespace pixfuse::test
