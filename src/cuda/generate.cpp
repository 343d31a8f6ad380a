#include "cuda/generate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cuda/generate_sinks.hpp"
#include "cuda/statements.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Pattern;
using ir::Stage;
using ir::Sweep;

std::string access_type(const ir::Access& access) {
    const std::string stored = format("Access<{}, {}, {}, {}, {}>", name_of(access.dtype), access.channels, access.step,
                                      access.channel_step, access.pattern == Pattern::column || access.stored_down);
    const auto [x, y, packing, backwards] = access.sampling;
    return access.sampling.plain() ? stored
                                   : format("Paired<{}, {}, {}, {}, {}>", stored, static_cast<int>(x),
                                            static_cast<int>(y), static_cast<int>(packing), backwards);
}

std::string tables(const Stage& stage) {
    const std::string loops = each(stage.tables, [&](int i) {
        return format(
            "        for (u32 entry = threadIdx.x; entry < 256; entry += blockDim.x) {{\n{}"
            "            table{}[entry] = v{};\n        }}\n",
            statements(stage, stage.tables[i], "            "), i, stage.tables[i].size() - 1);
    });
    return format("    static __forceinline__ void fill_tables(const Parameters& p) {{\n{}{}    }}\n\n", loops,
                  loops.empty() ? "" : "        __syncthreads();\n");
}

std::string prologue(const Stage& stage) {
    const auto loads = [&](bool uniform, std::string_view pattern) {
        return each(stage.loads, [&](int i) {
            const bool wanted = (stage.loads[i].pattern == Pattern::uniform) == uniform;
            return wanted ? format(fmt::runtime(pattern), i, access_type(stage.loads[i])) : "";
        });
    };
    const std::vector<ir::Value> results = prologue_results(stage);
    const auto values = [&](std::string_view pattern) {
        return each(results,
                    [&](int i) { return format(fmt::runtime(pattern), results[i], type_of(stage, results[i])); });
    };
    return format(R"(    struct Context {{
        const Parameters& p;
{}        __forceinline__ Context(const Parameters& p, u32 item) : p(p){} {{}}
    }};

    template <class Source>
    struct Loads {{
{}        template <class F>
        __forceinline__ void each(F f) {{{} }}
    }};

    template <int N>
    struct Values {{
{}    }};

    template <int N, class Group>
    static __forceinline__ Values<N> prologue(const Context& context, const Group& loads) {{
        [[maybe_unused]] const Parameters& p = context.p;
{}    }}

)",
                  loads(true, "        Uniform<{1}> in{0};\n"), loads(true, ", in{0}(p.planes[{0}], item)"),
                  loads(false, "        typename Source::template Operand<{0}, {1}> in{0};\n"),
                  loads(false, " f(in{0}, {0});"), values("        Lanes<{1}, N> v{0};\n"), prologue_body(stage));
}

std::string head(const Stage& stage, Variant variant) {
    const int output = stage.stores.empty() ? -1 : stage.stores.front().output;
    return format("    static __forceinline__ u32 head(const Parameters& p, u32 item, u32 y) {{ return {}; }}\n\n",
                  !tune(stage, variant).has_head
                      ? "0"
                      : format("pixels_to_alignment<{}, group>(p.planes[load_count + {}], item, y)",
                               access_type(stage.outputs[output]), output));
}

std::string stores(const Stage& stage) {
    return format(
        R"(    template <Mode M, int N>
    static __forceinline__ void stores(const Parameters& p, const Values<N>& values, Position at) {{
{}    }}

)",
        each(stage.outputs, [&](int output) -> std::string {
            const std::string channels = each(stage.stores, [&](int i) {
                return stage.stores[i].output == output ? format("values.v{}, ", stage.stores[i].value) : "";
            });
            const ir::Access& access = stage.outputs[output];
            return channels.empty()
                       ? ""
                       : format("        store<{}, M, N, {}, staged_bytes>(p.planes[load_count + {}], at, {{{}}});\n",
                                access_type(access), name_of(access.dtype), output, channels);
        }));
}

