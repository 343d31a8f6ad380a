// A plan in words, for `explain`.

#include <fmt/format.h>

#include "plan/bind.hpp"

namespace pixfuse::plan {
namespace {

/// The bytes of the pixels that a stage reads and writes.
std::int64_t bytes_moved(const ir::Stage& stage, const Locations& locations, const ir::Arguments& arguments,
                         bool fills_outputs = false) {
    std::int64_t per_pixel = 0;
    for (const ir::Access& load : stage.loads) {
        per_pixel += load.pattern == ir::Pattern::uniform ? 0 : size_of(load.dtype) * load.channels;
    }
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        const bool every_pixel = locations.outputs[i].per_pixel || fills_outputs;
        per_pixel += every_pixel ? size_of(stage.outputs[i].dtype) * stage.outputs[i].channels : 0;
    }
    return per_pixel * arguments.batch * arguments.height * arguments.width;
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
