#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

namespace bench {

/// Three digits, or all that stand before the point. NaN is a figure that was not measured.
inline std::string figure(double value) {
    const double size = std::abs(value);
    return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/// One figure for each size.
inline std::string figures(const std::vector<double>& values) {
    std::string cell;
    bool any = false;
    for (const double value : values) {
        cell += (cell.empty() ? "" : " / ") + figure(value);
        any = any || !std::isnan(value);
    }
    return any ? cell : "-";
}

inline void print_row(const std::vector<std::string>& cells) {
    for (const std::string& cell : cells) {
        fmt::print("| {} ", cell);
    }
    fmt::print("|\n");
    std::fflush(stdout);
}

inline void print_header(const std::vector<std::string>& cells) {
    fmt::print("\n");
    print_row(cells);
    print_row(std::vector<std::string>(cells.size(), "---"));
}

}  // namespace bench
