// Cuts a wide window of many channels into stages of a few each. A GPU's thread keeps the results of all channels in
// registers, and with too many it cannot share a window's sums between neighbouring pixels.

#include <algorithm>

#include "base/divide.hpp"
#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

constexpr int most_channels = 4;

bool is_crowded(const ir::WindowStage& stage, int most_bytes) {
    const int result_bytes = stage.planes() * (stage.has_deviation() ? 2 : 1) * size_of(stage.result_dtype());
    // Parts of interleaved pixels are slow to store, so those are split later.
    return stage.accumulators.empty() && stage.compiled_size.width == 0 &&
           result_bytes > (stage.outputs.front().channel_step == 0 ? 1 : 2) * most_bytes;
}

}  // namespace

std::vector<std::vector<Result>> split_channels(const PlannedStage& whole, std::span<const Result> results,
                                                const ir::Capabilities& backend) {
    const auto* stage = std::get_if<ir::WindowStage>(&whole.stage);
    if (stage == nullptr || backend.window_result_bytes == 0) {
        return {};
    }
    const int channels = std::ranges::max(stage->outputs, {}, &ir::Access::channels).channels;
    // A temporary may be a second window. A part could meet that one first, and then need scratch that the whole does
    // not.
    const bool has_temporaries = std::ranges::count(whole.own.loads, Location::From::temporary, &Location::from) != 0;
    if (channels <= most_channels || has_temporaries || !is_crowded(*stage, backend.window_result_bytes)) {
        return {};
    }
    std::vector<std::vector<Result>> parts(divide_up(channels, most_channels));
    for (const Result& result : results) {
        for (int first = 0; first < result.access.channels; first += most_channels) {
            Result& part = parts[first / most_channels].emplace_back(result);
            part.destination.first_channel = first;
            part.access.channels = std::min(result.access.channels - first, most_channels);
        }
    }
    return parts;
}

}  // namespace pixfuse::plan
