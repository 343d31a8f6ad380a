#pragma once

// Turns a call into stages. See docs/architecture.md for the passes.

#include <cstdint>
#include <memory>
#include <vector>

#include "ir/capabilities.hpp"
#include "ir/stage.hpp"
#include "plan/call.hpp"

namespace pixfuse::plan {

/// Where a stage's load or output comes from, in any call with the plan's key.
struct Operand {
    enum class From : std::uint8_t { load, root, temporary };

    From from{};
    int index = 0;
    /// The entry whose `Reindex` applies to a temporary, if any.
    int reindex = Call::none;
    /// Whether it is read or written at each pixel of the stage's domain.
    bool per_pixel = true;
    /// Whether the stage sees it transposed.
    bool swapped = false;
    /// Of an output that the stage writes only some channels of.
    int first_channel = 0;

    friend bool operator==(const Operand&, const Operand&) = default;
};

/// A number of the call, as the dtype that the stage reads.
struct Scalar {
    int entry = 0;
    DType dtype{};

    friend bool operator==(const Scalar&, const Scalar&) = default;
};

/// A stage, and how to find its arguments.
struct Step {
    ir::Stage stage;
    std::vector<Operand> loads;
    std::vector<Operand> outputs;
    std::vector<Scalar> scalars;
    int domain = Call::none;
    /// The value that has the stage to itself: a histogram that it counts into or clears, or one that it stores in a
    /// temporary. With no `domain`, the stage runs over that value's pixels.
    int owner = Call::none;
    /// The load that the stage copies to a temporary. Its own batch counts, not that of the `domain`.
    int copied = Call::none;
    /// How many channels the stage takes as that many pixels of one channel.
    int folded_channels = 1;
    /// Whether the stage runs over the transposed domain.
    bool swapped = false;
    /// One of the nodes of the stage's core, if it has one, and the step of `Stage::source`.
    int core = Call::none;
    std::shared_ptr<Step> source;
};

struct Plan {
    std::vector<Step> steps;
    /// The entries whose values pass from one stage to another, in scratch.
    std::vector<int> temporaries;
};

Plan make_plan(const Call& call, const ir::Capabilities& backend);

}  // namespace pixfuse::plan
