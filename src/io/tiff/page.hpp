#pragma once

#include <optional>
#include <vector>

#include "tiff/file.hpp"
#include "tiff/no_data.hpp"

namespace pixfuse::io {

struct TiffPageOptions {
    bool palette_indices = false;
    std::string_view no_data{};  ///< For a directory that states none.
    std::uint64_t shift = 0;     ///< As for `TiffFile::decode_block`.
};

/// The current directory of a TIFF: what its samples mean, and how they become pixels.
class TiffPage {
public:
    /// Refuses a page of a kind that is not supported.
    TiffPage(const Input& input, TiffFile& tiff, const TiffPageOptions& options);

    /// What `decode_into` gives.
    [[nodiscard]] const Page& page() const { return page_; }

    [[nodiscard]] bool is_from_palette() const { return colours_ == Colours::palette; }
    [[nodiscard]] bool white_is_zero() const { return white_is_zero_; }
    [[nodiscard]] bool has_no_data_value() const { return no_data_.has_value(); }

    /// Fills interleaved `pixels`. If there is a no-data value, it also fills `valid`, which has one channel or one for
    /// each, with whether the samples hold data.
    void decode_into(const AnyView& pixels, const AnyView& valid = {}) const;

private:
    enum class Colours : std::uint8_t { stored, inverted, palette, ycbcr };

    [[nodiscard]] int photometric() const;
    void choose_colours(bool palette_indices);
    void read_palette();
    void decode_blocks(const AnyView& samples) const;
    void decode_ycbcr(const AnyView& pixels) const;
    void find_valid(const AnyView& samples, const AnyView& valid) const;

    const Input& input_;
    TiffFile& tiff_;
    std::uint64_t shift_;
    int bits_;
    Shape stored_;
    Page page_;
    Colours colours_ = Colours::stored;
    bool white_is_zero_ = false;
    bool is_scaled_ = false;              ///< From fewer than 8 bits.
    std::vector<std::uint16_t> palette_;  ///< One grey, or red, green and blue, for each index.
    std::optional<NoData> no_data_;
};

}  // namespace pixfuse::io
