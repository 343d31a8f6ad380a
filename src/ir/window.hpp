#pragma once

// The window core: a mean of the rectangle about each pixel, taken down the columns and then along the rows. All its
// planes have one dtype, and its results are f64 if that is f64, and otherwise f32.

#include <algorithm>
#include <array>
#include <bit>

#include "ir/stage.hpp"
#include "pixfuse/geometry.hpp"

namespace pixfuse::ir {

/// Sides up to this one are part of a kernel. All longer ones share one.
inline constexpr int max_compiled_side = 15;

/// The taps at each distance from a window's centre.
using Taps = std::array<double, max_window_side / 2 + 1>;

/// What a window's taps multiply.
enum class Weighting : std::uint16_t {
    /// A box has no taps.
    none,
    samples,
    /// The differences between neighbours, whose weighted sum is then added to the centre sample. The tap at a distance
    /// is the total weight from there outwards, negated before the centre. Only that last addition rounds at the size
    /// of the samples, so a flat window is exact and a variance from two such means has no bias.
    differences,
};

struct alignas(4) WindowForm {
    Weighting weighting = Weighting::none;
    /// 0 for a side past `max_compiled_side`.
    std::uint8_t height = 0;
    std::uint8_t width = 0;
};

enum class WindowMethod : std::uint8_t {
    /// f32 or f64 planes. Each pass is a chain of `fma` from 0, in the order of the taps, so all devices agree.
    weighted,
    /// A box of 8- or 16-bit planes. With the exact sums s and q of its n samples, and m the integer nearest to
    /// f32(s) * f32(1 / n), the integers r = s - n m and d = q - m (s + r) are the sums about m. They round to f32
    /// without cancelling: the mean is fma(r, 1 / n, m), and the deviation sqrt(fma(d, n, -r r)) * (1 / n).
    exact,
    /// A box of f32 or f64 planes, summed in f64 and never by subtracting what has left the window. For a deviation,
    /// the sums are about a sample of the window, or about 0 if that is not finite.
    pivoted,
};

/// The `part` of an `Opcode::core`. Only a box has a deviation.
enum WindowPart : std::uint8_t { window_mean, window_deviation };

/// A result is as large as its source, which is reflected past its borders, or else has only the whole windows.
class WindowSpec final : public CoreSpec {
public:
    explicit WindowSpec(WindowSize box) : WindowSpec(box, Weighting::none) {}

    WindowSpec(WindowSize window, Weighting weighting, const Taps& down_taps, const Taps& across_taps)
        : WindowSpec(window, weighting) {
        down = down_taps;
        across = across_taps;
    }

    WindowSize size;
    Taps down{};
    Taps across{};

private:
    WindowSpec(WindowSize window, Weighting weighting)
        : CoreSpec({CoreKind::window, std::bit_cast<std::uint32_t>(
                                          WindowForm{weighting, compiled(window.height), compiled(window.width)})}),
          size(window) {}

    static std::uint8_t compiled(int side) { return side > max_compiled_side ? 0 : static_cast<std::uint8_t>(side); }
};

/// What a back end's kernel for a stage with a window core is specialised for.
struct WindowKind {
    explicit WindowKind(const Stage& stage)
        : form(std::bit_cast<WindowForm>(stage.core.details)),
          planes(static_cast<int>(stage.source->stores.size())),
          sample(stage.source->outputs.front().dtype),
          method(form.weighting != Weighting::none ? WindowMethod::weighted
                                                   : (is_float(sample) ? WindowMethod::pivoted : WindowMethod::exact)),
          result(sample == DType::f64 ? DType::f64 : DType::f32),
          has_deviation(std::ranges::any_of(stage.prologue, [](const Instruction& instruction) {
              return instruction.opcode == Opcode::core && instruction.part == window_deviation;
          })) {}

    [[nodiscard]] bool by_differences() const { return form.weighting == Weighting::differences; }

    WindowForm form;
    int planes;
    DType sample;
    WindowMethod method;
    DType result;
    bool has_deviation;
};

inline const WindowSpec& window_of(const Arguments& arguments) {
    return static_cast<const WindowSpec&>(*arguments.core);
}

/// How far above and to the left of a result's pixel its window starts in the source.
inline WindowSize window_margin(const Arguments& arguments) {
    const WindowSize size = window_of(arguments).size;
    return {static_cast<int>(arguments.height + size.height - 1 - arguments.source->height) / 2,
            static_cast<int>(arguments.width + size.width - 1 - arguments.source->width) / 2};
}

}  // namespace pixfuse::ir
