#include "cuda/launch/traversal.hpp"

#include <algorithm>

#include "cuda/launch/upload.hpp"
#include "cuda/stencil/launch.hpp"

namespace pixfuse::cuda {
namespace {

using std::int64_t;

/// Keeps a thread's index, and its step through the rows, well inside 32 bits.
constexpr int64_t max_threads_of_item = int64_t{1} << 27;

/// What a thread should gather, so that merging is a small part of its work.
constexpr int64_t groups_worth_merging = 16;

}  // namespace

TraversalKernel::Traversal TraversalKernel::start_stencil(const ir::ItemArguments& arguments) const {
    const Variant variant = is_too_narrow(stencil(), tuning(Variant::aligned), arguments.width)
                                ? Variant::narrow_image
                                : variant_for_columns(arguments);
    const Tuning& shape = tuning(variant);
    const gpu::Geometry geometry = geometry_of(arguments);
    const int64_t resident = int64_t{gpu().info.multiprocessors} * loaded(variant).resident_threads;
    const int64_t threads = stencil_threads(stencil(), shape, geometry, resident / arguments.batch);
    return {variant, geometry, threads, power_of_two_from(std::clamp<int64_t>(threads, 32, shape.threads))};
}

TraversalKernel::Traversal TraversalKernel::start(const ir::ItemArguments& arguments, int64_t rows) const {
    if (stencil().is_used) {
        return start_stencil(arguments);
    }
    const int64_t width = arguments.width;
    // A pixel that is taken alone costs about as much as a group.
    const int64_t left_over = width % tuning(Variant::aligned).group;
    const bool ragged = tuning(Variant::shifted).overlaps && 4 * left_over * tuning(Variant::aligned).group > width &&
                        rows * width > 4096;
    const Variant variant = ragged ? Variant::shifted : variant_for(arguments);
    const Tuning& shape = tuning(variant);
    const int group = shape.group;
    gpu::Geometry geometry = geometry_of(arguments);
    if (shape.tile_width != 0) {
        geometry.groups = divide_up(width / group * group, int64_t{shape.tile_width} * shape.square);
        const int64_t tiles = geometry.groups * divide_up(rows / shape.square, shape.tile_height);
        const int64_t edge = rows < shape.square || width < group ? rows * width : 1;
        return {variant, geometry, std::max(tiles * shape.threads * shape.unroll, edge), shape.threads};
    }
    geometry.groups = shape.overlaps ? gpu::overlapping_groups(width, group)
                                     : std::max<int64_t>(width - (shape.has_head ? group - 1 : 0), 0) / group /
                                           shape.run_of_groups * shape.run_of_groups;
    const int64_t groups =
        std::max<int64_t>(rows * std::max<int64_t>(geometry.groups, width - int64_t{geometry.groups} * group), 1);
    return {variant, geometry, groups,
            power_of_two_from(std::clamp<int64_t>(divide_up(groups, shape.unroll), 32, shape.threads))};
}

int64_t TraversalKernel::gather_in_few_blocks(Traversal& traversal, const ir::ItemArguments& arguments, int64_t items,
                                              int resident_threads, int least_threads) const {
    const Tuning& shape = tuning(traversal.variant);
    const int64_t multiprocessors = gpu().info.multiprocessors;
    const int64_t full_blocks = divide_up(traversal.groups, int64_t{traversal.threads} * shape.unroll);
    const bool tiled = shape.tile_width != 0;
    if (stencil().is_used) {
        // Its threads each take many rows already.
        return items > ticket_count ? 1 : std::min(full_blocks, ticket_count / items);
    }
    if (items < many_items) {
        // One for each multiprocessor, and more only as the work grows.
        const int64_t waves =
            std::clamp<int64_t>(divide_up(items * full_blocks, multiprocessors), 1, resident_threads / shape.threads);
        const int64_t useful = full_blocks == 1 || tiled ? full_blocks : divide_up(traversal.groups, traversal.threads);
        return std::min(useful, std::min<int64_t>(waves * multiprocessors, ticket_count) / items);
    }
    // All the threads that the GPU holds, or a few times as many if each has enough to do, which is only a guess for
    // boxes.
    const int64_t fair = multiprocessors * resident_threads / items;
    const auto busy =
        static_cast<int64_t>(share_of_image(arguments) * static_cast<double>(traversal.groups)) / groups_worth_merging;
    const int64_t wanted = std::min(std::clamp(busy, fair, (arguments.regions == nullptr ? 3 : 2) * fair),
                                    full_blocks * traversal.threads);
    if (tiled) {
        return wanted / traversal.threads;
    }
    if (wanted <= traversal.threads || items > ticket_count) {
        traversal.threads = power_of_two_within(wanted, 32, traversal.threads);
        return 1;
    }
    traversal.threads = std::min(traversal.threads, least_threads);
    return wanted / traversal.threads;
}

void TraversalKernel::share(Traversal& traversal, int64_t blocks) const {
    gpu::Geometry& geometry = traversal.geometry;
    traversal.threads = traversal.variant == Variant::narrow_image ? gpu::narrow_stencil_threads : traversal.threads;
    geometry.blocks = std::clamp<int64_t>(blocks, 1, max_threads_of_item / traversal.threads);
    if (stencil().is_used) {
        cut_into_bands(stencil(), tuning(traversal.variant), int64_t{geometry.blocks} * traversal.threads, geometry);
        return;
    }
    const int64_t step = int64_t{geometry.blocks} * (tuning(traversal.variant).tile_width != 0 ? 1 : traversal.threads);
    geometry.step_outer = step / std::max(geometry.groups, 1U);
    geometry.step_inner = step % std::max(geometry.groups, 1U);
}

void TraversalKernel::launch_items(ir::Backend& backend, ir::ItemArguments arguments, Traversal& traversal,
                                   int64_t items, int shared_bytes, bool merge) const {
    ir::Regions regions;
    if (arguments.regions != nullptr) {
        regions = boxes_on_gpu(backend, *arguments.regions, arguments);
        arguments.batch = regions.list.frame_count;
    }
    gpu::Geometry& geometry = traversal.geometry;
    geometry.scratch = reinterpret_cast<char*>(arguments.scratch);
    if (merge && geometry.blocks > 1) {
        add_tickets(backend, arguments, geometry);
    }
    launch(backend, arguments, geometry,
           {loaded(traversal.variant).run, items * geometry.blocks, traversal.threads, shared_bytes},
           std::as_bytes(std::span(&regions, arguments.regions != nullptr ? 1 : 0)));
}

double TraversalKernel::share_of_image(const ir::ItemArguments& arguments) {
    return arguments.regions == nullptr
               ? 1
               : std::min(arguments.regions->list.frame_count / static_cast<double>(arguments.batch), 1.0);
}

}  // namespace pixfuse::cuda
