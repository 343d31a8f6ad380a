#pragma once

#include <array>
#include <span>
#include <vector>

#include "timing/workload.hpp"

namespace bench {

/// The memory of one call.
struct Frame {
    std::vector<px::AnyView> inputs;
    std::vector<px::Pixels> outputs;  ///< They follow each other in memory.
    const std::byte* floor_source;    ///< As many bytes as all the inputs, in one piece.
    std::byte* floor_target;          ///< The start of the outputs' memory.
};

/// A workload in memory.
struct Frames {
    std::vector<Frame> timed;
    Frame spare;  ///< The inputs of the first frame with outputs of its own, so that two results can be compared.
};

/// Calls pixfuse as a user would, building the expression anew. Returns the statistics, if that is what they are.
std::vector<px::Image> call_pixfuse(const px::Stream& stream, const Case& test, const Frame& frame);

/// Where the results of that call are.
std::vector<px::AnyView> results_of(const std::vector<px::Image>& statistics, const Frame& frame);

/// One region of data for each `Fill`, made once, from which every workload's buffers are cut.
class Pool {
public:
    Pool(px::Stream stream, std::span<const Workload> workloads);

    /// Places one of the constructor's workloads. It launches nothing.
    [[nodiscard]] Frames place(const Workload& workload) const;

    /// The same, with any derived inputs computed. It overwrites those of other workloads.
    [[nodiscard]] Frames load(const Workload& workload) const;

    /// Compiles the workloads' GPU kernels on all cores, since compiling them one by one would take most of the run.
    /// `compile` is any call that compiles a case's kernels for a frame.
    using Compile = std::function<void(const px::Stream&, const Case&, const Frame&)>;
    void compile_ahead(std::span<const Workload> workloads, const Compile& compile) const;

private:
    [[nodiscard]] std::byte* region(Fill fill) const;
    [[nodiscard]] Fill floor_fill() const;

    px::Stream stream_;
    std::array<px::Image, fill_count> regions_;
};

}  // namespace bench
