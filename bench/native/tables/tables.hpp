#pragma once

#include "options.hpp"

namespace bench {

/// Prints the chosen tables and their geometric means, and returns how many measurements failed or disagreed.
int print_tables(const Options& options);

/// Prints what an expression's first call costs in a new process, and says whether that could be measured.
bool print_first_use(const Options& options);

}  // namespace bench
