#pragma once

// What `stats` and `merge` say about a summary.

#include <optional>
#include <string>
#include <vector>

#include "common/inputs.hpp"
#include "pixfuse/summary.hpp"

namespace pixfuse::cli {

struct ReportOptions {
    std::vector<double> percentiles{1, 50, 99};
    std::optional<double> data_range;
    std::optional<std::string> plot;

    void add_to(CLI::App& command);
};

/// Also writes the plot. A `lone` picture is described in place of the counts.
Report report_summary(const Summary& summary, const ReportOptions& options, const std::optional<Picture>& lone = {});

}  // namespace pixfuse::cli
