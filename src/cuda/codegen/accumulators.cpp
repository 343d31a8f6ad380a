// The members of a generated stage that hold its accumulators.

#include <fmt/format.h>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::AccumulatorKind;
using ir::Stage;

std::string accumulator_type(const Stage& stage, const ir::Accumulator& accumulator) {
    const std::string_view type = type_of(stage, accumulator.values.front());
    switch (accumulator.kind) {
        case AccumulatorKind::sum:
            return format("SumAccumulator<{}>", type);
        case AccumulatorKind::sqr_sum:
            return format("SquaresAccumulator<{}>", type);
        case AccumulatorKind::min:
        case AccumulatorKind::max:
            return format("ExtremeAccumulator<{}, {}>", type, accumulator.kind == AccumulatorKind::max);
        case AccumulatorKind::first_min:
        case AccumulatorKind::first_max:
            return format("FirstExtremeAccumulator<{}, {}>", type, accumulator.kind == AccumulatorKind::first_max);
        case AccumulatorKind::moments:
            break;
    }
    return format("MomentsAccumulator<{}>", type);
}

}  // namespace

std::string mask_of(ir::Value mask, bool once) {
    const std::string all = mask == ir::no_value ? "Everything()" : format("values.v{}", mask);
    return once ? format("without_first({}, skipped)", all) : all;
}

StageText& StageText::add_totals(const ir::ReducingStage& reducing) {
    accumulators = reducing.accumulators.size();
    const auto lines = [&](std::string_view pattern) {
        return each(reducing.accumulators, [&](int i) {
            return format(fmt::runtime(pattern), i, accumulator_type(stage, reducing.accumulators[i]));
        });
    };
    const std::string additions = each(reducing.accumulators, [&](int i) {
        const ir::Accumulator& accumulator = reducing.accumulators[i];
        return each(accumulator.values, [&](int k) {
            const std::string value = format("values.v{}", accumulator.values[k]);
            return format("            accumulator{}.{};\n", i,
                          accumulator.kind < AccumulatorKind::min ? format("add(without_first({}, skipped))", value)
                          : accumulator.kind < AccumulatorKind::first_min
                              ? format("add({})", value)
                              : format("add<InOrder>({}, {}, places)", value,
                                       mask_of(accumulator.mask, !ir::has_place(accumulator))));
        });
    });
    const std::string stored = each(reducing.results, [&](int i) {
        const auto& [output, channel, value] = reducing.results[i];
        return format("        sample_at<{}>(p.planes[load_count + {}], at, {}) = v{};\n",
                      name_of(stage.outputs[output].dtype), output, channel, value);
    });
    members += format(R"(    struct Totals {{
{}        template <class F>
        __forceinline__ void zip(const Totals& other, F f) {{{} }}
    }};

    struct Accumulators {{
{}        template <bool InOrder, int N>
        __forceinline__ void add(const Values<N>& values, Places places, u32 skipped = 0) {{
{}        }}
        __forceinline__ Totals totals() const {{ return {{{}}}; }}
    }};

    static __forceinline__ void finalize(const Parameters& p, const Totals& totals, Position at) {{
{}{}    }}
)",
                      lines("        {1}::Total accumulator{0};\n"), lines(" f(accumulator{0}, other.accumulator{0});"),
                      lines("        {1} accumulator{0};\n"), additions, lines("accumulator{0}.total(), "),
                      statements(stage, reducing.finalize, "        "), stored);
    return *this;
}

}  // namespace pixfuse::cuda
