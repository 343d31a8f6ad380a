#pragma once

// The grid of kernel.cuh. Its items are images or boxes, or for a projection, rows.

#include "cuda/launch/traversal.hpp"

namespace pixfuse::cuda {

/// Groups wide enough to repay the work that each accumulator does for one.
Tuning groups_for_totals(const Tuner& tuner);

Tuning tune_totals(const Tuner& tuner);

class ReduceKernel : public TraversalKernel {
public:
    ReduceKernel(const Gpu& gpu, const ir::ReducingStage& stage, std::span<const ir::Store> stores,
                 std::vector<Variant> variants, const std::function<Tuning(Variant)>& tune)
        : TraversalKernel(gpu, stage, stores, std::move(variants), tune), total_bytes_(total_bytes(stage)) {}

protected:
    /// For so many items of so many pixels.
    [[nodiscard]] std::size_t totals_bytes(std::int64_t items, std::int64_t pixels) const;

    void run_items(ir::Backend& backend, const ir::ItemArguments& arguments, std::int64_t items,
                   std::int64_t rows) const;

private:
    /// How many blocks may leave totals in scratch.
    [[nodiscard]] std::int64_t most_partials(std::int64_t items, std::int64_t pixels) const;

    int total_bytes_;
};

}  // namespace pixfuse::cuda
