#pragma once

// A preset and what a user changes in it, as a command line or a configuration file gives them.

#include <string>

#include "pixfuse/tensor.hpp"

namespace pixfuse {

/// What is left empty comes from the preset, or else from the defaults of `TensorOptions`.
struct TensorSettings {
    std::optional<std::string> preset{};
    std::optional<Size> size{};
    std::optional<Fit> fit{};
    std::optional<std::int64_t> short_side{};
    std::optional<double> pad{};
    std::vector<double> mean{};
    std::vector<double> std{};
    std::optional<double> data_range{};
    bool swap_rb = false;
    DType dtype = DType::f32;
    std::optional<Filter> filter{};
    std::optional<Like> like{};
    bool antialias = false;
};

/// The size and options for `to_tensor`; there must be a size or a preset. The preset's `short_side` keeps its ratio to
/// a new size, rounded down, and is dropped for another fit. A u8 tensor drops the preset's mean and std.
Preset resolve(const TensorSettings& settings);

}  // namespace pixfuse