std::string entry_point(std::string_view name, std::string_view kernel) {
    return format(
        "\nextern \"C\" __global__ void PIXFUSE_BOUNDS(Stage::threads)\n"
        "{}(const __grid_constant__ Stage::Parameters p) {{ {}(p); }}\n",
        name, kernel);
}

struct Parts {
    std::string_view file;
    std::string members;
    std::string entry_points;
};

Parts parts_of(const Stage& stage, Variant variant, std::string_view walk) {
    if (stage.sweep == Sweep::integral) {
        return {"integral", integral_members(stage),
                entry_point("sum", "sum_bands<Stage>") + entry_point("scan", "scan_bands<Stage>") +
                    entry_point("run", "write_bands<Stage>")};
    }
    if (stage.sweep == Sweep::histogram) {
        return {"histogram", head(stage, variant) + histogram_members(stage),
                entry_point("run", format("sweep_histogram<Stage, {}>", walk))};
    }
    if (stage.sweep == Sweep::rows && variant == Variant::narrow) {
        return {"image", head(stage, variant) + totals_members(stage), entry_point("run", "sweep_short_rows<Stage>")};
    }
    if (stage.sweep == Sweep::columns) {
        return {"columns", column_members(stage) + totals_members(stage), entry_point("run", "sweep_columns<Stage>")};
    }
    return {"image", head(stage, variant) + stores(stage) + totals_members(stage),
            entry_point("run", format("sweep_image<Stage, {}, {}>", walk, stage.sweep == Sweep::rows))};
}

std::string stage_struct(const Stage& stage, const Tuning& tuning, std::string_view members) {
    const std::string parameters =
        format("ParametersOf<load_count + {}, {}>", stage.outputs.size(), stage.scalar_count);
    const std::string shared = each(stage.tables, [&](int i) {
        return format("__shared__ {} table{}[256];\n\n", name_of(stage.tables[i].back().dtype), i);
    });
    return format(R"({}struct Stage {{
    static constexpr Mode mode = Mode::{};
    static constexpr int group = {}, unroll = {}, threads = {}, staged_bytes = {};
    static constexpr int square = {}, tile_across = {}, tile_down = {};
    static constexpr bool overlaps = {}, downwards = {}, turned = {};
    static constexpr int load_count = {}, sink_count = {};
    using Parameters = {};

{}{}{}}};
)",
                  shared, tuning.mode, tuning.group, tuning.unroll, tuning.threads, tuning.staged_bytes, tuning.square,
                  tuning.tile_across, tuning.tile_down, tuning.overlaps, tuning.downwards, stage.turned,
                  stage.loads.size(), stage.sinks.size(),
                  stage.has_regions ? format("WithRegions<{}>", parameters) : parameters, tables(stage),
                  prologue(stage), members);
}

std::string include(std::string_view file) { return format("#include \"cuda/kernels/{}.cuh\"\n", file); }

std::string in_namespace(std::string_view name, std::string_view text) {
    return format("\nnamespace {0} {{\n\n{1}\n}}  // namespace {0}\n", name, text);
}

}  // namespace

std::string generate(const Stage& stage, Variant variant) {
    const Tuning tuning = tune(stage, variant);
    const bool tiled = tuning.tile_across != 0;
    const Parts parts = parts_of(stage, variant, stage.has_regions ? "RegionWalk" : tiled ? "TileWalk" : "RowWalk");
    return include(parts.file) +
           include(stage.has_regions ? "region_walk"
                   : tiled           ? "tile_walk"
                                     : "walk") +
           in_namespace("pixfuse::gpu", stage_struct(stage, tuning, parts.members) + parts.entry_points);
}

std::string generate_with_core(const Stage& stage, Variant variant, Tuning tuning, std::string_view file,
                               std::string_view rest) {
    // The core's planes are not in memory. One blank output keeps an array of planes from being empty.
    Stage source = *stage.source;
    source.outputs.resize(1);
    tuning.mode = variant == Variant::aligned ? "aligned" : "shifted";
    return include(file) +
           in_namespace("pixfuse::gpu",
                        format("{}\n{}\n{}", in_namespace("source", stage_struct(source, tuning, "")),
                               stage_struct(stage, tuning, stores(stage) + totals_members(stage)), rest));
}

}  // namespace pixfuse::cuda
