#pragma once

// From source to a loaded kernel, through the memory cache, the disk cache and NVRTC in turn.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cuda/driver/gpu.hpp"
#include "cuda/driver/keep_alive.hpp"
#include "cuda/jit/nvrtc.hpp"

namespace pixfuse::cuda {

/// `source` with its `#include "..."` lines replaced by the embedded files, each once.
std::string with_includes(const std::string& source);

/// Left to itself the assembler holds a kernel to few registers, so that many blocks fit, and at times spills some to
/// do so. Such a kernel is compiled again, with all the registers that one block can have.
Nvrtc::Output compile_without_spills(const Nvrtc& nvrtc, const std::string& whole_source,
                                     std::vector<std::string> options);

/// The modules of one kernel. Equal sources share a module, which stays loaded while any `Modules` has it.
class Modules {
public:
    /// One thread at a time. Loading may stall the GPU in any case, so this is also when unused modules are unloaded.
    Module load(const Gpu& gpu, const std::string& source);

    /// What must outlive a launch.
    [[nodiscard]] const Kept& hold() const { return hold_; }

    /// In the whole process.
    static std::size_t count();

private:
    std::shared_ptr<std::vector<Kept>> loaded_ = std::make_shared<std::vector<Kept>>();
    Kept hold_ = loaded_;
};

}  // namespace pixfuse::cuda
