#include "support/terms/windows.hpp"

#include <fmt/format.h>

#include "support/reference/windows.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

DType result_for(const Term& x) { return reference::float_for({&x.want()}, Role::image); }

}  // namespace

Term expecting(const Expr& expr, Array want, const Term& x, Number share, const std::string& text) {
    Number largest = 0;
    for (const Sample& sample : x.want().samples) {
        largest = std::isfinite(sample.low) ? std::max(largest, std::abs(sample.low)) : largest;
    }
    want.dtype = result_for(x);
    for (Sample& sample : want.samples) {
        sample = Sample::near(sample.low, std::abs(sample.low) * (want.dtype == f32 ? 3e-7 : 1e-13) + share * largest);
    }
    return {expr, want, fmt::format("{} of {}", text, x.text())};
}

Term blurred(const Term& x, WindowSize window) {
    return expecting(box_blur(x.expr(), window), reference::local_moments(x.want(), window).mean, x, 1e-14,
                     fmt::format("a {} x {} box", window.height, window.width));
}

std::vector<Term> moments(const Term& x, WindowSize window) {
    const auto got = local_mean_std(x.expr(), window);
    const auto want = reference::local_moments(x.want(), window);
    const std::string text = fmt::format("{} x {} moments", window.height, window.width);
    return {expecting(got.mean, want.mean, x, 1e-14, text), expecting(got.std, want.std, x, 1e-14, text)};
}

Term smoothed(const Term& x, double sigma, WindowSize window) {
    return expecting(gaussian_blur(x.expr(), sigma, {window}), reference::local_moments(x.want(), window, sigma).mean,
                     x, result_for(x) == f32 ? 1e-6 : 1e-14,
                     fmt::format("a {} x {} Gaussian", window.height, window.width));
}

}  // namespace pixfuse::test
