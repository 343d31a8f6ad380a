#include "pixfuse/filters/morphology.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"

namespace pixfuse {
namespace {

using ir::Combine;

/// Steps up to this reach share a pass on every device. Each later one takes a pass on a GPU, so both axes share it.
constexpr int near_reach = 8;

/// One axis of a rectangle. The extreme of three windows side by side is that of a window three times as long, so a
/// side of 255 takes six steps. Repeating the edge leaves out what is outside, at every step.
class Run {
public:
    explicit Run(int side) : before_(side / 2), after_((side - 1) / 2) {}

    /// The offsets of the next step, which reaches no farther than `limit`. Only 0 if there is none to take.
    std::vector<int> next(int limit) {
        const int left = std::min({before_, limit, 3 * reach_ + 1}) - reach_;
        const int right = std::min({after_, limit, 3 * reach_ + 1}) - reach_;
        if (left <= 0) {
            return {0};
        }
        const bool ends_meet = left + right <= 2 * reach_ + 1;
        reach_ += left;
        return ends_meet ? std::vector{-left, right} : std::vector{-left, 0, right};
    }

private:
    int before_;
    int after_;
    int reach_ = 0;
};

Expr over_rectangle(std::string_view operation, Expr x, Combine combine, WindowSize size) {
    const auto step = [&](const std::vector<int>& rows, const std::vector<int>& columns) {
        std::vector<ir::Tap> taps;
        for (const int dy : rows) {
            for (const int dx : columns) {
                taps.push_back({dy, dx});
            }
        }
        const bool moves = taps.size() > 1;
        x = moves ? ops::ranked(operation, x, combine, std::move(taps), ir::Border::edge) : x;
        return moves;
    };
    Run vertical(size.height);
    Run horizontal(size.width);
    while (step(vertical.next(near_reach), {0})) {
    }
    while (step({0}, horizontal.next(near_reach))) {
    }
    while (step(vertical.next(max_window_side), horizontal.next(max_window_side))) {
    }
    return x;
}

Expr extreme(std::string_view operation, const Expr& x, Combine combine, const Footprint& window) {
    const graph::Node& node = graph::image_operand(operation, x);
    ops::check_window(operation, window.size, max_window_side, false);
    if (window.selected) {
        ops::check_matrix(operation, "the footprint", *window.selected);
    }
    if (!window.selected || std::ranges::count(window.selected->values, 0) == 0) {
        return over_rectangle(operation, x, combine, window.size);
    }
    std::vector<ir::Tap> taps = ops::rectangle({window.selected->rows, window.selected->columns});
    std::erase_if(taps, [&](const ir::Tap& tap) { return window.selected->values[tap.weight] == 0; });
    if (taps.empty()) {
        fail(operation, "the footprint is empty: all its {} x {} values are zero", window.size.height,
             window.size.width);
    }
    const graph::Range all = graph::range_of(node.form.dtype);
    const double infinity = std::numeric_limits<double>::infinity();
    const double neutral = node.is_integer()         ? static_cast<double>(combine == Combine::min ? all.high : all.low)
                           : combine == Combine::min ? infinity
                                                     : -infinity;
    return ops::ranked(operation, x, combine, std::move(taps), {ir::Border::constant, neutral});
}

}  // namespace

Expr erode(const Expr& x, const Footprint& window) { return extreme("erode", x, Combine::min, window); }
Expr dilate(const Expr& x, const Footprint& window) { return extreme("dilate", x, Combine::max, window); }

Expr opening(const Expr& x, const Footprint& window) {
    return extreme("opening", extreme("opening", x, Combine::min, window), Combine::max, window);
}

Expr closing(const Expr& x, const Footprint& window) {
    return extreme("closing", extreme("closing", x, Combine::max, window), Combine::min, window);
}

}  // namespace pixfuse
