#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace pixfuse::cli {

using Json = nlohmann::ordered_json;

enum class ExitStatus : std::uint8_t { fine = 0, different = 1, error = 2 };

/// All that a subcommand has to say. Nothing is printed before it is complete.
struct Report {
    Json json;
    std::string text;
    ExitStatus status = ExitStatus::fine;
};

/// Runs a subcommand, once its options are parsed.
using Action = std::function<Report()>;

// Each describes itself and its options to `command`.
Action define_compare(CLI::App& command);
Action define_stats(CLI::App& command);
Action define_merge(CLI::App& command);
Action define_tensor(CLI::App& command);
Action define_devices(CLI::App& command);

}  // namespace pixfuse::cli
