#pragma once

// Which files a subcommand may replace. When an output's name is forgotten, as in `--plot *.png`, the shell puts one
// of the user's own files in its place, so a file is replaced only if an earlier run wrote it as the same output.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "common/paths.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse::cli {

enum class OutputKind : std::uint8_t { plot, preview, heat_map, report, rows, summary, tensor };

/// What an HTML report has within its first 512 bytes, so that a later run may replace it.
inline constexpr std::string_view report_signature = R"(<meta name="generator" content="pixfuse">)";

struct Output {
    std::optional<std::string> path;
    OutputKind kind;
    bool is_read_first = false;  ///< The subcommand reads the file, and decides itself whether to replace it.
};

void add_force_option(CLI::App& command, bool& force);

/// Call it before any work. Refuses two outputs in one file. Without `force`, it also refuses an output that is one of
/// `inputs` through any link, or that holds anything but an earlier output of its kind.
void check_outputs(const std::vector<Output>& outputs, const OptionalPaths& inputs, bool force);

/// Throws the error of `check_outputs`, for an `objection` that names the file.
[[noreturn]] void refuse_to_replace(std::string_view objection, OutputKind kind);

/// Whether there is such a file, and it is not empty.
bool has_contents(const std::string& path);

/// Writes a picture that `check_outputs` lets a later run replace.
void write_picture(const std::string& path, const Image& picture, OutputKind kind);

}  // namespace pixfuse::cli
