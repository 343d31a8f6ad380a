// Holds a stage to the rules in the comments of its types. A planner's mistake is then an error with a listing, and not
// a wrong pixel.

#include <algorithm>

#include "base/fail.hpp"
#include "ir/any_stage.hpp"

namespace pixfuse::ir {
namespace {

template <class Items>
bool is_in(const Items& items, int index) {
    return index >= 0 && index < std::ssize(items);
}

class Verifier {
public:
    explicit Verifier(const AnyStage& whole) : whole_(whole) {}

    void operator()(const MapReduceStage& stage) const {
        check_reduction(stage, stage.stores);
        require(!stage.items.are_regions || stage.stores.empty(), "a stage over regions has stores");
    }

    void operator()(const ProjectionStage& stage) const {
        check_reduction(stage, {});
        for (const Accumulator& accumulator : stage.accumulators) {
            require(accumulator.kind <= AccumulatorKind::max && accumulator.kind != AccumulatorKind::sqr_sum,
                    "a projection has an accumulator other than sum, min and max");
        }
    }

    void operator()(const HistogramStage& stage) const {
        check_prologue(stage);
        require(stage.outputs.size() == 1 && stage.outputs[0].dtype == DType::s64 &&
                    stage.outputs[0].channels == std::ssize(stage.channels),
                "a histogram's output is not one s64 image of its channels");
        for (const auto [bin, mask, table] : stage.channels) {
            require(size_of(dtype_of(stage.prologue, bin)) <= (table < 0 ? 2 : 1), "a bin is too wide");
            require(stage.channels[0].table < 0 ? table < 0 : is_in(stage.tables, table), "a channel lacks its table");
            check_mask(stage, mask);
        }
    }

    void operator()(const ScanStage& stage) const {
        check_prologue(stage);
        check_written(stage, stage.sums, {});
        for (const Store& sum : stage.sums) {
            const Access& table = stage.outputs[sum.output];
            require(!is_float(dtype_of(stage.prologue, sum.value)) || is_float(table.dtype),
                    "floats go to integer sums");
            require(table.channels == stage.outputs[0].channels, "the tables' channels differ");
        }
    }

    void operator()(const WindowStage& stage) const {
        check_filter(stage.input, stage);
        require(stage.weighting == Weighting::none || (is_float(stage.input.dtype) && !stage.has_deviation()),
                "a weighted window has integer samples, or a deviation");
    }

    void operator()(const FootprintStage& stage) const {
        check_filter(stage.input, stage);
        require(stage.combine != Combine::sum || is_float(stage.input.dtype), "a footprint stage adds integers");
    }

    void operator()(const ResizeStage& stage) const { check_filter(stage.input, stage); }

private:
    void require(bool holds, std::string_view fault) const {
        if (!holds) {
            fail<InternalError>("plan", "{}, in this stage:\n{}", fault, describe(whole_));
        }
    }

    [[nodiscard]] DType dtype_of(const Program& program, Value value) const {
        require(is_in(program, value), "a value does not exist");
        return program[value].dtype;
    }

    /// `own` is what this program alone may read, of which there are `count`: totals, a table's entry, or planes.
    void check_program(const Stage& stage, const Program& program, Opcode own, std::size_t count) const {
        for (Value value = 0; value < std::ssize(program); ++value) {
            const auto& [opcode, dtype, operands, index, part, bits] = program[value];
            for (int i = 0; i < std::ssize(operands); ++i) {
                require(i < info(opcode).operands ? operands.at(i) >= 0 && operands.at(i) < value
                                                  : operands.at(i) == no_value,
                        "an operand is missing, or comes after its use");
            }
            if (opcode == Opcode::load) {
                require(own != Opcode::total && is_in(stage.loads, index) && part < stage.loads[index].channels &&
                            dtype == stage.loads[index].dtype,
                        "a load does not match its image");
            } else if (opcode == Opcode::total || opcode == Opcode::entry || opcode == Opcode::neighbourhood) {
                require(opcode == own && static_cast<std::size_t>(index) < count,
                        "a program reads what it has not got");
            }
            require(opcode != Opcode::neighbor, "a neighbor has not become a tap");
            require(opcode != Opcode::scalar || index < stage.scalar_count, "a scalar does not exist");
            require(opcode != Opcode::lookup || is_in(stage.tables, index), "a table does not exist");
            require(info(opcode).operands != 2 || program[operands[0]].dtype == program[operands[1]].dtype,
                    "two operands' dtypes differ");
        }
    }

