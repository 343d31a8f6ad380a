#pragma once

// Turns a call into stages. See docs/internals/architecture.md for the passes.

#include <cstdint>
#include <vector>

#include "ir/any_stage.hpp"
#include "ir/capabilities.hpp"
#include "plan/call.hpp"

namespace pixfuse::plan {

/// Where a stage's load or output comes from, in any call with the plan's key.
struct Location {
    enum class From : std::uint8_t { load, root, temporary };

    From from{};
    int index = 0;
    /// The entry whose `Reindex` applies to a temporary, if any.
    int reindex = Call::none;
    /// Whether it is read or written at each pixel of the stage's domain.
    bool per_pixel = true;
    /// Whether the stage sees it transposed.
    bool transposed = false;
    /// Of an output that the stage writes only some channels of.
    int first_channel = 0;

    friend bool operator==(const Location&, const Location&) = default;
};

/// A number of the call, as the dtype that the stage reads.
struct Scalar {
    int entry = 0;
    DType dtype{};
    /// If the entry is a footprint, which of its weights.
    int weight = -1;

    friend bool operator==(const Scalar&, const Scalar&) = default;
};

/// Where each of a stage's loads, outputs and scalars comes from.
struct Locations {
    std::vector<Location> loads;
    std::vector<Location> outputs;
    std::vector<Scalar> scalars;
};

/// A stage, and how to find its arguments.
struct PlannedStage {
    ir::AnyStage stage;
    Locations own;
    /// For a window, a footprint stage or a resize: those of its `ir::InputStage`, and the first of its nodes.
    Locations input;
    int neighbourhood = Call::none;
    int domain = Call::none;
    /// The value that has the stage to itself: a histogram that it counts into or clears, or one that it stores in a
    /// temporary. With no `domain`, the stage runs over that value's pixels.
    int owner = Call::none;
    /// How many channels the stage takes as that many pixels of one channel.
    int flattened_channels = 1;
    /// Whether the stage runs over the transposed domain.
    bool transposed = false;
};

struct Plan {
    std::vector<PlannedStage> stages;
    /// The entries whose values pass from one stage to another, in scratch.
    std::vector<int> temporaries;
};

Plan make_plan(const Call& call, const ir::Capabilities& backend);

/// For each stage: its size, the bytes that it moves, and a listing. `temporaries` is never read or written.
std::vector<std::string> explain(const Call& call, const Plan& plan, std::byte* temporaries);

}  // namespace pixfuse::plan
