#pragma once

// The files that a subcommand measures, and the options that say how to read them and where to work.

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

    /// The mask that was given: its only page, the chosen one, or all.
    [[nodiscard]] Picture read_mask() const;
};

struct Picture {
    std::string path;
    Image pages;  ///< On the CPU.

    /// The pages one below the other on `stream`'s device, so that one statistic covers them all.
    [[nodiscard]] Image stacked(const Stream& stream) const;

    /// Such as "640 x 480, 3 channels of u8".
    [[nodiscard]] std::string summary() const;
};

struct Inputs {
    Stream stream;
    std::vector<Picture> pictures;
    Expr mask;  ///< For the stacked pages, on the stream's device; none if no mask was given.
};

/// A mask has the size of the picture, and its pages or one page that serves each.
void expect_mask_fits(const Picture& picture, const Picture& mask);

/// Reads pictures that must be of one size, and their mask. Decoding and starting a GPU all overlap.
Inputs load(const std::vector<std::string>& paths, const InputOptions& options);

/// Refuses a number that is not finite or is below `lowest`, or with `inclusive` off, is not above it.
CLI::Validator at_least(double lowest, bool inclusive = true);

}  // namespace pixfuse::cli
