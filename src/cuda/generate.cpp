#include "cuda/generate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cuda/statements.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Pattern;
using ir::SinkKind;
using ir::Stage;
using ir::Sweep;

/// `line(i)` for each index of `items`, joined.
template <class Items, class Line>
std::string each(const Items& items, Line line) {
    std::string text;
    for (int i = 0; i < std::ssize(items); ++i) {
        text += line(i);
    }
    return text;
}

std::string access_type(const ir::Access& access) {
    const std::string stored = format("Access<{}, {}, {}, {}, {}>", name_of(access.dtype), access.channels, access.step,
                                      access.channel_step, access.pattern == Pattern::column);
    const auto [x, y, packing, backwards] = access.sampling;
    return access.sampling.plain() ? stored
                                   : format("Paired<{}, {}, {}, {}, {}>", stored, static_cast<int>(x),
                                            static_cast<int>(y), static_cast<int>(packing), backwards);
}

std::string_view type_of(const Stage& stage, ir::Value value) { return name_of(stage.prologue[value].dtype); }

std::string mask_of(const ir::Sink& sink) {
    const std::string mask = sink.mask == ir::no_value ? "Everything()" : format("values.v{}", sink.mask);
    // An extreme may see a pixel twice.
    return ir::has_place(sink) ? mask : format("without_first({}, skipped)", mask);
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

/// Lane `i` of several rows' values.
std::string column(const Stage& stage) {
    const std::vector<ir::Value> results = prologue_results(stage);
    return format(
        R"(    template <int N, int R>
    static __forceinline__ Values<R> column(const Values<N> (&rows)[R], int i) {{
        return {{
{}        }};
    }}

)",
        each(results, [&](int i) {
            return format(
                "            Lanes<{}, R>::from([&](int row) PIXFUSE_INLINE {{ return rows[row].v{}.piece(i); }}),\n",
                type_of(stage, results[i]), results[i]);
        }));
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

std::string sink_type(const Stage& stage, const ir::Sink& sink) {
    const std::string_view type = type_of(stage, sink.values.front());
    switch (sink.kind) {
        case SinkKind::sum:
            return format("SumSink<{}>", type);
        case SinkKind::sqr_sum:
            return format("SquaresSink<{}>", type);
        case SinkKind::min:
        case SinkKind::max:
            return format("ExtremeSink<{}, {}>", type, sink.kind == SinkKind::max);
        case SinkKind::first_min:
        case SinkKind::first_max:
            return format("FirstExtremeSink<{}, {}>", type, sink.kind == SinkKind::first_max);
        default:
            return format("MomentsSink<{}>", type);
    }
}

std::string totals(const Stage& stage) {
    const auto sinks = [&](std::string_view pattern) {
        return each(stage.sinks,
                    [&](int i) { return format(fmt::runtime(pattern), i, sink_type(stage, stage.sinks[i])); });
    };
    const std::string additions = each(stage.sinks, [&](int i) {
        const ir::Sink& sink = stage.sinks[i];
        return each(sink.values, [&](int k) {
            const std::string value = format("values.v{}", sink.values[k]);
            return format("            sink{}.{};\n", i,
                          sink.kind < SinkKind::min ? format("add(without_first({}, skipped))", value)
                          : sink.kind < SinkKind::first_min
                              ? format("add({})", value)
                              : format("add<InOrder>({}, {}, places)", value, mask_of(sink)));
        });
    });
    const std::string results = each(stage.results, [&](int i) {
        const auto& [output, channel, value] = stage.results[i];
        return format("        sample_at<{}>(p.planes[load_count + {}], at, {}) = v{};\n",
                      name_of(stage.outputs[output].dtype), output, channel, value);
    });
    return format(R"(    struct Totals {{
{}        template <class F>
        __forceinline__ void zip(const Totals& other, F f) {{{} }}
    }};

    struct Sinks {{
{}        template <bool InOrder, int N>
        __forceinline__ void add(const Values<N>& values, Places places, u32 skipped = 0) {{
{}        }}
        __forceinline__ Totals totals() const {{ return {{{}}}; }}
    }};

    static __forceinline__ void finisher(const Parameters& p, const Totals& totals, Position at) {{
{}{}    }}
)",
                  sinks("        {1}::Total sink{0};\n"), sinks(" f(sink{0}, other.sink{0});"),
                  sinks("        {1} sink{0};\n"), additions, sinks("sink{0}.total(), "),
                  statements(stage, stage.finisher, "        "), results);
}

