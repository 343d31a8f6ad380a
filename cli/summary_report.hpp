#pragma once

// What `stats` and `merge` say about a summary.

#include <optional>
#include <string>
#include <vector>

#include "inputs.hpp"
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

/// Accepts the name of a file that can be written, so that a long run does not fail at its end. With `extensions`, it
/// must have one of them.
CLI::Validator output_file(std::vector<std::string> extensions = {});

}  // namespace pixfuse::cli
