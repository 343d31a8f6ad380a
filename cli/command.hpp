#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace pixfuse::cli {

using Json = nlohmann::ordered_json;

enum class ExitStatus : std::uint8_t { fine = 0, different = 1, error = 2 };

/// A subcommand's output. It is printed only after the subcommand has finished.
struct Report {
    Json json;
    std::string text;
    ExitStatus status = ExitStatus::fine;
};

/// Runs a subcommand, once its options are parsed.
using Action = std::function<Report()>;

// Each adds one subcommand's description and options to `command`.
Action define_compare(CLI::App& command);
Action define_stats(CLI::App& command);
Action define_merge(CLI::App& command);
Action define_tensor(CLI::App& command);
Action define_devices(CLI::App& command);

}  // namespace pixfuse::cli
