#include "cpu/resize/taps.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/divide.hpp"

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

bool AxisTaps::compute(ir::Rule rule, const PassLoops& loops, const ir::Axis& axis, const ir::AreaRounding& rounding,
                       std::int64_t begin, std::int64_t end) {
    const std::array<std::int64_t, 5> key{axis.input, axis.output, static_cast<int>(axis.area), begin, end};
    if (std::exchange(key_, key) == key) {
        return false;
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
    return true;
}

void PermutedTaps::compute(const PermuteLoops& loops, const AxisTaps& horizontal, Worker& worker) {
    loop = nullptr;
    const std::int64_t lanes = loops.lanes;
    if (lanes == 0) {
        return;
    }
    const std::span<const Run> runs = horizontal.runs;
    const std::int64_t vectors = divide_up(std::ssize(runs), lanes);
    std::int64_t reach = 0;
    int taps = 0;
    for (std::int64_t i = 0; i < std::ssize(runs); i += lanes) {
        for (const Run& run : runs.subspan(i, std::min(lanes, std::ssize(runs) - i))) {
            reach = std::max(reach, run.first + run.count - runs[i].first);
            taps = std::max(taps, run.count);
        }
    }
    const auto loaded = std::bit_ceil(static_cast<unsigned>(divide_up(reach, lanes)));
    const auto choice = static_cast<std::size_t>(std::countr_zero(loaded));
    // The last loads end with the row.
    const std::int64_t last_start = horizontal.lines.back() + 1 - horizontal.lines.front() - loaded * lanes;
    if (choice >= loops.within.size() || last_start < 0) {
        return;
    }
    starts_.resize(vectors);
    const std::int64_t pitch = (2 + taps) * lanes;
    auto* all = reinterpret_cast<int*>(lanes_.take(worker, vectors * pitch * std::int64_t{sizeof(int)}));
    std::fill_n(all, vectors * pitch, 0);
    const Run* run = runs.data();
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
        starts_[vector] = static_cast<int>(std::min(run->first, last_start));
        int* lane = all + vector * pitch;
        for (const int* end = lane + std::min(lanes, std::ssize(runs) - vector * lanes); lane != end; ++lane, ++run) {
            lane[0] = static_cast<int>(run->first) - starts_[vector];
            lane[lanes] = run->count;
            for (int k = 0; k < run->count; ++k) {
                std::memcpy(lane + (2 + k) * lanes, horizontal.weights() + (run->weights + k) * sizeof(int),
                            sizeof(int));
            }
        }
    }
    loop = loops.within.at(choice);
    table = {vectors, taps, starts_.data(), all};
}

}  // namespace pixfuse::cpu
