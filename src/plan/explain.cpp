#include "plan/explain.hpp"

#include <fmt/format.h>

#include "plan/bind.hpp"

namespace pixfuse::plan {
namespace {

/// The bytes of the pixels that a stage reads and writes.
std::int64_t bytes_moved(const Step& step, const ir::Arguments& arguments) {
    const ir::Stage& stage = step.stage;
    std::int64_t per_pixel = 0;
    for (const ir::Access& load : stage.loads) {
        per_pixel += load.pattern == ir::Pattern::uniform ? 0 : size_of(load.dtype) * load.channels;
    }
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
        const bool every_pixel = step.outputs[i].per_pixel || stage.sweep == ir::Sweep::integral;
        per_pixel += every_pixel ? size_of(stage.outputs[i].dtype) * stage.outputs[i].channels : 0;
    }
    return per_pixel * arguments.batch * arguments.height * arguments.width +
           (step.source ? bytes_moved(*step.source, *arguments.source) : 0);
}

}  // namespace

std::vector<std::string> explain(const Call& call, const Plan& plan, std::byte* temporaries) {
    Binding binding(call, plan);
    std::vector<std::string> texts;
    for (const Step& step : plan.steps) {
        const ir::Arguments arguments = binding.arguments(step, temporaries);
        texts.push_back(fmt::format("stage {}: {} x {} x {} pixels, {} bytes moved\n{}", texts.size() + 1,
                                    arguments.batch, arguments.height, arguments.width, bytes_moved(step, arguments),
                                    describe(step.stage)));
    }
    return texts;
}

}  // namespace pixfuse::plan
