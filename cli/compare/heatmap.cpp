#include "compare/heatmap.hpp"

#include <algorithm>
#include <cmath>

#include "compare/comparable_pair.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cli {
namespace {

std::int64_t shrink_factor(const Evidence& evidence, std::int64_t longest_side) {
    return (std::max(evidence.b.shape().width, evidence.b.shape().height) - 1) / longest_side + 1;
}

/// Reduces each `factor` rows to one.
Image fewer_rows(const Image& image, std::int64_t factor, Reduction reduction) {
    const std::int64_t width = image.width();
    Image rows(Stream::cpu(), {(image.height() - 1) / factor + 1, width, image.channels()}, DType::u8);
    for (std::int64_t y = 0; y < rows.height(); ++y) {
        const Image band = image.crop({0, y * factor, width, std::min(factor, image.height() - y * factor)});
        eval_into(Stream::cpu(), rows.crop({0, y, width, 1}), reduce(band, reduction, Over::height));
    }
    return rows;
}

/// Evaluates as u8, and reduces each block of `factor` by `factor` pixels to one on the CPU. It takes a band of rows at
/// a time, so that the whole is never in memory.
Image shrunk(const Stream& stream, const Expr& x, std::int64_t factor, Reduction reduction) {
    constexpr std::int64_t band_pixels = 1 << 22;
    const Stream cpu = Stream::cpu();
    const Shape shape = x.shape();
    Image result(cpu, {(shape.height - 1) / factor + 1, (shape.width - 1) / factor + 1, shape.channels}, DType::u8);
    const std::int64_t step = (band_pixels / (shape.width * factor) + 1) * factor;
    for (std::int64_t y = 0; y < shape.height; y += step) {
        const Box box{0, y, shape.width, std::min(step, shape.height - y)};
        Image band = eval(stream, cast(crop(x, box), DType::u8)).to(cpu);
        for (int side = 0; side < 2 && factor > 1; ++side) {
            band = fewer_rows(band, factor, reduction);
            band = band.share(band.view().transpose());
        }
        copy(cpu, result.crop({0, y / factor, band.width(), band.height()}), band);
    }
    return result;
}

/// Grey or RGB from 0 to 255. Where there is alpha, a mid grey shows through.
Expr shown(const Expr& x, Interval span, std::optional<double> opaque) {
    const int count = x.shape().channels;
    const Expr colours =
        count - (opaque ? 1 : 0) < 3 ? channel(x, 0) : merge({channel(x, 0), channel(x, 1), channel(x, 2)});
    Expr levels = clamp((colours - span.low) * (255 / (span.high - span.low)), 0.0, 255.0);
    if (!opaque) {
        return levels;
    }
    return 128 + (levels - 128) * clamp(channel(x, count - 1) / *opaque, 0.0, 1.0);
}

/// The largest difference among a pixel's channels that exceeds the tolerance, or 0.
Expr excess_of(const Evidence& evidence) {
    const Expr &a = evidence.a, &b = evidence.b;
    Expr difference = absdiff(a, b);
    if (is_float(a.dtype())) {
        // As in `compare`, the same infinity or NaN in both is no difference.
        difference = where((a == b) | ((a != a) & (b != b)), 0, difference);  // NOLINT(misc-redundant-expression)
    }
    const Expr largest = largest_channel(where(difference <= evidence.tolerance, 0, difference));
    const Expr excess = evidence.mask.has_value() ? where(evidence.mask, largest, 0) : largest;
    return evidence.missing_in_one.has_value() ? where(evidence.missing_in_one, INFINITY, excess) : excess;
}

/// `heat` runs from 0 to 1.
Expr heat_colour(const Expr& heat) {
    constexpr int steps = heat_colours.size() - 1;
    std::vector<Expr> colour(heat_colours[0].begin(), heat_colours[0].end());
    for (int step = 0; step < steps; ++step) {
        const Expr along = clamp(heat * steps - step, 0.0, 1.0);
        for (int c = 0; c < 3; ++c) {
            colour[c] = colour[c] + along * (heat_colours[step + 1][c] - heat_colours[step][c]);
        }
    }
    return merge(colour);
}

/// Cyan is far from every heat colour, and a black rim adds contrast.
void draw_ring(const Image& picture, std::int64_t x, std::int64_t y) {
    const auto at = picture.view<std::uint8_t, 3>();
    const std::int64_t side = std::max(picture.width(), picture.height());
    const double radius = std::clamp(side / 45.0, 6.0, 400.0);
    const double half_width = std::max(radius / 14, 0.75);
    const auto reach = static_cast<std::int64_t>(radius + 2 * half_width + 2);
    constexpr int cyan[] = {0, 255, 255};
    for (auto row = std::max<std::int64_t>(y - reach, 0); row < std::min(y + reach + 1, at.height()); ++row) {
        for (auto column = std::max<std::int64_t>(x - reach, 0); column < std::min(x + reach + 1, at.width());
             ++column) {
            const double distance = std::abs(std::hypot(column - x, row - y) - radius);
            const auto cover = [&](double width) { return std::clamp(width + 0.5 - distance, 0.0, 1.0); };
            for (int c = 0; c < 3; ++c) {
                const double rimmed = at(row, column, c) * (1 - cover(2 * half_width));
                at(row, column, c) = static_cast<std::uint8_t>(std::lerp(rimmed, cyan[c], cover(half_width)));
            }
        }
    }
}

}  // namespace

