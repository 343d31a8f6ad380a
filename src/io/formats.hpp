#pragma once

#include <string>

#include "input.hpp"

namespace pixfuse::io {

struct FileFormat {
    bool (*recognises)(std::string_view first_bytes);
    Decoded (*decode)(const Input&);
    std::string (*software)(const Input&);  ///< Null if the format has no software tag.
};

/// Opens a file. If its first bytes belong to no known format, the rest is not read.
Input open_input(const std::filesystem::path& path, const ReadOptions& options);

/// The format that the file's first bytes show, or null.
const FileFormat* format_of(const Input& input);

/// Whether the text starts with "P1" to "P6", "Pf" or "PF", and goes on after that.
bool starts_with_pnm_magic(std::string_view text);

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
