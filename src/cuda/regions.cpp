#include "cuda/regions.hpp"

#include <cstring>
#include <vector>

namespace pixfuse::cuda {
namespace {

/// A whole number of 8-byte words, so that the next table is aligned.
std::size_t packed_bytes(const ir::Numbers& table, std::size_t rows, int columns) {
    return (rows * columns * table.bytes + 7) / 8 * 8;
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

std::size_t regions_bytes(const ir::Arguments& arguments) {
    const ir::Regions* regions = arguments.regions;
    if (regions == nullptr || regions->on_gpu) {
        return 0;
    }
    return packed_bytes(regions->list.corners, regions->count, 4) +
           packed_bytes(regions->list.frames, regions->count, 1);
}

ir::Regions regions_on_gpu(Backend& backend, const ir::Arguments& arguments, std::byte* scratch) {
    ir::Regions regions = *arguments.regions;
    if (regions.on_gpu) {
        return regions;
    }
    const auto staged = std::make_shared<std::vector<char>>(regions_bytes(arguments));
    const std::size_t frames_at = packed_bytes(regions.list.corners, regions.count, 4);
    pack(regions.list.corners, regions.count, 4, staged->data(), scratch);
    if (regions.list.frames.data != nullptr) {
        pack(regions.list.frames, regions.count, 1, staged->data() + frames_at, scratch + frames_at);
    }
    // The driver takes its own copy of pageable memory at once, but a graph reads it at each replay.
    backend.transfer(
        {.destination = scratch, .source = staged->data(), .row_bytes = staged->size(), .rows = 1, .upload = true});
    if (arguments.capturing) {
        backend.keep_with_capture(staged);
    }
    return regions;
}

}  // namespace pixfuse::cuda
