#pragma once

#include "input.hpp"

namespace pixfuse::io {

Decoded decode_bmp(const Input& input);
Decoded decode_gif(const Input& input);
Decoded decode_jpeg(const Input& input);
Decoded decode_png(const Input& input);
Decoded decode_pnm(const Input& input);
Decoded decode_tiff(const Input& input);
Decoded decode_webp(const Input& input);

/// A file's contents, and what keeps them alive.
struct Encoded {
    Bytes bytes;
    std::shared_ptr<void> owner;
};

/// PGM or PPM for integers, and PFM for f32.
Encoded encode_pnm(const Image& image);

}  // namespace pixfuse::io
