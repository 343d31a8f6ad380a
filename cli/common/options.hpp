#pragma once

// The kinds of value that options take, each checked while the command line is parsed.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"

namespace pixfuse::cli {

/// Parses all of `text` as a number.
std::optional<double> number_in(const std::string& text);

/// Refuses a number that is not finite or is below `lowest`, or with `inclusive` off, is not above it.
CLI::Validator at_least(double lowest, bool inclusive = true);

/// Use it with `transform`: it rewrites the text, since CLI11 itself would read 010 as octal, and refuse 1e9.
CLI::Validator whole_number(std::int64_t lowest, std::int64_t highest = INT32_MAX);

/// Accepts the name of a file that can be written, so that a long run does not fail at its end. With `extensions`, it
/// must have one of them.
CLI::Validator output_file(std::vector<std::string> extensions = {});

/// An `output_file` in a format that holds u8 RGB.
CLI::Validator output_picture();

/// Checks an input path. In `--mean 0.4 0.5 0.6` the last two numbers are parsed as paths, and this explains why.
CLI::Validator not_a_stray_number();

/// An option that takes numbers with commas between, or as a report prints them: "[0.4, 0.5, 0.6]". Each must pass
/// `check`.
CLI::Option* add_number_list(CLI::App& command, const std::string& name, std::vector<double>& values,
                             const std::string& help, const CLI::Validator& check = {});

}  // namespace pixfuse::cli