    void check_prologue(const Stage& stage, std::size_t planes = 0) const {
        check_program(stage, stage.prologue, Opcode::neighbourhood, planes);
        for (const Program& table : stage.tables) {
            check_program(stage, table, Opcode::entry, 1);
        }
        check_stencil(stage);
    }

    void check_stencil(const Stage& stage) const {
        const auto& [is_used, phases, buffers, channels] = stage.stencil;
        const auto is_halved = [](const Access& output) { return !output.sampling.plain(); };
        require(is_used
                    ? std::holds_alternative<MapReduceStage>(whole_) || std::holds_alternative<HistogramStage>(whole_)
                    : buffers.empty() && std::ranges::none_of(stage.outputs, is_halved),
                "a stage cannot have its stencil");
        for (int phase = 0; phase <= std::ssize(phases); ++phase) {
            const bool is_last = phase == std::ssize(phases);
            if (!is_last) {
                check_program(stage, phases[phase].program, Opcode::neighbourhood, 0);
            }
            for (const Instruction& tap : is_last ? stage.prologue : phases[phase].program) {
                if (tap.opcode != Opcode::tap) {
                    continue;
                }
                require(is_in(buffers, tap.index) && buffers[tap.index].phase < phase, "a tap has no earlier buffer");
                const LineBuffer& buffer = buffers[tap.index];
                const int age = phases[buffer.phase].lead - (is_last ? 0 : phases[phase].lead) - tap.part;
                require(age >= 0 && age < buffer.rows && std::abs(static_cast<int>(tap.bits)) <= buffer.reach_x &&
                            tap.dtype == dtype_of(phases[buffer.phase].program, buffer.value),
                        "a tap is not in its buffer");
                require((buffer.border == Border::wrap) == stage.stencil.wraps(), "only some buffers wrap");
            }
        }
    }

    void check_mask(const Stage& stage, Value mask) const {
        require(mask == no_value || size_of(dtype_of(stage.prologue, mask)) == 1, "a mask is not a byte");
    }

    void check_written(const Stage& stage, std::vector<Store> stores, const std::vector<Store>& more) const {
        stores.insert(stores.end(), more.begin(), more.end());
        std::vector<int> written(stage.outputs.size());
        for (const Store& store : stores) {
            require(is_in(written, store.output) && store.channel == written[store.output]++,
                    "an output's channels are not written once each, in order");
        }
        require(std::ranges::equal(written, stage.outputs, {}, {}, &Access::channels), "a channel is not written");
    }

    void check_reduction(const ReducingStage& stage, const std::vector<Store>& stores, std::size_t planes = 0) const {
        check_prologue(stage, planes);
        check_program(stage, stage.finalize, Opcode::total, stage.accumulators.size());
        check_written(stage, stores, stage.results);
        for (const auto& [program, list] :
             {std::tie(stage.prologue, stores), std::tie(stage.finalize, stage.results)}) {
            for (const Store& store : list) {
                require(dtype_of(program, store.value) == stage.outputs[store.output].dtype,
                        "a stored value lacks its output's dtype");
            }
        }
        for (const auto& [kind, values, mask] : stage.accumulators) {
            require(kind < AccumulatorKind::first_min ? mask == no_value && !values.empty() : values.size() == 1,
                    "an accumulator has a mask or values that its kind does not take");
            check_mask(stage, mask);
        }
    }

    void check_filter(const InputStage& input, const StoringStage& stage) const {
        check_prologue(input);
        check_reduction(stage, stage.stores, input.planes.size());
        for (const Value plane : input.planes) {
            require(dtype_of(input.prologue, plane) == input.dtype, "the planes' dtypes differ");
        }
    }

    const AnyStage& whole_;
};

}  // namespace

void verify(const AnyStage& stage) { std::visit(Verifier(stage), stage); }

}  // namespace pixfuse::ir
