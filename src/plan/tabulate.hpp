#pragma once

// A costly function of one u8 becomes a table of 256 entries, which the kernel fills with the same instructions.

#include "ir/capabilities.hpp"
#include "ir/stage.hpp"

namespace pixfuse::plan {

void tabulate(ir::Stage& stage, const ir::Capabilities& backend);

}  // namespace pixfuse::plan
