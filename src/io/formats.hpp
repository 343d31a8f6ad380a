#pragma once

#include <string>

#include "input.hpp"

namespace pixfuse::io {

enum class FileFormat : std::uint8_t { unknown, png, jpeg, tiff, webp, gif, bmp, pnm };

/// Opens a file. The rest of one whose first bytes are of no known format is not read.
Input open_input(const std::filesystem::path& path, const ReadOptions& options);

/// From the first bytes.
FileFormat format_of(const Input& input);

Decoded decode_bmp(const Input& input);
Decoded decode_gif(const Input& input);
Decoded decode_jpeg(const Input& input);
Decoded decode_png(const Input& input);
Decoded decode_pnm(const Input& input);
Decoded decode_tiff(const Input& input);
Decoded decode_webp(const Input& input);

// These take pixels on the CPU that are interleaved without padding.

/// PGM or PPM for integers, and PFM for f32.
void encode_pnm(const Image& image, const WriteOptions& options, const AppendBytes& append);
void encode_tiff(const Image& image, const WriteOptions& options, const AppendBytes& append);

}  // namespace pixfuse::io
