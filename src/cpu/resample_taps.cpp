#include "cpu/resample_taps.hpp"

#include <algorithm>
#include <utility>

namespace pixfuse::cpu {
namespace {

template <ir::Rule R, bool Wide>
Run append_taps(const ir::Axis& axis, std::int64_t index, std::vector<double>& weights) {
    const ir::Taps<R, Wide> taps(axis, index);
    const Run run{taps.first, std::ssize(weights), taps.count};
    for (int k = 0; k < taps.count; ++k) {
        weights.push_back(taps.weight(k));
    }
    return run;
}

template <bool Wide, int... Rules>
constexpr auto for_each_rule(std::integer_sequence<int, Rules...> /*rules*/) {
    return std::array{&append_taps<static_cast<ir::Rule>(Rules), Wide>...};
}

}  // namespace

void AxisTaps::compute(ir::Rule rule, const PassLoops& loops, const ir::Axis& axis, const ir::AreaRounding& rounding,
                       std::int64_t begin, std::int64_t end) {
    const std::array<std::int64_t, 5> key{axis.input, axis.output, static_cast<int>(axis.area), begin, end};
    if (std::exchange(key_, key) == key) {
        return;
    }
    constexpr auto rules = std::make_integer_sequence<int, ir::rule_count>();
    const auto append = (loops.in_size == sizeof(double) ? for_each_rule<true>(rules) : for_each_rule<false>(rules))
                            .at(static_cast<std::size_t>(rule));
    runs.clear();
    lines.clear();
    exact_.clear();
    int reached = -1;
    for (std::int64_t index = begin; index < end; ++index) {
        Run run = append(axis, index, exact_);
        const auto first = static_cast<int>(run.first);
        const int last = first + run.count - 1;
        if (axis.vertical) {
            for (int line = std::max(first, reached); line <= last; reached = ++line) {
                lines.push_back(std::clamp(line, 0, axis.input - 1));
            }
            run.first = std::ssize(lines) - (reached - first);
        } else {
            lines.resize(2, first);
            lines.back() = std::max(lines.back(), last);
            run.first -= lines.front();
        }
        runs.push_back(run);
    }
    weights_.resize(exact_.size());
    loops.weigh(exact_, rounding, reinterpret_cast<std::byte*>(weights_.data()));
}

}  // namespace pixfuse::cpu
