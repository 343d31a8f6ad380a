#include "compare/comparable_pair.hpp"

#include <fmt/format.h>

#include "common/channels.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/statistics.hpp"
#include "pixfuse/summary.hpp"

namespace pixfuse::cli {
namespace {

std::optional<double> range_of(const Picture& picture) {
    return picture.data_range || picture.pages.dtype() != DType::u8 ? picture.data_range : 255;
}

/// The alpha value of an opaque pixel.
Expr opaque_in(DType dtype, std::optional<double> declared_range) {
    if (declared_range) {
        return static_cast<std::int64_t>(*declared_range);
    }
    const int bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
    return is_float(dtype) ? Expr(1) : Expr(~std::uint64_t{0} >> (64 - bits));
}

int colours_of(const Picture& picture) { return picture.pages.channels() - (picture.has_alpha ? 1 : 0); }

/// Whether some pixel's alpha is not `value`.
bool has_alpha_other_than(const Picture& picture, const Expr& value) {
    return picture.has_alpha &&
           eval(Stream::cpu(), count_nonzero(channel(stacked(picture.pages), colours_of(picture)) != value)).value() >
               0;
}

Picture on_device(Picture picture, const Stream& stream) {
    picture.pages = picture.pages.to(stream);
    for (std::optional<Image>* image : {&picture.valid, &picture.valid_samples}) {
        if (*image) {
            *image = (*image)->to(stream);
        }
    }
    return picture;
}

}  // namespace

ComparablePair::ComparablePair(const Stream& stream, const Picture& a, const Picture& b, bool ignore_alpha)
    : a_(a), b_(b), data_range_(std::max(range_of(a), range_of(b))) {
    expect_same_extent(a, b);
    if (a.pages.channels() == b.pages.channels()) {
        // If either file declares its last channel as alpha, it is alpha in both.
        a_.has_alpha = b_.has_alpha = a.has_alpha || b.has_alpha;
    }
    const auto [fewer, more] = std::minmax({colours_of(a_), colours_of(b_)});
    const bool same_depth = a.pages.dtype() == b.pages.dtype();
    if (!same_depth || (fewer != more && (fewer != 1 || more != 3))) {
        throw InvalidArgument(fmt::format("the {} differ: '{}' is {}, and '{}' is {}",
                                          same_depth ? "channels" : "depths", a.path, a.summary(), b.path,
                                          b.summary()));
    }
    colours_ = more;
    // An alpha channel that is opaque everywhere is left out, so that it cannot dilute the mean error.
    const auto hides = [&](const Picture& picture) {
        return has_alpha_other_than(
            picture, opaque_in(picture.pages.dtype(), range_of(picture) ? range_of(picture) : data_range_));
    };
    compares_alpha_ = !ignore_alpha && (hides(a_) || hides(b_));
    // Two fully transparent files would always be equal, so in that case their colours are compared.
    hides_colours_ =
        compares_alpha_ && a.has_alpha && b.has_alpha && (has_alpha_other_than(a, 0) || has_alpha_other_than(b, 0));
    a_ = on_device(a_, stream);
    b_ = on_device(b_, stream);
}

Expr ComparablePair::with_channels(const Picture& picture, const Expr& samples, const Expr& absent_alpha) const {
    const int own = colours_of(picture);
    if (own == colours_ && picture.has_alpha == compares_alpha_) {
        return samples;
    }
    std::vector<Expr> parts(colours_);
    for (int c = 0; c < colours_; ++c) {
        parts[c] = channel(samples, c % own);
    }
    if (compares_alpha_) {
        parts.push_back(picture.has_alpha ? channel(samples, own) : absent_alpha);
    }
    return merge(parts);
}

Expr ComparablePair::samples_of(const Picture& picture, const PagePart& part) const {
    const DType dtype = picture.pages.dtype();
    Expr samples = part(picture.pages);
    if (const std::optional<double> own = range_of(picture); own && own != data_range_) {
        samples = cast(cast(samples, DType::f64) * *data_range_ / *own, dtype);
    }
    return with_channels(picture, samples, opaque_in(dtype, data_range_));
}

Expr ComparablePair::validity_of(const Picture& picture, const PagePart& part) const {
    if (picture.valid_samples) {
        const Expr samples = part(*picture.valid_samples);
        return with_channels(picture, samples, largest_channel(samples));
    }
    return picture.valid ? Expr(part(*picture.valid)) : Expr(true);
}

ComparedSamples ComparablePair::compared_samples(const PagePart& part) const {
    ComparedSamples result{samples_of(a_, part), samples_of(b_, part), {}, {}};
    const auto keep_only = [&](const Expr& kept) {
        result.a = where(kept, result.a, false);
        result.b = where(kept, result.b, false);
    };
    if (hides_colours_) {
        keep_only((channel(result.a, colours_) != 0) | (channel(result.b, colours_) != 0));
    }
    if (a_.valid || b_.valid) {
        const Expr in_a = validity_of(a_, part), in_b = validity_of(b_, part);
        result.missing_in_one = largest_channel(in_a != in_b) != 0;
        result.measured = (largest_channel(in_a & in_b) != 0) & ~result.missing_in_one;
        keep_only(in_a & in_b);
    }
    return result;
}

Expr ComparablePair::limits(const Image& tolerance) const {
    const bool has_spare_alpha =
        !compares_alpha_ && has_alpha(tolerance.channels()) && tolerance.channels() == colours_ + 1;
    return has_spare_alpha ? tolerance.share(tolerance.view().channel(0, colours_)) : tolerance;
}

std::optional<double> ComparablePair::opaque() const {
    if (!compares_alpha_) {
        return std::nullopt;
    }
    return full_scale(a_.pages.dtype(), data_range_);
}

Expr both(const Expr& mask, const Expr& other) {
    if (mask.has_value() && other.has_value()) {
        return mask & other;
    }
    return mask.has_value() ? mask : other;
}

Expr largest_channel(const Expr& x) {
    Expr largest = channel(x, 0);
    for (int c = 1; c < x.shape().channels; ++c) {
        largest = maximum(largest, channel(x, c));
    }
    return largest;
}

}  // namespace pixfuse::cli
