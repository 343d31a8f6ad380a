#pragma once

// What is measured. Peers, in C++ and in Python, find a case by its name.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "pixfuse/expr.hpp"

namespace bench {

namespace px = pixfuse;

/// What an input holds.
enum class Fill : std::uint8_t {
    noise,  ///< Random bits.
    real,   ///< f32, uniform in [0, 1).
    real_f16,
    real_bf16,
    real_f64,
    mask,  ///< 0 or 1, at random.
    flat,  ///< One value.
    work,  ///< What a call, or `Case::derive`, writes there.
};

inline constexpr std::size_t fill_count = static_cast<std::size_t>(Fill::work) + 1;

struct Input {
    px::DType dtype;
    Fill fill;
    int channels = 1;
};

namespace usual_inputs {
inline constexpr Input u8{px::DType::u8, Fill::noise};
inline constexpr Input rgb{px::DType::u8, Fill::noise, 3};
inline constexpr Input u16{px::DType::u16, Fill::noise};
inline constexpr Input f32{px::DType::f32, Fill::real};
}  // namespace usual_inputs

using Views = std::span<const px::AnyView>;
using Exprs = std::vector<px::Expr>;

struct Case {
    std::string_view name;
    std::vector<Input> inputs;

    /// Either statistics or images. Locations come last, since peers break ties differently.
    std::function<Exprs(Views inputs)> build;

    /// The inputs' shape, for a size that the user names.
    px::Shape (*reshape)(px::Shape size) = [](px::Shape size) { return size; };

    /// The inputs, as functions of a random image of 0 and 1 of that size.
    Exprs (*derive)(Views source) = nullptr;
};

inline constexpr px::Box deviation_window{0, 0, 15, 15};
inline constexpr double normalized_l2 = 1000;

inline constexpr double edge_threshold = 100;

/// Of the `filter2d` cases, in row order. No two are equal, and they add up to about 1.
std::vector<double> filter_weights(int side);

std::vector<Case> filter_cases();
const std::vector<Case>& all_cases();

}  // namespace bench
