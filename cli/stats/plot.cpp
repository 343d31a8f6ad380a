#include "stats/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pixfuse::cli {
namespace {

using Colour = std::array<int, 3>;

constexpr int plot_margin = 64;
constexpr int plot_width = 1024;
constexpr int plot_height = 320;
constexpr int panel_height = plot_height + 2 * plot_margin;
constexpr Colour ink{40, 40, 40};

class Canvas {
public:
    explicit Canvas(std::int64_t panels)
        : image(Stream::cpu(), {panels * panel_height, plot_width + 2 * plot_margin, 3}, DType::u8) {
        std::fill_n(pixels_.data(), image.shape().samples(), 255);
    }

    void fill(Box box, const Colour& colour, double opacity = 1) {
        for (std::int64_t y = std::max<std::int64_t>(box.y, 0); y < std::min(box.y + box.height, image.height()); ++y) {
            for (auto x = std::max<std::int64_t>(box.x, 0); x < std::min(box.x + box.width, image.width()); ++x) {
                for (int c = 0; c < 3; ++c) {
                    pixels_(y, x, c) = static_cast<std::uint8_t>(std::lerp(pixels_(y, x, c), colour[c], opacity));
                }
            }
        }
    }

    /// Centres a number or a dtype's name. A glyph is five rows of three dots, an octal digit to a row.
    void write(std::int64_t centre, std::int64_t top, std::string_view text) {
        constexpr std::string_view letters = "0123456789.-+eusf";
        constexpr int glyphs[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111, 075757,
                                  075717, 000002, 000700, 002720, 025743, 005557, 003636, 034644};
        constexpr int dot = 3;
        std::int64_t left = centre - std::ssize(text) * 2 * dot;
        for (const char letter : text) {
            const std::size_t index = letters.find(letter);
            for (int i = 0; i < 15 && index != std::string_view::npos; ++i) {
                if ((glyphs[index] >> (14 - i) & 1) != 0) {
                    fill({left + i % 3 * dot, top + i / 3 * dot, dot, dot}, ink);
                }
            }
            left += 4 * dot;
        }
    }

    Image image;

private:
    View<std::uint8_t, 3> pixels_ = image.view<std::uint8_t, 3>();
};

/// Equal steps that span a depth's finite samples. Each step holds a whole number of exact bins, to avoid aliasing.
struct Axis {
    double low = 0;
    double step = 1;
    int steps = 256;
};

Axis axis_of(const Totals& depth, const std::vector<Interval>& bins) {
    double low = std::numeric_limits<double>::infinity(), high = -low;
    for (const Interval& bin : bins) {
        if (std::isfinite(bin.low)) {
            low = std::min(low, bin.low);
            high = std::max(high, bin.high);
        }
    }
    if (size_of(depth.dtype) == 1 || low > high) {
        return {.low = depth.dtype == DType::s8 ? -128.0 : 0};
    }
    if (has_exact_bins(depth.dtype)) {
        return {.low = low, .step = std::ceil((high - low + 1) / 256)};
    }
    return {low, high > low ? high / 128 - low / 128 : std::max(std::abs(low), 1.0) / 128, 128};
}

std::vector<double> heights_of(const std::vector<Interval>& bins, const std::vector<std::int64_t>& counts,
                               double rounding, const Axis& axis) {
    std::vector<double> heights(axis.steps);
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        // A bin may straddle steps, so its samples are spread over it.
        const double margin = std::isfinite(bins[bin].low) ? rounding * std::abs(bins[bin].low) : 0;
        const double low = bins[bin].low - margin, high = bins[bin].high + margin;
        const int slices = low < high ? 16 : 1;
        for (int slice = 0; slice < slices; ++slice) {
            const double value = slices == 1 ? low : std::lerp(low, high, (slice + 0.5) / slices);
            if (const double place = (value - axis.low) / axis.step; !std::isnan(place)) {
                heights[static_cast<int>(std::clamp<double>(place, 0, axis.steps - 1))] +=
                    static_cast<double>(counts[bin]) / slices;
            }
        }
    }
    return heights;
}

/// With enough digits to tell it from the next tick's.
std::string tick_label(const Axis& axis, int step, DType dtype) {
    const double value = axis.low + step * axis.step;
    const double needed = std::log10(std::abs(value) / (axis.steps * axis.step)) + 3.5;
    const int least = is_float(dtype) ? 3 : 5;
    return fmt::format("{:.{}g}", value, needed > least ? static_cast<int>(std::min(needed, 10.0)) : least);
}

Colour colour_of(std::size_t channel, std::size_t count) {
    constexpr Colour palette[] = {{215, 40, 40},  {30, 150, 60},  {40, 90, 220},  {170, 170, 170},
                                  {235, 150, 20}, {150, 60, 190}, {20, 170, 180}, {130, 90, 50}};
    return count < 3 && channel == 0 ? ink : palette[count < 3 ? 3 : channel % std::size(palette)];
}

void draw_panel(Canvas& canvas, const Totals& depth, std::int64_t top) {
    const auto [bins, counts] = depth.histograms();
    const Axis axis = axis_of(depth, bins);
    const std::int64_t base = top + plot_margin + plot_height;
    const int step_width = plot_width / axis.steps;
    std::vector<std::vector<double>> lines;
    double peak = 0, inner_peak = 0;
    for (std::size_t c = 0; c < counts.size(); ++c) {
        const double rounding = depth.channels[c].has_rounded_samples ? version_1_rounding : 0;
        const std::vector<double>& heights = lines.emplace_back(heights_of(bins, counts[c], rounding, axis));
        peak = std::max(peak, *std::ranges::max_element(heights));
        inner_peak = std::max(inner_peak, *std::max_element(heights.begin() + 1, heights.end() - 1));
    }
    // Black borders, clipped highlights and opaque alpha would flatten all else, so the ends may run off the top.
    const double tallest = std::max(inner_peak > 0 ? std::min(peak, 1.25 * inner_peak) : peak, 1.0);
    for (std::size_t c = 0; c < lines.size(); ++c) {
        const Colour colour = colour_of(c, lines.size());
        std::int64_t before = 0;
        for (int step = 0; step < axis.steps; ++step) {
            const auto height =
                static_cast<std::int64_t>(std::ceil(std::min(lines[c][step] / tallest, 1.0) * plot_height));
            const std::int64_t x = plot_margin + step * step_width;
            canvas.fill({x, base - height, step_width, height}, colour, 0.15);
            canvas.fill({x, base - height, step_width, 2}, colour);
            canvas.fill({x, base - std::max(height, before), 2, std::abs(height - before)}, colour);
            before = height;
        }
    }
    canvas.fill({plot_margin, base, plot_width, 2}, ink);
    for (int tick = 0; tick <= 4; ++tick) {
        const int step = std::min(tick * axis.steps / 4, axis.steps - (has_exact_bins(depth.dtype) ? 1 : 0));
        const std::int64_t x = plot_margin + step * step_width;
        canvas.fill({x, base, 2, 10}, ink);
        canvas.write(x, base + 16, tick_label(axis, step, depth.dtype));
    }
    canvas.write(plot_margin + plot_width / 2, top + plot_margin / 2, name_of(depth.dtype));
}

}  // namespace

Image plot_histograms(std::span<const Totals> depths) {
    Canvas canvas(std::max<std::int64_t>(std::ssize(depths), 1));
    for (std::int64_t panel = 0; panel < std::ssize(depths); ++panel) {
        draw_panel(canvas, depths[panel], panel * panel_height);
    }
    return canvas.image;
}

}  // namespace pixfuse::cli
