#include "cuda/regions.hpp"

#include <cstddef>
#include <vector>

namespace pixfuse::cuda {

std::size_t regions_bytes(const ir::Arguments& arguments) {
    const ir::Regions* regions = arguments.regions;
    return regions == nullptr || regions->on_gpu ? 0 : regions->count * sizeof(ir::Region);
}

ir::Regions regions_on_gpu(Backend& backend, const ir::Arguments& arguments, std::byte* scratch) {
    ir::Regions regions = *arguments.regions;
    if (regions.on_gpu) {
        return regions;
    }
    const auto clipped = std::make_shared<std::vector<ir::Region>>(regions.count);
    for (int box = 0; box < regions.count; ++box) {
        (*clipped)[box] = regions.at(box, static_cast<int>(arguments.height), static_cast<int>(arguments.width));
    }
    // The driver takes its own copy of pageable memory at once, but a graph reads it at each replay.
    backend.transfer({.destination = scratch,
                      .source = clipped->data(),
                      .row_bytes = regions_bytes(arguments),
                      .rows = 1,
                      .upload = true});
    if (arguments.capturing) {
        backend.keep_with_capture(clipped);
    }
    const auto column = [&](std::size_t offset) {
        return ir::Numbers{
            reinterpret_cast<const char*>(scratch + offset), sizeof(ir::Region), sizeof(int), sizeof(int), false, true};
    };
    ir::BoxList& list = regions.list;
    list = {column(offsetof(ir::Region, x)),
            list.frames.data == nullptr ? ir::Numbers() : column(offsetof(ir::Region, frame)), true, list.frame_count};
    return regions;
}

}  // namespace pixfuse::cuda
