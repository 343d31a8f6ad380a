#pragma once

#include <vector>

#include "tiff_file.hpp"

namespace pixfuse::io {

/// The current directory of a TIFF: what its samples mean, and how they become pixels.
class TiffPage {
public:
    /// Refuses a page of a kind that is not supported.
    TiffPage(const Input& input, TiffFile& tiff);

    /// What `decode_into` gives.
    [[nodiscard]] const Page& page() const { return page_; }

    void decode_into(const AnyView& pixels) const;

private:
    enum class Colours : std::uint8_t { stored, inverted, palette, ycbcr };

    void read_palette();
    void decode_blocks(const AnyView& samples) const;
    void decode_palette(const AnyView& pixels) const;
    void decode_ycbcr(const AnyView& pixels) const;

    const Input& input_;
    TiffFile& tiff_;
    int bits_;
    Shape stored_;
    Page page_;
    Colours colours_ = Colours::stored;
    std::vector<std::uint16_t> palette_;  ///< One grey, or red, green and blue, for each index.
};

}  // namespace pixfuse::io