Interval shown_span(const Evidence& evidence) {
    if (evidence.b.dtype() == DType::u8) {
        return {0, evidence.data_range.value_or(255)};
    }
    const auto [lows, highs] = eval(evidence.stream, min_max(where(isfinite(evidence.b), evidence.b, 0)));
    const double low = std::min(std::ranges::min(lows.values()), 0.0);
    // Alpha is left out, since its opaque value would set the scale.
    const int colours = evidence.b.shape().channels - (evidence.opaque ? 1 : 0);
    const double high = colours < 3 ? highs.value(0) : std::max({highs.value(0), highs.value(1), highs.value(2)});
    return {low, evidence.data_range ? low + *evidence.data_range : high > low ? high : low + 1};
}

HeatMap draw_heat_map(const Evidence& evidence, Interval span, std::int64_t longest_side) {
    const Stream& stream = evidence.stream;
    const std::int64_t factor = shrink_factor(evidence, longest_side);
    const Expr excess = excess_of(evidence);
    const auto extremes = min_max_loc(excess);
    const auto [worst, place, finite] =
        eval(stream, extremes.max, extremes.max_loc, norm(where(isfinite(excess), excess, 0), Norm::inf));
    const double hottest = finite.value();

    // Level 0 is a pixel within the tolerance. NaN and Inf get the highest level.
    const Expr level = where(isfinite(excess), 1 + excess / (hottest > 0 ? hottest : 1) * 254, 255.0);
    const Expr dimming = evidence.mask.has_value() ? where(evidence.mask, 0.35, 0.14) : Expr(0.35);
    // At full size the layers stay expressions, so that only the final picture is allocated.
    const auto layer = [&](const Expr& x, Reduction reduction) {
        return factor > 1 ? Expr(shrunk(stream, x, factor, reduction)) : cast(x, DType::u8);
    };
    const Expr levels = layer(where(excess == 0, 0.0, level), Reduction::max);
    const Expr backdrop = layer(gray(shown(evidence.b, span, evidence.opaque)) * dimming, Reduction::mean);

    // The faintest differences let the reference show through, since noise can cover all of it.
    const Expr heat = (levels - 1) / 254;
    const Expr opacity = where(levels, minimum(0.55 + 3 * heat, 1.0), 0.0);
    const Expr colours = cast(backdrop + (heat_colour(heat) - backdrop) * opacity, DType::u8);
    const Image picture = eval(factor > 1 ? Stream::cpu() : stream, colours).to(Stream::cpu());
    if (worst.value() != 0) {
        draw_ring(picture, static_cast<std::int64_t>(place.x.value()) / factor,
                  static_cast<std::int64_t>(place.y.value()) / factor);
    }
    return {picture, hottest};
}

std::array<Image, 2> draw_previews(const Evidence& evidence, Interval span, std::int64_t longest_side) {
    const std::int64_t factor = shrink_factor(evidence, longest_side);
    return {shrunk(evidence.stream, shown(evidence.a, span, evidence.opaque), factor, Reduction::mean),
            shrunk(evidence.stream, shown(evidence.b, span, evidence.opaque), factor, Reduction::mean)};
}

}  // namespace pixfuse::cli
