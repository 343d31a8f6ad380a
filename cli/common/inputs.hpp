#pragma once

// The files that a subcommand measures, and the options that say how to read them and where to work.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "pixfuse/expr.hpp"
#include "pixfuse/io.hpp"

namespace pixfuse::cli {

struct Picture;

struct InputOptions {
    std::optional<std::string> mask;
    std::string device = "cpu";
    ReadOptions read;

    void add_to(CLI::App& command);

    [[nodiscard]] Stream new_stream() const;

    /// One stream for each worker thread: at most one for each file, and one for each of `cores` (0 for all). Any spare
    /// cores are used to parallelise the work within a file.
    [[nodiscard]] std::vector<Stream> worker_streams(std::size_t files, int cores = 0) const;

    /// Reads a file as the options say. `before_allocating` is as in `ReadOptions`.
    [[nodiscard]] Picture read_picture(const std::string& path,
                                       const std::function<void(std::int64_t)>& before_allocating = {}) const;

    /// The mask that was given: its only page, the chosen one, or all.
    [[nodiscard]] Picture read_mask() const;

    /// Reads an auxiliary image, such as a tolerance image. Its pages are chosen as the mask's are.
    [[nodiscard]] Picture read_companion(const std::string& path) const;
};

struct Picture {
    std::string path;
    Image pages;  ///< On the CPU.

    // What the file declares, as in `ImageFile`.
    std::optional<Image> valid{};
    std::optional<Image> valid_samples{};
    std::optional<double> data_range{};
    bool has_alpha = false;

    /// Such as "640 x 480, 3 channels of u8".
    [[nodiscard]] std::string summary() const;
};

/// Throws unless the mask has the picture's size, and either one page or as many as the picture.
void expect_mask_fits(const Picture& picture, const Picture& mask);

/// Throws if the sizes differ, or if the page counts differ and `any_page_count` is false.
void expect_same_extent(const Picture& a, const Picture& b, bool any_page_count = false);

/// A mask or a tolerance image on `stream`'s device, with a page for each of the picture's.
Image pages_for(const Picture& picture, const Picture& companion, const Stream& stream);

/// The pages one below the other, so that one statistic covers them all.
Image stacked(const Image& pages);

}  // namespace pixfuse::cli
