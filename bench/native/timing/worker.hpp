#pragma once

// Runs the rows of the tables. A fault on a GPU ends all CUDA work in its process, so rows run in a child, and a new
// child carries on after the row that failed.

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "options.hpp"

namespace bench {

/// A geometric mean that leaves out what was not measured.
struct GeometricMean {
    double log_sum = 0;
    int count = 0;

    void add(double value);
    [[nodiscard]] double value() const;
};

/// The state that survives when a child process crashes.
struct Progress {
    std::size_t row = 0;
    int failures = 0;
    bool started = false;
    bool header_printed = false;
    bool in_peer = false;    ///< A peer is running, so a crash is blamed on it.
    bool skip_peer = false;  ///< It crashed in this row.
    std::array<GeometricMean, most_sizes> time, over_floor, speed_up;
};

/// What a row works with.
struct Worker {
    const Options& options;
    const px::Stream& stream;
    const Pool& pool;
    Progress& progress;

    /// Runs `work`, and says whether it succeeded. A failure is counted and reported, and spoils nothing else.
    bool attempt(const std::string& what, const std::function<void()>& work) const;
};

struct Row {
    std::vector<std::string> header;  ///< Printed if the row above has another.
    std::string name;
    std::vector<Workload> workloads;
    std::vector<std::string> (*measure)(const Worker& worker, const Row& row);
};

/// Prints each row as soon as it is measured. Throws if the device cannot be used at all.
Progress run_rows(const Options& options, const std::vector<Row>& rows);

}  // namespace bench