std::string counting(const Stage& stage) {
    return format(R"(    static constexpr bool has_byte_values = {}, bins_afterwards = {};

    template <int N>
    static __forceinline__ void count(const Counters& counters, const Values<N>& values, u32 skipped) {{
{}    }}

    static __forceinline__ u32 bin_of(u32 counter, u32 channel) {{
{}        return counter;
    }}
)",
                  narrowest_sink_bytes(stage) == 1, stage.sinks.front().table >= 0,
                  each(stage.sinks,
                       [&](int i) {
                           const ir::Sink& sink = stage.sinks[i];
                           return format("        counters.add(values.v{}, {}, {});\n", sink.values[0], mask_of(sink),
                                         sink.channel);
                       }),
                  each(stage.sinks, [&](int i) -> std::string {
                      const ir::Sink& sink = stage.sinks[i];
                      return sink.table < 0 ? ""
                                            : format("        if (channel == {}) return table{}[counter];\n",
                                                     sink.channel, sink.table);
                  }));
}

std::string integrals(const Stage& stage) {
    std::string members;
    std::string picked;
    std::string columns;
    std::string calls;
    std::string visits;
    int bytes_before = 0;
    for (const ir::Sink& sink : stage.sinks) {
        const ir::Access& output = stage.outputs[sink.output];
        const std::string_view type = type_of(stage, sink.values[0]);
        picked += format("values.v{}, ", sink.values[0]);
        visits += format(" f(t{}[{}]);", sink.output, sink.channel);
        if (sink.channel == 0) {
            const std::string table = format("Table<{}, {}, {}, {}, {}>", type, name_of(output.dtype),
                                             output.pattern == Pattern::row ? output.step : 0,
                                             output.packed() ? output.channels : 1, sink.output);
            members += format("        Lanes<{}, N> t{}[channels];\n", type, sink.output);
            columns += format("        {}::Sum t{}[channels][N];\n", table, sink.output);
            calls += format(
                "            f({0}(), t{1}, [](const auto& picked, int c) {{ return picked.t{1}[c]; }}, "
                "load_count + {1}, {2});\n",
                table, sink.output, bytes_before);
            bytes_before += sum_bytes(output.dtype);
        }
    }
    return format(R"(    static constexpr int channels = {};

    template <int N>
    struct Picked {{
{}        template <class F>
        __forceinline__ void each(F f) {{{} }}
    }};

    template <int N>
    static __forceinline__ Picked<N> pick(const Values<N>& values) {{ return {{{}}}; }}

    template <int N>
    struct Columns {{
{}        template <class F>
        __forceinline__ void each(F f) {{
{}        }}
    }};
)",
                  stage.outputs.front().channels, members, visits, picked, columns, calls);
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
        return {"integral", integrals(stage),
                entry_point("sum", "sum_bands<Stage>") + entry_point("scan", "scan_bands<Stage>") +
                    entry_point("run", "write_bands<Stage>")};
    }
    if (stage.sweep == Sweep::histogram) {
        return {"histogram", head(stage, variant) + counting(stage),
                entry_point("run", format("sweep_histogram<Stage, {}>", walk))};
    }
    if (stage.sweep == Sweep::rows && variant == Variant::narrow) {
        return {"image", head(stage, variant) + totals(stage), entry_point("run", "sweep_short_rows<Stage>")};
    }
    if (stage.sweep == Sweep::columns) {
        return {"columns", column(stage) + totals(stage), entry_point("run", "sweep_columns<Stage>")};
    }
    return {"image", head(stage, variant) + stores(stage) + totals(stage),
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
           in_namespace("pixfuse::gpu", format("{}\n{}\n{}", in_namespace("source", stage_struct(source, tuning, "")),
                                               stage_struct(stage, tuning, stores(stage) + totals(stage)), rest));
}

}  // namespace pixfuse::cuda
