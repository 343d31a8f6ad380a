#include "codecs/chunks.hpp"

#include <libdeflate.h>

namespace pixfuse::io {

// A PNG chunk is a length, a type, the data and a checksum.
void each_png_chunk(const Input& input, const VisitChunk& visit) {
    Chunk chunk{};
    for (std::uint64_t at = 8; chunk.type != "IEND"; at += 12 + chunk.size) {
        chunk = {text_of(input.bytes(at + 4, 4)), at + 8, input.number(at, 4, std::endian::big)};
        input.expect(at, 12 + chunk.size);
        visit(chunk);
    }
}

std::string encode_png_chunk(std::string_view type, std::string_view data) {
    std::string bytes;
    append_number(bytes, data.size(), 4, std::endian::big);
    bytes.append(type).append(data);
    append_number(bytes, libdeflate_crc32(0, &bytes[4], bytes.size() - 4), 4, std::endian::big);
    return bytes;
}

// A WebP chunk is a type, a length and the data, padded to an even length.
void each_webp_chunk(const Input& input, const VisitChunk& visit) {
    constexpr std::uint64_t frame_header = 16;
    const std::uint64_t end = std::uint64_t{8} + input.number(4, 4, std::endian::little);
    input.expect(0, end);
    for (std::uint64_t at = 12; at + 8 <= end;) {
        const Chunk chunk{text_of(input.bytes(at, 4)), at + 8, input.number(at + 4, 4, std::endian::little)};
        visit(chunk);
        at = chunk.start + (chunk.type == "ANMF" ? frame_header : chunk.size + chunk.size % 2);
    }
}

std::string encode_webp_chunk(std::string_view type, std::string_view data) {
    std::string bytes(type);
    append_number(bytes, data.size(), 4, std::endian::little);
    return bytes.append(data).append(data.size() % 2, 0);
}

}  // namespace pixfuse::io
