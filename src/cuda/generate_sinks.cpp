#include "cuda/generate_sinks.hpp"

#include <fmt/format.h>

#include "cuda/statements.hpp"
#include "cuda/tuning.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Pattern;
using ir::SinkKind;
using ir::Stage;

std::string mask_of(const ir::Sink& sink) {
    const std::string mask = sink.mask == ir::no_value ? "Everything()" : format("values.v{}", sink.mask);
    // An extreme may see a pixel twice.
    return ir::has_place(sink) ? mask : format("without_first({}, skipped)", mask);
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

}  // namespace

std::string column_members(const Stage& stage) {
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

std::string totals_members(const Stage& stage) {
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

std::string histogram_members(const Stage& stage) {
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

std::string integral_members(const Stage& stage) {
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

}  // namespace pixfuse::cuda
