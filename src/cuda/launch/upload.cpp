#include "cuda/launch/upload.hpp"

#include <cstring>
#include <utility>
#include <vector>

namespace pixfuse::cuda {
namespace {

/// A whole number of 16-byte words, so that whatever follows is aligned.
std::size_t packed_bytes(const ir::Numbers& table, std::size_t rows, int columns) {
    return (rows * columns * table.bytes + 15) / 16 * 16;
}

/// Copies the table to `host` with no gaps, and points it at `device`.
void pack(ir::Numbers& table, int rows, int columns, char* host, const std::byte* device) {
    const long long row_bytes = static_cast<long long>(columns) * table.bytes;
    if (table.row == row_bytes && (columns == 1 || table.column == table.bytes)) {
        std::memcpy(host, table.data, rows * row_bytes);
    } else {
        for (long long i = 0; i < static_cast<long long>(rows) * columns; ++i) {
            std::memcpy(host + i * table.bytes, table.data + i / columns * table.row + i % columns * table.column,
                        table.bytes);
        }
    }
    table.data = reinterpret_cast<const char*>(device);
    table.row = row_bytes;
    table.column = table.bytes;
}

}  // namespace

std::size_t boxes_bytes(const ir::Regions* regions) {
    if (regions == nullptr || regions->on_gpu) {
        return 0;
    }
    return packed_bytes(regions->list.corners, regions->count, 4) +
           packed_bytes(regions->list.frames, regions->count, 1);
}

void upload(ir::Backend& given, const std::shared_ptr<std::vector<char>>& bytes, ir::Arguments& arguments) {
    auto& backend = static_cast<Backend&>(given);
    std::byte* scratch = std::exchange(arguments.scratch, arguments.scratch + bytes->size());
    // The driver takes its own copy of pageable memory at once, but a graph reads it at each replay.
    backend.transfer(
        {.destination = scratch, .source = bytes->data(), .row_bytes = bytes->size(), .rows = 1, .upload = true});
    if (arguments.capturing) {
        backend.keep_with_capture(bytes);
    }
}

ir::Regions boxes_on_gpu(ir::Backend& given, ir::Regions regions, ir::Arguments& arguments) {
    if (regions.on_gpu) {
        return regions;
    }
    const auto staged = std::make_shared<std::vector<char>>(boxes_bytes(&regions));
    const std::byte* scratch = arguments.scratch;
    const std::size_t frames_at = packed_bytes(regions.list.corners, regions.count, 4);
    pack(regions.list.corners, regions.count, 4, staged->data(), scratch);
    if (regions.list.frames.data != nullptr) {
        pack(regions.list.frames, regions.count, 1, staged->data() + frames_at, scratch + frames_at);
    }
    upload(given, staged, arguments);
    return regions;
}

}  // namespace pixfuse::cuda
