#pragma once

// Formatting of numbers and names in the reports.

#include <cstdint>
#include <string>
#include <string_view>

#include "command.hpp"

namespace pixfuse::cli {

/// A whole number in full, and any other to seven digits.
std::string readable(double value);

/// The same for a statistic of samples with this `deviation`. It prints more than seven digits if they are needed to
/// show the deviation, and only the certain ones if `error` is above 0.
std::string readable_figure(double value, double deviation, double error = 0);

/// Such as "1 file" or "2 files".
std::string counted(std::int64_t count, std::string_view noun);

/// Such as "red" or "alpha"; past 4 channels, or for `bands`, the index.
std::string channel_name(int index, int count, bool bands = false);

/// On one line, unless it is indented. A file's name need not be UTF-8, and bytes that are not become U+FFFD.
std::string json_text(const Json& value, int indent = -1);

/// The text with the same replacement.
std::string as_utf8(const std::string& bytes);

}  // namespace pixfuse::cli
