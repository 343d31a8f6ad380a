#pragma once

#include <string>
#include <vector>

#include "cases.hpp"

namespace bench {

struct Size {
    std::string name;
    px::Shape shape;
};

/// "small", "1080p", "4k", "16k" or WIDTHxHEIGHT.
Size parse_size(const std::string& name);

/// Ways to arrange about the same number of bytes.
enum class Layout : std::uint8_t {
    aligned,    ///< Dense rows from an aligned address.
    odd_width,  ///< One pixel narrower, in the same rows.
    crop,       ///< Inputs cut from a larger image, so that each row has another alignment.
    channels,   ///< Three interleaved channels.
    batch,      ///< 256 small images.
};

/// An image that has a layout but no memory yet.
struct Buffer {
    px::AnyView view;
    Fill fill;
    std::int64_t offset;  ///< Of the first pixel within its block.
    std::int64_t bytes;   ///< Of its block.
};

/// A case at one size and layout.
struct Workload {
    Workload() = default;
    Workload(const Case& measured, px::Shape size, px::Device device, Layout layout = Layout::aligned);

    /// Sets `copies` from the bytes.
    void rotate_for(px::Device device);

    const Case* test = nullptr;
    px::Shape size;
    std::vector<Buffer> inputs;
    std::vector<Buffer> outputs;  ///< None for statistics.
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;

    /// How many copies of the buffers the calls rotate through: on a GPU, enough that its cache does not help.
    std::int64_t copies = 1;
};

/// Building an expression reads no pixels, so this address serves until the pool gives one.
std::byte* nowhere();

/// Rounds up to the alignment of a block.
constexpr std::int64_t whole_blocks(std::int64_t bytes) { return (bytes + 511) / 512 * 512; }

}  // namespace bench
