#pragma once

// Makes two pictures comparable, using what their files declare: it gives them the same channels and the same scale,
// and leaves out samples that are transparent or hold no data.

#include <functional>
#include <optional>

#include "common/inputs.hpp"

namespace pixfuse::cli {

/// Picks the pages to measure, or stacks them.
using PagePart = std::function<Image(const Image&)>;

struct ComparedSamples {
    Expr a, b;
    /// The pixels that hold data, in the same channels of both files. Empty if all do.
    Expr measured;
    /// Where a sample holds data in only one file. Empty if none can.
    Expr missing_in_one;
};

class ComparablePair {
public:
    /// Copies the pictures to the stream's device. Refuses two that cannot be compared.
    ComparablePair(const Stream& stream, const Picture& a, const Picture& b, bool ignore_alpha);

    [[nodiscard]] ComparedSamples compared_samples(const PagePart& part) const;

    /// The tolerance image for the compared channels. An RGBA one loses its alpha if alpha is not compared.
    [[nodiscard]] Expr limits(const Image& tolerance) const;

    /// The pictures as they are stored, on the device.
    [[nodiscard]] const Picture& a() const { return a_; }
    [[nodiscard]] const Picture& b() const { return b_; }

    /// The value of white in the compared samples, if either file declares it.
    [[nodiscard]] std::optional<double> data_range() const { return data_range_; }

    /// If the last compared channel is alpha, its value for an opaque pixel.
    [[nodiscard]] std::optional<double> opaque() const;

private:
    [[nodiscard]] Expr with_channels(const Picture& picture, const Expr& samples, const Expr& absent_alpha) const;
    [[nodiscard]] Expr samples_of(const Picture& picture, const PagePart& part) const;
    [[nodiscard]] Expr validity_of(const Picture& picture, const PagePart& part) const;

    Picture a_, b_;
    std::optional<double> data_range_;
    int colours_ = 1;
    bool compares_alpha_ = false;
    bool hides_colours_ = false;  ///< Whether colours are ignored where both files are fully transparent.
};

/// The intersection of two masks. An empty mask selects everything.
Expr both(const Expr& mask, const Expr& other);

/// The largest of each pixel's channels.
Expr largest_channel(const Expr& x);

}  // namespace pixfuse::cli
