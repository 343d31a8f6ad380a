#pragma once

// From image files to one tensor in NumPy's format, in bounded memory.

#include "common/inputs.hpp"
#include "pixfuse/tensor_settings.hpp"

namespace pixfuse::cli {

struct TensorJob {
    std::vector<std::string> paths;
    std::string output;
    std::optional<std::string> preview;
    TensorSettings settings;
    bool gray = false;
    bool channels_last = false;
    InputOptions inputs;
};

struct TensorFile {
    std::vector<std::int64_t> shape;
    std::vector<Placement> placements;
    Device device;
};

inline constexpr std::size_t max_previewed = 64;

/// One item for each path, in order. If any file fails, nothing is written, since later items would lose their places.
TensorFile write_tensor_file(const TensorJob& job);

}  // namespace pixfuse::cli
