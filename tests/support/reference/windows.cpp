#include "support/reference/windows.hpp"

#include <algorithm>

namespace pixfuse::test::reference {
namespace {

std::int64_t reflected(std::int64_t index, std::int64_t length) {
    const std::int64_t period = std::max<std::int64_t>(2 * length - 2, 1);
    const std::int64_t phase = std::abs(index) % period;
    return std::min(phase, period - phase);
}

/// What each sample of a line weighs in the window about `centre`. The weights add up to 1.
std::vector<std::pair<std::int64_t, Number>> weights(std::int64_t centre, std::int64_t length, int side,
                                                     std::optional<Number> sigma) {
    std::vector<std::pair<std::int64_t, Number>> line;
    Number total = 0;
    for (int offset = -side / 2; offset <= side / 2; ++offset) {
        const Number weight = sigma ? std::exp(-offset * offset / (2 * *sigma * *sigma)) : 1;
        const std::int64_t index = reflected(centre + offset, length);
        if (const auto seen = std::ranges::find(line, index, &std::pair<std::int64_t, Number>::first);
            seen != line.end()) {
            seen->second += weight;
        } else {
            line.emplace_back(index, weight);
        }
        total += weight;
    }
    for (auto& [index, weight] : line) {
        weight /= total;
    }
    return line;
}

class Windows {
public:
    Windows(const Shape& shape, WindowSize window, std::optional<Number> sigma) {
        for (std::int64_t y = 0; y < shape.height; ++y) {
            vertical_.push_back(weights(y, shape.height, window.height, sigma));
        }
        for (std::int64_t x = 0; x < shape.width; ++x) {
            horizontal_.push_back(weights(x, shape.width, window.width, sigma));
        }
    }

    template <class F>
    Number mean(Index centre, F value) const {
        Number total = 0;
        for (const auto& [y, row_weight] : vertical_[centre.y]) {
            for (const auto& [x, weight] : horizontal_[centre.x]) {
                total += row_weight * weight * value(Index{y, x, centre.channel, centre.item});
            }
        }
        return total;
    }

private:
    std::vector<std::vector<std::pair<std::int64_t, Number>>> vertical_;
    std::vector<std::vector<std::pair<std::int64_t, Number>>> horizontal_;
};

}  // namespace

MeanStd<Array> local_moments(const Array& x, WindowSize window, std::optional<Number> sigma) {
    const Windows windows(x.shape, window, sigma);
    MeanStd<Array> moments{{DType::f64, x.shape}, {DType::f64, x.shape}};
    for_each_index(x.shape, [&](Index centre) {
        const Number pivot = std::isfinite(x[centre].low) ? x[centre].low : 0;
        const Number offset = windows.mean(centre, [&](Index at) { return x[at].low - pivot; });
        const auto square = [&](Index at) { return (x[at].low - pivot - offset) * (x[at].low - pivot - offset); };
        moments.mean.samples.emplace_back(pivot + offset);
        moments.std.samples.emplace_back(sigma ? 0 : std::sqrt(windows.mean(centre, square)));
    });
    return moments;
}

Array ssim_map(const Array& a, const Array& b, const Array* mask, Number range, SsimLike like) {
    const bool wang = like == SsimLike::wang;
    const int side = wang ? 11 : 7;
    const Windows windows(a.shape, side, wang ? std::optional<Number>(1.5) : std::nullopt);
    const Number scale = wang ? 1 : Number{49} / 48;
    const Number c1 = range * range / 10000;
    const Number c2 = 9 * c1;
    const Shape shape{a.shape.height - side + 1, a.shape.width - side + 1, a.shape.channels,
                      std::max({a.shape.batch, b.shape.batch, mask == nullptr ? 1 : mask->shape.batch})};
    return make_array(DType::f64, shape, [&](Index corner) -> Number {
        const Index centre{corner.y + side / 2, corner.x + side / 2, corner.channel, corner.item};
        if (mask != nullptr && windows.mean(centre, [&](Index at) { return (*mask)[at].low == 0 ? 1 : 0; }) != 0) {
            return nan;
        }
        const Number mean_a = windows.mean(centre, [&](Index at) { return a[at].low; });
        const Number mean_b = windows.mean(centre, [&](Index at) { return b[at].low; });
        const Number covariance =
            windows.mean(centre, [&](Index at) { return (a[at].low - mean_a) * (b[at].low - mean_b); });
        const Number variances = windows.mean(centre, [&](Index at) {
            return (a[at].low - mean_a) * (a[at].low - mean_a) + (b[at].low - mean_b) * (b[at].low - mean_b);
        });
        return (2 * mean_a * mean_b + c1) * (2 * scale * covariance + c2) /
               ((mean_a * mean_a + mean_b * mean_b + c1) * (scale * variances + c2));
    });
}

}  // namespace pixfuse::test::reference
