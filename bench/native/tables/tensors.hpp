#pragma once

// From 1080p frames to a network's input. Its cases have sizes of their own, so it is a table of its own.

#include "timing/worker.hpp"

namespace bench {

std::vector<Row> tensor_rows();

}  // namespace bench
