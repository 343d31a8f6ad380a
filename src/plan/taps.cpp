#include "plan/taps.hpp"

#include <algorithm>

namespace pixfuse::plan {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;

/// Sorting networks. What is not used of their results is pruned.
struct Sorter {
    Builder& builder;
    DType dtype;

    [[nodiscard]] Value of(Opcode opcode, Value a, Value b) const {
        return builder.emit({opcode, dtype, {a, b, no_value}});
    }

    [[nodiscard]] Value extreme(Opcode opcode, std::span<const Value> values) const {
        return values.size() == 1 ? values[0]
                                  : of(opcode, extreme(opcode, values.first(values.size() - 1)), values.back());
    }

    /// Of 3 or 5 values. Each end is written as one chain, which a back end takes several steps at a time.
    [[nodiscard]] std::vector<Value> sorted(const std::vector<Value>& given) const {
        using Exchanges = std::vector<std::pair<int, int>>;
        const Exchanges network =
            given.size() == 3 ? Exchanges{{0, 1}, {1, 2}, {0, 1}}
                              : Exchanges{{0, 1}, {3, 4}, {2, 4}, {2, 3}, {0, 3}, {1, 4}, {0, 2}, {1, 3}, {1, 2}};
        std::vector<Value> values = given;
        for (const auto& [low, high] : network) {
            values[high] =
                of(Opcode::max, std::exchange(values[low], of(Opcode::min, values[low], values[high])), values[high]);
        }
        if (given.size() == 3) {
            values.front() = extreme(Opcode::min, given);
        }
        return values;
    }
};

}  // namespace

Value Taps::at(Value value, int dy, int dx) const {
    if (dy == 0 && dx == 0 && footprint.border != ir::Border::inner) {
        return value;
    }
    const DType dtype = builder.program()[value].dtype;
    const Value outside = footprint.border == ir::Border::constant ? fill : builder.constant(dtype, 0);
    return builder.emit(
        {Opcode::neighbor, dtype, {value, outside, no_value}, dy, dx, static_cast<std::uint64_t>(footprint.border)});
}

Value Taps::sum(DType dtype, const std::function<Value(int weight)>& scalar) const {
    // An unsigned sum has no negative terms, so no part of it is greater than the whole.
    const int exact = is_signed_integer(dtype) || is_float(dtype) ? 0 : 1;
    Value total = builder.constant(dtype, 0);
    for (bool is_first = true; const auto& [dy, dx, index] : footprint.taps) {
        const Value sample = builder.convert(at(source, dy, dx), dtype);
        const Value weight =
            footprint.is_compiled ? builder.constant(dtype, footprint.weight_bits(index, dtype)) : scalar(index);
        const double known = footprint.is_compiled ? footprint.weights[index] : 0;
        if (is_float(dtype)) {
            total = builder.emit({Opcode::fma, dtype, {weight, sample, total}});
        } else if (known == -1) {
            total = builder.emit({Opcode::sub, dtype, {total, sample, no_value}});
        } else {
            const Value term =
                known == 1 ? sample : builder.emit({Opcode::mul, dtype, {sample, weight, no_value}, 0, exact});
            total = is_first ? term : builder.emit({Opcode::add, dtype, {total, term, no_value}, 0, exact});
        }
        is_first = false;
    }
    return total;
}

Value Taps::extreme() const {
    std::vector<Value> values(footprint.taps.size());
    std::ranges::transform(footprint.taps, values.begin(),
                           [&](const ir::Tap& tap) { return at(source, tap.dy, tap.dx); });
    return Sorter{builder, builder.program()[source].dtype}.extreme(
        footprint.combine == ir::Combine::min ? Opcode::min : Opcode::max, values);
}

/// Each column is sorted once, for all the windows that hold it. With the rows sorted too, the median is that of three
/// values: the largest of the antidiagonal above the main one, the main one's median, and the smallest of the one
/// below. For 3 x 3 the main one alone decides.
Value Taps::median() const {
    const int reach = footprint.reach_y();
    const int side = 2 * reach + 1;
    if (side == 1) {
        return source;
    }
    const Sorter sorter{builder, builder.program()[source].dtype};
    const auto line = [&](Value value, int dy, int dx) {
        std::vector<Value> values;
        for (int i = -reach; i <= reach; ++i) {
            values.push_back(at(value, i * dy, i * dx));
        }
        return values;
    };
    const std::vector<Value> column = sorter.sorted(line(source, 1, 0));
    std::vector<std::vector<Value>> diagonals(2 * side - 1);
    for (int y = 0; y < side; ++y) {
        const std::vector<Value> given = line(column[y], 0, 1);
        std::vector<Value> row = sorter.sorted(given);
        row.back() = side == 3 ? sorter.extreme(Opcode::max, given) : row.back();
        for (int x = 0; x < side; ++x) {
            diagonals[y + x].push_back(row[x]);
        }
    }
    const Value middle = sorter.sorted(diagonals[side - 1])[reach];
    return side == 3 ? middle
                     : sorter.sorted({sorter.extreme(Opcode::max, diagonals[side - 2]), middle,
                                      sorter.extreme(Opcode::min, diagonals[side])})[1];
}

}  // namespace pixfuse::plan
