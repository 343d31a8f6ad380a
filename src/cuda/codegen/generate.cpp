#include "cuda/codegen/generate.hpp"

#include <fmt/format.h>

#include "cuda/codegen/statements.hpp"
#include "cuda/stencil/launch.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Pattern;
using ir::Stage;

std::string access_type(const ir::Access& access) {
    const std::string stored =
        format("Access<{}, {}, {}, {}, {}>", name_of(access.dtype), access.channels, access.step, access.channel_step,
               access.pattern == Pattern::column || access.stored_transposed);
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

std::string prologue(const Stage& stage, const Tuning& tuning, const std::vector<ir::Value>& results) {
    const GroupCode code = group_code(stage, stage.prologue, 0, tuning.in_pairs, results);
    const auto loads = [&](bool uniform, std::string_view pattern) {
        return each(stage.loads, [&](int i) {
            const bool wanted = (stage.loads[i].pattern == Pattern::uniform) == uniform;
            return wanted ? format(fmt::runtime(pattern), i, access_type(stage.loads[i])) : "";
        });
    };
    const auto values = [&](std::string_view pattern) {
        return each(results,
                    [&](int i) { return format(fmt::runtime(pattern), results[i], type_of(stage, results[i])); });
    };
    return format(R"(    struct Context {{
        const Parameters& p;
{}        __forceinline__ Context(const Parameters& p, u32 item) : p(p){} {{}}
    }};

    template <class Policy>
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
{}        return {{{}}};
    }}

)",
                  loads(true, "        Uniform<{1}> in{0};\n"), loads(true, ", in{0}(p.planes[{0}], item)"),
                  loads(false, "        typename Policy::template LoadOf<{0}, {1}> in{0};\n"),
                  loads(false, " f(in{0}, {0});"), values("        Lanes<{1}, N> v{0};\n"), code.statements,
                  fmt::join(code.results, ", "));
}

std::string in_namespace(std::string_view name, std::string_view text) {
    return format("\nnamespace {0} {{\n\n{1}\n}}  // namespace {0}\n", name, text);
}

}  // namespace

StageText& StageText::add_stores(std::span<const ir::Store> stores) {
    const std::string head = tuning.has_head
                                 ? format("pixels_to_alignment<{}, group>(p.planes[load_count + {}], item, y)",
                                          access_type(stage.outputs[stores[0].output]), stores[0].output)
                                 : "0";
    const std::string calls = each(stage.outputs, [&](int output) -> std::string {
        const std::string channels = each(
            stores, [&](int i) { return stores[i].output == output ? format("values.v{}, ", stores[i].value) : ""; });
        ir::Access access = stage.outputs[output];
        const ir::Sampling halved = std::exchange(access.sampling, {});
        const std::string how = halved.plain() ? format("store<{}", access_type(access))
                                               : format("store_halved<{}, {}, {}", access_type(access),
                                                        halved.x != ir::Pairing::none, halved.y != ir::Pairing::none);
        return channels.empty()
                   ? ""
                   : format("        {}, M, N, {}, staged_bytes>(p.planes[load_count + {}], at, {{{}}});\n", how,
                            name_of(access.dtype), output, channels);
    });
    members += format(R"(    static __forceinline__ u32 head(const Parameters& p, u32 item, u32 y) {{ return {}; }}

    template <Mode M, int N>
    static __forceinline__ void stores(const Parameters& p, const Values<N>& values, Position at) {{
{}    }}

)",
                      head, calls);
    return *this;
}

std::string StageText::definition() const {
    constexpr std::array modes{"samples", "aligned", "shifted", "spaced"};
    // An input has no output, and one blank plane keeps its array from being empty.
    const std::string parameters =
        format("ParametersOf<load_count + {}, {}>", std::max<std::size_t>(stage.outputs.size(), 1), stage.scalar_count);
    const std::string shared = each(stage.tables, [&](int i) {
        return format("__shared__ {} table{}[256];\n\n", name_of(stage.tables[i].back().dtype), i);
    });
    return format(R"({}struct Stage {{
    static constexpr Mode mode = Mode::{};
    static constexpr int group = {}, unroll = {}, threads = {}, staged_bytes = {};
    static constexpr int square = {}, tile_width = {}, tile_height = {};
    static constexpr bool overlaps = {}, column_major = {}, transposed = {};
    static constexpr int load_count = {}, accumulator_count = {};
    using Parameters = {};

{}{}{}}};
)",
                  shared, modes.at(static_cast<std::size_t>(tuning.mode)), tuning.group, tuning.unroll, tuning.threads,
                  tuning.staged_bytes, tuning.square, tuning.tile_width, tuning.tile_height, tuning.overlaps,
                  tuning.column_major, items.transposed, stage.loads.size(), accumulators,
                  items.are_regions ? format("WithRegions<{}>", parameters) : parameters, tables(stage),
                  prologue(stage, tuning, results),
                  (stage.stencil.is_used ? stencil_members(stage, tuning) : "") + members);
}

std::string_view StageText::traversal() const {
    return stage.stencil.is_used    ? "StencilTraversal"
           : items.are_regions      ? "RegionTraversal"
           : tuning.tile_width != 0 ? "TileTraversal"
                                    : "RowTraversal";
}

std::string StageText::source(std::string_view kernel, std::string_view rest, const ir::InputStage* input) const {
    const std::string before = input == nullptr ? "" : in_namespace("input", StageText(*input, tuning).definition());
    const char* traversal = stage.stencil.is_used    ? "stencil/"
                            : items.are_regions      ? "device/region_"
                            : tuning.tile_width != 0 ? "device/tile_"
                                                     : "device/";
    return format("#include \"cuda/{}\"\n#include \"cuda/{}traversal.cuh\"\n{}", kernel, traversal,
                  in_namespace("pixfuse::gpu", format("{}{}\n{}", before, definition(), rest)));
}

std::string entry_point(std::string_view kernel, std::string_view name) {
    return format(
        "\nextern \"C\" __global__ void PIXFUSE_BOUNDS(Stage::threads)\n"
        "{}(const __grid_constant__ Stage::Parameters p) {{ {}(p); }}\n",
        name, kernel);
}

}  // namespace pixfuse::cuda
