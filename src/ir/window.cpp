#include "ir/window.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pixfuse::ir {
namespace {

WindowTaps::Taps taps_of(const WindowSpec& window, int side, DType dtype) {
    WindowTaps::Taps all{1};
    if (window.in_256ths) {
        std::ranges::copy(opencv_gaussian(side, window.sigma, true), all.begin());
        return all;
    }
    const std::span taps = std::span(all).first(window.weighting == Weighting::none ? 1 : side / 2 + 1);
    for (int distance = 1; distance < std::ssize(taps); ++distance) {
        taps[distance] = std::exp(-0.5 * (distance / window.sigma) * (distance / window.sigma));
    }
    const auto total = [&] { return std::accumulate(taps.begin() + 1, taps.end(), taps[0] / 2) * 2; };
    const bool narrow = dtype == DType::f32 && window.weighting == Weighting::samples;
    const auto rounded = [&](double tap) { return narrow ? static_cast<float>(tap) : tap; };
    const double scale = 1 / total();
    std::ranges::transform(taps, taps.begin(), [&](double tap) { return rounded(tap * scale); });
    // Taps that miss a total of 1 would bias every variance by that share of the squared mean, so ever smaller taps
    // take up what rounding has left.
    double missing = 1 - total();
    for (double& tap : taps) {
        const double correction = missing / (&tap == taps.data() ? 1 : 2);
        if (std::abs(correction) < 1e-6 * tap && rounded(tap + correction) != tap) {
            tap = rounded(tap + correction);
            missing = 1 - total();
        }
    }
    if (window.weighting == Weighting::differences) {
        std::partial_sum(taps.rbegin(), taps.rend(), taps.rbegin());
    }
    return all;
}

}  // namespace

std::vector<double> opencv_gaussian(int side, double sigma, bool in_256ths) {
    // With no sigma, small windows have fixed weights.
    constexpr std::array<std::array<double, 5>, 5> fixed{
        {{256}, {128, 64}, {96, 64, 16}, {72, 56, 28, 8}, {60, 51, 30, 13, 4}}};
    std::vector<double> taps(side / 2 + 1);
    const double spread = sigma > 0 ? sigma : 0.15 * side + 0.35;
    for (int distance = 0; distance <= side / 2; ++distance) {
        taps[distance] = sigma <= 0 && side <= 9 ? fixed.at(side / 2).at(distance)
                                                 : std::exp(-0.5 * (distance / spread) * (distance / spread));
    }
    const double total = std::accumulate(taps.begin() + 1, taps.end(), taps[0] / 2) * 2;
    std::ranges::transform(taps, taps.begin(), [&](double tap) { return tap / total; });
    if (in_256ths) {
        // From the edge inward, each weight takes up the error of the one before it. The centre takes the rest.
        double error = 0;
        taps[0] = 1;
        for (int distance = side / 2; distance > 0; --distance) {
            const double wanted = 256 * taps[distance] + error;
            error = wanted - std::nearbyint(wanted);
            taps[distance] = std::nearbyint(wanted) / 256;
            taps[0] -= 2 * taps[distance];
        }
    }
    return taps;
}

WindowTaps::WindowTaps(const WindowSpec& window, DType dtype)
    : vertical(taps_of(window, window.size.height, dtype)),
      horizontal(window.size.width == window.size.height ? vertical : taps_of(window, window.size.width, dtype)) {}

WindowMethod WindowStage::method() const {
    return weighting != Weighting::none ? WindowMethod::weighted
           : is_float(input.dtype)      ? WindowMethod::pivoted
                                        : WindowMethod::exact;
}

bool WindowStage::has_deviation() const {
    return std::ranges::any_of(prologue, [](const Instruction& instruction) {
        return instruction.opcode == Opcode::neighbourhood && instruction.part == window_deviation;
    });
}

}  // namespace pixfuse::ir
