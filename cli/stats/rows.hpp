#pragma once

// `stats --rows`: one line about each image, as CSV or JSON Lines.

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "pixfuse/summary.hpp"

namespace pixfuse::cli {

struct Row {
    std::string_view path;
    std::int64_t page;
    Shape shape;
    const Totals& totals;
    double sharpness;
};

/// The variance of the grey image's 4-neighbour Laplacian, over the selected pixels that are not on the border.
double sharpness_of(const Stream& stream, const Image& image, const Expr& mask);

class RowFile {
public:
    /// Keeps the first `kept` bytes, which are the rows of the files that a resumed summary has counted.
    RowFile(std::filesystem::path path, std::int64_t kept, std::optional<double> data_range);

    /// Any thread may call this.
    [[nodiscard]] std::string format(const Row& row) const;

    void append(std::string_view lines);

    /// Puts all that was appended on the disk, and returns the file's size.
    std::int64_t flush();

private:
    void expect(bool succeeded) const;

    std::filesystem::path path_;
    std::int64_t bytes_;
    std::optional<double> data_range_;
    bool is_csv_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace pixfuse::cli
