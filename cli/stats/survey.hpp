#pragma once

// One run of `stats`: list the files, decode and measure them in parallel, and save the summary as it grows.

#include <optional>
#include <string>

#include "common/inputs.hpp"
#include "common/listing.hpp"
#include "pixfuse/summary.hpp"
#include "stats/output_lock.hpp"

namespace pixfuse::cli {

struct SurveyOptions {
    InputPaths input_paths;
    Shard shard;
    InputOptions inputs;
    std::optional<std::string> summary;
    bool resume = false;
    bool force = false;
    std::optional<std::string> rows;
    std::optional<double> data_range;
    int threads = 0;  ///< 0 for one a core.
};

struct Survey {
    Summary summary;
    std::optional<Picture> lone;  ///< The only file, if that is what was asked for.
    Device device;
    bool kept_earlier_files = false;  ///< No pixel was counted, so the summary and rows were not replaced.
};

/// A file that fails is logged and skipped, but a lone file's failure is thrown. `lock` holds the summary and the rows.
Survey survey(const SurveyOptions& options, OutputLock& lock);

}  // namespace pixfuse::cli
