#pragma once

// From source to a loaded kernel, through the memory cache, the disk cache and NVRTC in turn.

#include <string>

#include "cuda/gpu.hpp"
#include "cuda/nvrtc.hpp"

namespace pixfuse::cuda {

/// `source` with its `#include "..."` lines replaced by the embedded files, each once.
std::string with_includes(const std::string& source);

/// Left to itself the assembler holds a kernel to few registers, so that many blocks fit, and at times spills some to
/// do so. Such a kernel is compiled again, with all the registers that one block can have.
Nvrtc::Output compile_without_spills(const Nvrtc& nvrtc, const std::string& whole_source,
                                     std::vector<std::string> options);

/// The module of `source` on the GPU. It stays loaded, because a captured graph may launch it at any later time.
Module load_module(const Gpu& gpu, const std::string& source);

}  // namespace pixfuse::cuda
