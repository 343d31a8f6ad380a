#pragma once

// The grid of the kernels that take the pixels of each item by one of device/*traversal.cuh.

#include "cuda/launch/compiled.hpp"

namespace pixfuse::cuda {

/// The variants of a map-reduce or a histogram.
inline std::vector<Variant> traversal_variants(const ir::Stage& stage) {
    return stage.stencil.is_used ? std::vector{Variant::aligned, Variant::shifted, Variant::narrow_image}
                                 : std::vector{Variant::aligned, Variant::shifted};
}

class TraversalKernel : public CompiledKernel {
public:
    using CompiledKernel::CompiledKernel;

protected:
    /// How the pixels of each item are shared.
    struct Traversal {
        Variant variant;
        gpu::Geometry geometry;
        /// The threads that one pass over an item would keep busy, with a group each.
        std::int64_t groups;
        int threads;
    };

    /// For items of this many rows, with enough blocks that each thread takes one step.
    [[nodiscard]] Traversal start(const ir::ItemArguments& arguments, std::int64_t rows) const;

    /// The blocks of an item, for a kernel whose every thread pays for merging what it has gathered. Where items are
    /// many it makes the blocks smaller, though not below `least_threads` unless an item has only one.
    [[nodiscard]] std::int64_t gather_in_few_blocks(Traversal& traversal, const ir::ItemArguments& arguments,
                                                    std::int64_t items, int resident_threads, int least_threads) const;

    void share(Traversal& traversal, std::int64_t blocks) const;

    /// Launches the traversal's variant with its boxes, if it has any. The `scratch` of `arguments` starts with room
    /// for those, and then holds the tickets and totals of blocks that `merge`.
    void launch_items(ir::Backend& backend, ir::ItemArguments arguments, Traversal& traversal, std::int64_t items,
                      int shared_bytes, bool merge) const;

    /// The part of an image that an item is expected to have. The host never reads boxes, so it assumes that they
    /// cover the images once.
    [[nodiscard]] static double share_of_image(const ir::ItemArguments& arguments);

    /// From this many items on, each has too few full blocks to keep all multiprocessors equally busy.
    static constexpr std::int64_t many_items = 17;

private:
    [[nodiscard]] Traversal start_stencil(const ir::ItemArguments& arguments) const;
};

}  // namespace pixfuse::cuda
