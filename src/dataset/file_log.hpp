#pragma once

// Merging the records of which files two summaries counted.

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

/// Refuses logs whose merged totals would count a file twice, miss one unnoticed, or mix two settings.
void check_mergeable(const FileLog& ours, const FileLog& theirs);

void merge_logs(FileLog& ours, const FileLog& theirs);

}  // namespace pixfuse::dataset
