#pragma once

// Plans for either back end, as `explain` lists them. Nothing runs, so the images have no memory and no GPU is needed.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "ir/capabilities.hpp"
#include "support/contract.hpp"

namespace pixfuse::test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

extern const ir::Capabilities for_cpu;
extern const ir::Capabilities for_gpu;

/// An image 30 high and 40 wide, at an address of its own.
AnyView picture(DType dtype = DType::u8, int channels = 1, std::int64_t batch = 1);

/// The listing of each stage. The results go to `outputs`, or else to new packed images.
std::vector<std::string> stages_of(const std::vector<Expr>& exprs, const ir::Capabilities& backend = for_cpu,
                                   const std::vector<AnyView>& outputs = {});

/// What the plan cache knows the call by.
std::vector<std::uint64_t> key_of(const Expr& expr);

int occurrences(std::string_view text, std::string_view part);

// NOLINTNEXTLINE(readability-identifier-naming)
MATCHER_P2(Has, count, part, "") { return occurrences(arg, part) == count; }

}  // namespace pixfuse::test
