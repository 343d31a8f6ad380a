#pragma once

// Writes a stage as a struct of types and scalar programs, which the kernel in each kind's folder takes as its template
// argument. No loop over memory is generated.

#include <string>

#include "cuda/launch/tuning.hpp"

namespace pixfuse::cuda {

/// What the struct `Stage` is written from.
struct StageText {
    template <class Kind>
    StageText(const Kind& kind, Tuning shape)
        : stage(kind), results(ir::prologue_results(kind)), tuning(std::move(shape)) {}

    const ir::Stage& stage;
    std::vector<ir::Value> results;
    Tuning tuning;
    ir::Items items;
    std::size_t accumulators = 0;
    /// Those that only this kind has.
    std::string members;

    /// Adds `Accumulators`, their `Totals`, and the finalize step.
    StageText& add_totals(const ir::ReducingStage& reducing);

    /// Adds `stores`, and `head`: how many pixels of a row come before its first aligned store.
    StageText& add_stores(std::span<const ir::Store> stores);

    [[nodiscard]] std::string definition() const;

    /// The name of the traversal in device/ that suits the stage.
    [[nodiscard]] std::string_view traversal() const;

    /// A whole source: the file `kernel`, the `input` of a window or a resize as `input::Stage`, `Stage`, and then
    /// `rest`.
    [[nodiscard]] std::string source(std::string_view kernel, std::string_view rest,
                                     const ir::InputStage* input = nullptr) const;
};

/// A function that passes the stage's parameters to `kernel`.
std::string entry_point(std::string_view kernel, std::string_view name = "run");

/// What selects pixels for an accumulator or a histogram. With `once`, it leaves out those that a row's last group
/// repeats.
std::string mask_of(ir::Value mask, bool once);

}  // namespace pixfuse::cuda
