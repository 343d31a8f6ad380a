#pragma once

// From source to a loaded kernel, through the memory cache, the disk cache and NVRTC in turn.

#include <string>

#include "cuda/gpu.hpp"

namespace pixfuse::cuda {

/// `source` with its `#include "..."` lines replaced by the embedded files, each once.
std::string with_includes(const std::string& source);

/// The module of `source` on the GPU. It stays loaded, because a captured graph may launch it at any later time.
Module load_module(const Gpu& gpu, const std::string& source);

}  // namespace pixfuse::cuda
