#pragma once

// Every kind of stage. Code that depends on the kind visits these variants, so a new kind does not compile until the
// planner, the verifier, the listing and both back ends handle it.

#include <string>
#include <variant>

#include "ir/footprint.hpp"
#include "ir/resize.hpp"
#include "ir/stage.hpp"
#include "ir/window.hpp"

namespace pixfuse::ir {

using AnyStage =
    std::variant<MapReduceStage, ProjectionStage, HistogramStage, ScanStage, WindowStage, FootprintStage, ResizeStage>;
using AnyArguments =
    std::variant<Arguments, ItemArguments, HistogramArguments, WindowArguments, FootprintArguments, ResizeArguments>;

/// The part that all kinds have.
inline const Stage& common(const AnyStage& stage) {
    return std::visit([](const Stage& any) -> const Stage& { return any; }, stage);
}
inline Arguments& common(AnyArguments& arguments) {
    return std::visit([](Arguments& any) -> Arguments& { return any; }, arguments);
}

/// Whether a kind of stage reads the neighbours of each pixel, through an `InputStage`.
template <class Kind>
concept HasInput = requires(Kind stage) { stage.input; };

/// A listing of the stage, for `explain`.
std::string describe(const AnyStage& stage);

/// Throws `InternalError` if the stage breaks a rule that the back ends rely on.
void verify(const AnyStage& stage);

}  // namespace pixfuse::ir
