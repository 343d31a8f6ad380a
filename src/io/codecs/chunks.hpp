#pragma once

// PNG and WebP files are lists of chunks.

#include <functional>
#include <string>

#include "input.hpp"

namespace pixfuse::io {

struct Chunk {
    std::string_view type;
    std::uint64_t start;  ///< Of its data.
    std::uint64_t size;
};

using VisitChunk = std::function<void(const Chunk&)>;

/// These refuse a file that ends before its last chunk does. The chunks in a WebP's frames are visited too.
void each_png_chunk(const Input& input, const VisitChunk& visit);
void each_webp_chunk(const Input& input, const VisitChunk& visit);

std::string encode_png_chunk(std::string_view type, std::string_view data);
std::string encode_webp_chunk(std::string_view type, std::string_view data);

}  // namespace pixfuse::io
