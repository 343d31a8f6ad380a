#include "cuda/stencil/launch.hpp"

#include <fmt/format.h>

#include "base/divide.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/stencil/pairing.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using std::int64_t;

/// Of a thread's line buffers.
int registers_for(const ir::Stencil& stencil, const std::vector<bool>& in_pairs, int group) {
    int count = 0;
    for (std::size_t i = 0; i < stencil.buffers.size(); ++i) {
        const ir::LineBuffer& buffer = stencil.buffers[i];
        const int columns = holds_inner_bytes(stencil, buffer)
                                ? group / 4
                                : (in_pairs[i] ? group / 2 : group) + 2 * buffer.reach_x * stencil.channels;
        count += (buffer.rows - 1) * columns * std::max(size_of(buffer.dtype) / 4, 1);
    }
    return count;
}

/// The threads that one band takes.
double threads_of_band(const ir::Stencil& stencil, const Tuning& tuning, const gpu::Geometry& geometry) {
    return tuning.group == 1 ? gpu::narrow_stencil_threads
                             : gpu::stencil_groups(geometry.width, tuning.group, tuning.halo_lanes, stencil.wraps()) *
                                   32.0 / (32 - 2 * tuning.halo_lanes);
}

}  // namespace

Tuning tune_stencil(const ir::Stage& stage, std::span<const ir::Store> stores, const Cost& cost, Variant variant) {
    const ir::Stencil& stencil = stage.stencil;
    Tuning tuning{.threads = gpu::narrow_stencil_threads, .mode = mode_of(variant)};
    if (variant == Variant::narrow_image) {
        return tuning;
    }
    tuning.in_pairs = buffers_in_pairs(stage);
    int arithmetic = cost.arithmetic;
    for (const ir::Phase& phase : stencil.phases) {
        arithmetic += arithmetic_of(phase.program);
    }
    // A group holds a true pixel, and no more than a quarter of a warp is halo.
    const int least = power_of_two_from(std::max<int64_t>({2, stencil.channels, divide_up(stencil.halo(), 4)}));
    int& group = tuning.group =
        std::min({fit(192, cost.held_bytes, 16), std::max({cost.vector_pixels, cost.word_pixels, 8}),
                  fit(4096, arithmetic, 16), fit(cost.narrow_totals ? 8192 : 2048, cost.total_bytes, 16)});
    while (group > least && registers_for(stencil, tuning.in_pairs, group) > 72) {
        group /= 2;
    }
    group = std::max(group, least);
    tuning.halo_lanes = static_cast<int>(divide_up(stencil.halo(), group));
    // The loop is unrolled as far, and then moves every buffer along. That repays more code only if they are large.
    const int worth = registers_for(stencil, tuning.in_pairs, group) >= 48 && arithmetic * group < 1200 ? 4 : 2;
    tuning.rows_ahead = fit(96, cost.loaded_bytes * group, worth);
    tuning.staged_bytes = bytes_to_stage(stage, stores, tuning, 28 * 1024 - table_bytes(stage));
    return tuning;
}

std::string stencil_members(const ir::Stage& stage, const Tuning& tuning) {
    const ir::Stencil& stencil = stage.stencil;
    const std::string buffers = each(stencil.buffers, [&](int i) {
        const ir::LineBuffer& buffer = stencil.buffers[i];
        if (holds_inner_bytes(stencil, buffer) && tuning.group >= 4) {
            return format("        InnerBytes<u8, group, {}> buffer{};\n", buffer.rows, i);
        }
        return format("        LineBuffer<{}, group, {}, {}, {}, {}, ir::Border({}), {}> buffer{};\n",
                      name_of(buffer.dtype), buffer.rows, buffer.reach_y, buffer.reach_x * stencil.channels,
                      stencil.channels, static_cast<int>(buffer.border), !tuning.in_pairs.empty() && tuning.in_pairs[i],
                      i);
    });
    const std::string phases = each(stencil.phases, [&](int index) {
        const ir::Phase& phase = stencil.phases[index];
        std::vector<int> own;
        std::vector<ir::Value> results;
        for (int i = 0; i < std::ssize(stencil.buffers); ++i) {
            if (stencil.buffers[i].phase == index) {
                own.push_back(i);
                results.push_back(stencil.buffers[i].value);
            }
        }
        const GroupCode code = group_code(stage, phase.program, phase.lead, tuning.in_pairs, results);
        const std::string sets = each(own, [&](int i) {
            return format("        buffers.buffer{}.set({}, {}, place, y + {});\n", own[i], code.results[i],
                          number_expression(stage, stencil.buffers[own[i]].fill), phase.lead);
        });
        const auto call = [&](std::string_view member) {
            return each(own, [&](int i) { return format("        buffers.buffer{}.{}();\n", own[i], member); });
        };
        return format(R"({}    if ({}) {{
        [[maybe_unused]] const auto& loads = inputs[{}].settled(buffers);
{}{}    }} else {{
{}    }}
)",
                      call("advance"), phase.lead == stencil.lead() ? "true" : format("step >= {}", -2 * phase.lead),
                      index, code.statements, sets, call("skip"));
    });
    return format(R"(    static constexpr int phase_count = {}, rows_ahead = {}, halo_lanes = {};
    static constexpr bool wraps = {};
    static constexpr int lead(int phase) {{ return {}0; }}

    struct Buffers {{
{}    }};

    template <class Inputs>
    static __forceinline__ void run_phases(const Context& context, Inputs* inputs, Buffers& buffers, StencilPlace place, int step, int y) {{
    [[maybe_unused]] constexpr int N = group;
    [[maybe_unused]] const Parameters& p = context.p;
{}    }}

)",
                  stencil.phases.size(), tuning.rows_ahead, tuning.halo_lanes, stencil.wraps(),
                  each(stencil.phases, [&](int i) { return format("phase == {} ? {} : ", i, stencil.phases[i].lead); }),
                  buffers, phases);
}

bool is_too_narrow(const ir::Stencil& stencil, const Tuning& wide, int64_t width) {
    const bool is_plain = width % wide.group == 0 && !stencil.wraps();
    return width <
           std::max(is_plain ? 0 : (2 * wide.halo_lanes + 1) * wide.group, stencil.halo() + 3 * stencil.channels);
}

int64_t stencil_threads(const ir::Stencil& stencil, const Tuning& tuning, const gpu::Geometry& geometry,
                        int64_t resident) {
    // Each band first runs its phases on the rows above it, so there are no more than the GPU holds at once.
    const double band = threads_of_band(stencil, tuning, geometry);
    const auto threads_for = [&](int rows) {
        return static_cast<int64_t>(band * static_cast<double>(divide_up(geometry.height, rows))) + 1;
    };
    const int fewest_rows = std::max(4, 2 * stencil.lead());
    return std::clamp(resident, threads_for(16 * fewest_rows), threads_for(fewest_rows));
}

void cut_into_bands(const ir::Stencil& stencil, const Tuning& tuning, int64_t threads, gpu::Geometry& geometry) {
    const auto bands = static_cast<int64_t>(static_cast<double>(threads) / threads_of_band(stencil, tuning, geometry));
    geometry.groups = gpu::stencil_groups(geometry.width, tuning.group, tuning.halo_lanes, stencil.wraps());
    geometry.band_rows = divide_up(std::max(geometry.height, 1U), std::max<int64_t>(bands, 1));
    geometry.bands = geometry.width == 0 ? 0 : divide_up(geometry.height, geometry.band_rows);
}

}  // namespace pixfuse::cuda
