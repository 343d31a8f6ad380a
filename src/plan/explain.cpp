// A plan in words, for `explain`.

#include <fmt/format.h>

#include "plan/bind.hpp"

namespace pixfuse::plan {
namespace {

/// The bytes of the pixels that a stage reads and writes.
std::int64_t bytes_moved(const ir::Stage& stage, const Locations& locations, const ir::Arguments& arguments,
                         bool fills_outputs = false) {
    const auto bytes_of = [&](const ir::Access& access, ir::Sampling halved) {
        return arguments.batch * (ir::Sampling::stored(halved.y, arguments.height - 1) + 1) *
               (ir::Sampling::stored(halved.x, arguments.width - 1) + 1) * size_of(access.dtype) * access.channels;
    };
    std::int64_t bytes = 0;
    for (const ir::Access& load : stage.loads) {
        const bool in_memory = load.pattern != ir::Pattern::uniform && load.sampling.packing != ir::Packing::coordinate;
        bytes += in_memory ? bytes_of(load, {}) : 0;
    }
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        const bool every_pixel = locations.outputs[i].per_pixel || fills_outputs;
        bytes += every_pixel ? bytes_of(stage.outputs[i], stage.outputs[i].sampling) : 0;
    }
    return bytes;
}

}  // namespace

std::vector<std::string> explain(const Call& call, const Plan& plan, std::byte* temporaries) {
    Binding binding(call, plan);
    std::vector<std::string> texts;
    for (const PlannedStage& planned : plan.stages) {
        const auto text = [&]<class Kind, class Arguments>(const Kind& stage, const Arguments& arguments) {
            std::int64_t bytes = bytes_moved(stage, planned.own, arguments, std::same_as<Kind, ir::ScanStage>);
            if constexpr (ir::HasInput<Kind> && ir::HasInput<Arguments>) {
                bytes += bytes_moved(stage.input, planned.input, arguments.input);
            }
            return fmt::format("stage {}: {} x {} x {} pixels, {} bytes moved\n", texts.size() + 1, arguments.batch,
                               arguments.height, arguments.width, bytes);
        };
        texts.push_back(std::visit(text, planned.stage, binding.arguments(planned, temporaries)) +
                        describe(planned.stage));
    }
    return texts;
}

}  // namespace pixfuse::plan
