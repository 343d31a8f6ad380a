#pragma once

// Whether one picture is close enough to another.

#include <future>
#include <optional>
#include <string>

#include "common/inputs.hpp"

namespace pixfuse::cli {

/// If no thread can be started, the task runs on the thread that waits for it.
inline constexpr auto in_parallel_if_possible = std::launch::async | std::launch::deferred;

struct CompareArguments {
    std::string a;
    std::string b;
    std::optional<std::string> tolerance;      ///< A number, or the name of an image.
    std::optional<std::string> max_differing;  ///< A count, or a percentage.
    std::optional<double> min_psnr;
    std::optional<double> min_ssim;
    std::optional<double> data_range;
    bool ignore_alpha = false;
    std::optional<std::string> heatmap;
    std::optional<std::string> report;
    bool force = false;
    InputOptions inputs;
};

/// What was compared, on the page that has the worst pixel.
struct Evidence {
    Stream stream;
    Expr a, b;
    Expr mask;            ///< The pixels that are measured.
    Expr missing_in_one;  ///< The selected pixels that hold data in only one file; empty if none can.
    Expr tolerance;
    std::optional<double> data_range;
    std::optional<double> opaque;  ///< If the last channel is alpha, its value for an opaque pixel.
};

struct Judgement {
    Json json;
    std::string text;
    Evidence evidence;
};

/// Measures pairs of pictures, and decides whether they pass. Several threads may share it.
class Judge {
public:
    /// Starts reading the mask and the tolerance image, which serve every pair.
    explicit Judge(const CompareArguments& arguments);

    /// Waits for the mask and the tolerance image, and throws if either cannot be read.
    void expect_ready() const;

    Judgement operator()(const Stream& stream, const Picture& a, const Picture& b) const;

private:
    const CompareArguments& arguments_;
    std::shared_future<Picture> mask_;
    std::shared_future<Picture> tolerance_;
};

/// Such as "x = 3, y = 4 on page 1", from a judgement's JSON.
std::string worst_place(const Json& result);

}  // namespace pixfuse::cli
