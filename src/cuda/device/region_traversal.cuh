#pragma once

// The traversal for stages whose items are boxes. Each block reads its own box, and computes its own loop strides.

#include "cuda/device/traversal.cuh"
#include "ir/shared/boxes.hpp"

namespace pixfuse::gpu {

template <class Parameters>
struct WithRegions : Parameters {
    ir::Regions regions;
};

struct RegionTraversal {
    struct Box : Share {
        u32 first_x, width;
    };

    template <class Stage>
    static __forceinline__ Box pixels_of(const typename Stage::Parameters& p, Share share) {
        ir::Region region =
            p.regions.at(share.item, Stage::transposed ? p.width : p.height, Stage::transposed ? p.height : p.width);
        if constexpr (Stage::transposed) {
            region = {region.frame, region.y, region.x, region.height, region.width};
        }
        share.item = region.frame;
        share.first_row = region.y;
        share.rows = region.height;
        return {share, u32(region.x), u32(region.width)};
    }

    template <class Stage, class Visit>
    static __forceinline__ void run(const typename Stage::Context& context, const Box& box, Visit visit) {
        const u32 groups = overlapping_groups(box.width, Stage::group);
        const u32 inners = ::max(Stage::column_major ? box.rows : groups, 1u);
        const struct {
            u32 width, groups, step_outer, step_inner;
        } row{box.width, groups, box.threads / inners, box.threads % inners};
        RowTraversal::run_columns<Stage>(context, box, row, box.first_x, visit);
    }
};

}  // namespace pixfuse::gpu
