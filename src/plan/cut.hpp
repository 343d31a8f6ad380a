#pragma once

// Keeps each stage small. A kernel's parameters are limited to 4 KB on older drivers, the time to compile it grows
// faster than its length, and each stage computes again what it needs of those before it. So in a very large expression
// some values are kept in temporaries, and very many results take several stages. A chain of stencils is cut where it
// would reach too far.

#include <vector>

#include "ir/capabilities.hpp"
#include "plan/call.hpp"

namespace pixfuse::plan {

class Cuts {
public:
    Cuts(const Call& call, const ir::Capabilities& backend);

    /// Whether the value is computed once, and read from a temporary wherever it is used.
    [[nodiscard]] bool is_kept(int entry) const { return kept_[entry]; }

    /// Starts on the results of one stage.
    void start_stage();

    /// Adds a result, which is stored at each pixel or else comes from the stage's accumulators. False if there is no
    /// room.
    bool add_result(int entry, bool is_store);

private:
    /// Whether a stage may compute the value at each pixel.
    [[nodiscard]] bool is_arithmetic(int entry) const;

    void cut_stencils();

    /// Whether a stage that needs the value reads it, rather than computing it.
    [[nodiscard]] bool is_read(int entry) const;

    /// The cost of using the value, without what it is computed from.
    [[nodiscard]] int own_cost(int entry) const;

    /// The cost of all that computing the value takes, but for what this traversal has met already.
    int visit(int entry, bool through_reductions = false);
    int cost_of(int entry);

    /// Keeps values under the entry until it fits a stage, and returns its cost.
    int fit(int entry);

    const Call& call_;
    int reach_;
    std::vector<bool> kept_;
    /// Numbers have no pixels, and the images of a list no one size.
    std::vector<bool> can_keep_;
    std::vector<int> last_user_;
    /// At least the cost of each value.
    std::vector<int> bounds_;
    /// The traversal that last met each entry, and the entries that this one has met.
    std::vector<int> met_in_;
    std::vector<int> met_;
    int traversal_ = 0;
    int stage_cost_ = 0;
};

}  // namespace pixfuse::plan
