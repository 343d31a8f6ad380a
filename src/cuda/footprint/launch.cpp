// The shape and the grid of kernel.cuh.

#include <fmt/format.h>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/footprint/parameters.hpp"
#include "cuda/launch/compiled.hpp"
#include "cuda/launch/upload.hpp"

namespace pixfuse::cuda {
namespace {

using std::int64_t;

Tuning tune(const ir::FootprintStage& stage, Variant variant) {
    const Cost before(stage.input, {}, false);
    const Tuner tuner{stage, stage.stores, Cost(stage, stage.stores, false), Mode::shifted};
    // A median holds a guess, a count and a key for each sample.
    const int words = static_cast<int>(stage.input.planes.size()) * std::max(size_of(stage.input.dtype) / 4, 1) *
                      (stage.combine == ir::Combine::median ? 3 : 1);
    Tuning tuning{.threads = 128};
    tuning.group = std::min({fit(32, words, 16), fit(48, before.loaded_bytes, 16), fit(96, tuner.cost.held_bytes, 16),
                             fit(512, before.arithmetic + tuner.cost.arithmetic, 16)});
    tuning.staged_bytes = bytes_to_stage(stage, stage.stores, tuning, 16 * 1024);
    tuning.mode = mode_of(variant);
    return tuning;
}

class FootprintKernel final : public ir::KernelFor<ir::FootprintArguments, CompiledKernel> {
public:
    FootprintKernel(const Gpu& gpu, const ir::FootprintStage& stage)
        : KernelFor(gpu, stage, stage.stores, {Variant::aligned, Variant::shifted},
                    [&](Variant variant) { return tune(stage, variant); }),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const ir::FootprintArguments& arguments) const override {
        return far_bytes(*arguments.footprint) +
               (stage_.accumulators.empty() ? 0 : ticket_bytes + std::size_t{ticket_count} * total_bytes_);
    }

    void run_on(ir::Backend& backend, const ir::FootprintArguments& given) const override {
        if (given.batch == 0) {
            return;
        }
        ir::FootprintArguments arguments = given;
        const gpu::FootprintTaps taps = taps_on_gpu(backend, arguments);
        const Variant variant = variant_for(arguments);
        const Tuning& shape = tuning(variant);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.groups = divide_up(arguments.width, shape.group);
        const int64_t most = stage_.accumulators.empty() ? int64_t{1} << 20 : ticket_count;
        geometry.blocks = std::max<int64_t>(
            std::min(divide_up(geometry.groups * arguments.height, shape.threads), most / arguments.batch), 1);
        if (!stage_.accumulators.empty() && geometry.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        launch(backend, arguments, geometry,
               {loaded(variant).run, arguments.batch * geometry.blocks, shape.threads, max_shared_bytes()},
               std::as_bytes(std::span(&taps, 1)), &stage_.input, &arguments.input);
    }

private:
    static std::size_t far_bytes(const ir::Footprint& footprint) {
        return footprint.taps.size() <= gpu::FootprintTaps::most_near
                   ? 0
                   : footprint.taps.size() * sizeof(gpu::FootprintTap);
    }

    gpu::FootprintTaps taps_on_gpu(ir::Backend& backend, ir::FootprintArguments& arguments) const {
        const ir::Footprint& footprint = *arguments.footprint;
        gpu::FootprintTaps taps{arguments.fill,
                                std::ssize(footprint.taps),
                                footprint.first.dy,
                                footprint.first.dx,
                                footprint.last.dy,
                                footprint.last.dx,
                                reinterpret_cast<const gpu::FootprintTap*>(arguments.scratch),
                                {}};
        const auto far =
            far_bytes(footprint) == 0 ? nullptr : std::make_shared<std::vector<char>>(far_bytes(footprint));
        std::ranges::transform(
            footprint.taps, far ? reinterpret_cast<gpu::FootprintTap*>(far->data()) : taps.near,
            [&](const ir::Tap& tap) {
                return gpu::FootprintTap{
                    tap.dy, tap.dx,
                    footprint.weights.empty() ? 0 : footprint.weight_bits(tap.weight, stage_.input.dtype)};
            });
        if (far) {
            upload(backend, far, arguments);
        }
        return taps;
    }

    [[nodiscard]] std::string source(Variant variant) const override {
        const std::string planes =
            each(stage_.input.planes, [&](int i) { return fmt::format("values.v{}, ", stage_.input.planes[i]); });
        const std::string config =
            fmt::format(R"(struct Config {{
    using Result = {};
    static constexpr Combine combine = Combine({});
    static constexpr ir::Border border = ir::Border({});
    static constexpr int planes = {}, unroll = {};
    template <int N>
    static __forceinline__ Several<Lanes<Result, N>, planes> planes_of(const input::Stage::Values<N>& values) {{
        return {{{{{}}}}};
    }}
}};

extern "C" __global__ void PIXFUSE_BOUNDS(Stage::threads)
run(const __grid_constant__ FootprintParameters<Stage, input::Stage> p) {{
    footprint_kernel<Stage, input::Stage, Config>(p);
}}
)",
                        name_of(stage_.input.dtype), static_cast<int>(stage_.combine), static_cast<int>(stage_.border),
                        stage_.input.planes.size(), stage_.input.planes.size() == 1 ? 3 : 1, planes);
        return StageText(stage_, tuning(variant))
            .add_stores(stage_.stores)
            .add_totals(stage_)
            .source("footprint/kernel.cuh", config, &stage_.input);
    }

    [[nodiscard]] int max_shared_bytes() const override {
        return tuning(Variant::aligned).threads * tuning(Variant::aligned).staged_bytes;
    }

    const ir::FootprintStage& stage_;
    int total_bytes_ = total_bytes(stage_);
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::FootprintStage& stage) {
    return std::make_unique<FootprintKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
