#include "plan/split.hpp"

#include <algorithm>

#include "core/divide.hpp"
#include "ir/window.hpp"

namespace pixfuse::plan {
namespace {

constexpr int most_channels = 4;

bool is_crowded(const ir::Stage& stage, int most_bytes) {
    if (!stage.source || stage.core.kind != ir::CoreKind::window || !stage.sinks.empty()) {
        return false;
    }
    const ir::WindowKind kind(stage);
    const int result_bytes = kind.planes * (kind.has_deviation ? 2 : 1) * size_of(kind.result);
    // Parts of interleaved pixels are slow to store, so those are split later.
    return kind.form.width == 0 && result_bytes > (stage.outputs.front().channel_step == 0 ? 1 : 2) * most_bytes;
}

}  // namespace

std::vector<std::vector<Target>> split_channels(const Step& whole, std::span<const Target> targets,
                                                const ir::Capabilities& backend) {
    const int channels = std::ranges::max(whole.stage.outputs, {}, &ir::Access::channels).channels;
    // A temporary may be a second core. A part could meet that one first, and then need scratch that the whole does
    // not.
    const bool has_temporaries = std::ranges::count(whole.loads, Operand::From::temporary, &Operand::from) != 0;
    if (backend.window_result_bytes == 0 || channels <= most_channels || has_temporaries ||
        !is_crowded(whole.stage, backend.window_result_bytes)) {
        return {};
    }
    std::vector<std::vector<Target>> parts(divide_up(channels, most_channels));
    for (const Target& target : targets) {
        for (int first = 0; first < target.access.channels; first += most_channels) {
            Target& part = parts[first / most_channels].emplace_back(target);
            part.destination.first_channel = first;
            part.access.channels = std::min(target.access.channels - first, most_channels);
        }
    }
    return parts;
}

}  // namespace pixfuse::plan
