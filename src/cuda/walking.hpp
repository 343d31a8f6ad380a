#pragma once

// The grid of the kernels that take the pixels of each item by one of kernels/*walk.cuh.

#include "cuda/compiled.hpp"

namespace pixfuse::cuda {

class WalkingKernel : public CompiledKernel {
public:
    using CompiledKernel::CompiledKernel;

protected:
    /// How the pixels of each item are shared.
    struct Walk {
        Variant variant;
        gpu::Geometry geometry;
        /// The threads that one pass over an item would keep busy, with a group each.
        std::int64_t groups;
        int threads;
    };

    /// For items of this many rows, with enough blocks that each thread takes one step.
    [[nodiscard]] Walk start_walk(const ir::Arguments& arguments, std::int64_t rows) const;

    /// The blocks of an item, for a kernel whose every thread pays for merging what it has gathered. Where items are
    /// many it makes the blocks smaller, though not below `least_threads` unless an item has only one.
    [[nodiscard]] std::int64_t gather_in_few_blocks(Walk& walk, const ir::Arguments& arguments, std::int64_t items,
                                                    int resident_threads, int least_threads) const;

    void share_walk(Walk& walk, std::int64_t blocks) const;

    /// The part of an image that an item is expected to have. The host never reads boxes, so it assumes that they
    /// cover the images once.
    [[nodiscard]] static double share_of_image(const ir::Arguments& arguments);

    /// From this many items on, each has too few full blocks to keep all multiprocessors equally busy.
    static constexpr std::int64_t many_items = 17;
};

}  // namespace pixfuse::cuda
