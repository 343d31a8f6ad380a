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

/// The variance of the grey image's 4-neighbour Laplacian, over the pixels that `mask` selects, that are not on the
/// border, and that are `valid` with all their neighbours. For multispectral images it uses the first band.
double sharpness_of(const Stream& stream, const Image& image, bool is_picture, const Expr& mask, const Expr& valid);

class RowFile {
public:
    /// It will keep the first `kept` bytes, which are the rows of the files that a resumed summary has counted.
    RowFile(std::filesystem::path path, std::int64_t kept, std::optional<double> data_range);

    /// Any thread may call this.
    [[nodiscard]] std::string format(const Row& row) const;

    /// Whether the file has rows that `open` would discard.
    [[nodiscard]] bool has_earlier_rows() const;

    /// Until this is called, the file is left as it is, and appended lines wait in memory.
    void open();

    void append(std::string_view lines);

    /// Puts all that was appended on the disk, and returns the file's size.
    std::int64_t flush();

private:
    void expect(bool succeeded) const;

    std::filesystem::path path_;
    std::int64_t bytes_;
    std::optional<double> data_range_;
    bool is_csv_;
    std::string waiting_;
    std::int64_t header_bytes_ = 0;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace pixfuse::cli
