// Totals and histograms of boxes: the ordinary sweep, on each box in turn.

#include <algorithm>

#include "cpu/sweeps.hpp"

namespace pixfuse::cpu {
namespace {

class RegionSweep final : public ir::Kernel {
public:
    RegionSweep(const ir::Stage& stage, std::unique_ptr<ir::Kernel> whole)
        : accesses_(stage.loads), whole_(std::move(whole)) {}

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& arguments) const override {
        return planes_bytes(arguments) + whole_->scratch_bytes(one_image(arguments));
    }

    void run(ir::Backend& backend, const ir::Arguments& arguments) const override {
        const std::span loads(reinterpret_cast<ir::Plane*>(arguments.scratch), arguments.loads.size());
        const std::span outputs(loads.data() + loads.size(), arguments.outputs.size());
        ir::Arguments box = one_image(arguments);
        box.loads = loads;
        box.outputs = outputs;
        box.scratch += planes_bytes(arguments);
        for (int item = 0; item < arguments.batch; ++item) {
            const ir::Region region =
                arguments.regions->at(item, static_cast<int>(arguments.height), static_cast<int>(arguments.width));
            std::ranges::transform(
                arguments.loads, accesses_, loads.begin(), [&](const ir::Plane& plane, const ir::Access& access) {
                    const Strides& by = plane.strides;
                    // A box may start inside a pair of pixels, so those are found from its place.
                    const std::int64_t corner = access.sampling.plain() ? region.y * by.row + region.x * by.pixel : 0;
                    return ir::Plane{plane.data + region.frame * by.batch + corner, by};
                });
            std::ranges::transform(arguments.outputs, outputs.begin(), [&](const ir::Plane& plane) {
                return ir::Plane{plane.data + item * plane.strides.batch, plane.strides};
            });
            box.height = region.height;
            box.width = box.place_width = region.width;
            box.place_x = region.x;
            box.place_y = region.y;
            whole_->run(backend, box);
        }
    }

private:
    static std::size_t planes_bytes(const ir::Arguments& arguments) {
        return ((arguments.loads.size() + arguments.outputs.size()) * sizeof(ir::Plane) + 63) / 64 * 64;
    }

    static ir::Arguments one_image(ir::Arguments arguments) {
        arguments.batch = 1;
        arguments.regions = nullptr;
        return arguments;
    }

    std::vector<ir::Access> accesses_;
    std::unique_ptr<ir::Kernel> whole_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_region_sweep(const ir::Stage& stage, std::unique_ptr<ir::Kernel> whole) {
    return std::make_unique<RegionSweep>(stage, std::move(whole));
}

}  // namespace pixfuse::cpu
