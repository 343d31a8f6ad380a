// Turns a stage's nodes into scalar programs. Each channel becomes a value of its own, so picking, swapping and
// merging channels cost nothing.

#include <algorithm>
#include <map>

#include "plan/access.hpp"
#include "plan/builder.hpp"
#include "plan/passes.hpp"
#include "plan/taps.hpp"

namespace pixfuse::plan {
namespace {

using graph::Extent;
using graph::Grouping;
using graph::Kind;
using graph::Node;
using ir::Opcode;
using ir::Value;
using Lines = ir::ProjectionStage::Lines;

DType result_of(Opcode opcode, DType operands) {
    if (opcode >= Opcode::eq && opcode <= Opcode::le) {
        return DType::boolean;
    }
    if ((opcode == Opcode::abs || opcode == Opcode::absdiff) && is_signed_integer(operands) && operands != DType::s64) {
        return size_of(operands) == 1 ? DType::u8 : size_of(operands) == 2 ? DType::u16 : DType::u32;
    }
    return operands;
}

class Lowering {
public:
    /// What is lowered with no `id` is the input of a window or a resize.
    Lowering(const Call& call, Schedule& schedule, const ir::Capabilities& backend, Locations& locations,
             const StageId* id = nullptr, int flattened_channels = 1)
        : call_(call),
          schedule_(schedule),
          backend_(backend),
          locations_(locations),
          id_(id),
          flattened_(flattened_channels) {}

    /// Sets the planned stage to the kind that gives these results.
    void build(std::span<const Result> results, PlannedStage& planned) {
        const ir::Items items{.are_regions = call_.has_regions(id_->domain)};
        may_have_stencil_ = !items.are_regions && (id_->grouping == Grouping::image || id_->grouping == Grouping::bin);
        stage_.stencil.is_used =
            std::ranges::any_of(results, [](const Result& result) { return !result.access.sampling.plain(); });
        stage_.stencil.channels = flattened_;
        switch (id_->grouping) {
            case Grouping::image:
                planned_ = items.are_regions ? nullptr : &planned;
                add_stores_and_totals(results);
                planned.stage =
                    input_ ? with_input(call_.node(planned.neighbourhood)) : ir::MapReduceStage{finished(), items};
                return;
            case Grouping::row:
            case Grouping::column:
                add_stores_and_totals(results);
                planned.stage =
                    ir::ProjectionStage{finished(), id_->grouping == Grouping::row ? Lines::rows : Lines::columns};
                return;
            case Grouping::bin: {
                std::vector<ir::HistogramStage::Channel> channels;
                each_channel(results, [&](const Result& result, int /*output*/, int channel) {
                    const ir::Accumulator counted = accumulator_of(result.entry, channel);
                    channels.push_back({counted.values[0], counted.mask});
                });
                planned.stage = ir::HistogramStage{finished(), channels, items};
                return;
            }
            case Grouping::prefix: {
                std::vector<ir::Store> sums;
                each_channel(results, [&](const Result& result, int output, int channel) {
                    sums.push_back({output, channel, accumulator_of(result.entry, channel).values[0]});
                });
                planned.stage = ir::ScanStage{finished(), sums};
                return;
            }
        }
    }

private:
    struct Scope {
        Builder builder;
        std::map<std::pair<int, int>, Value> values;
    };

    /// Adds an output for each result, and calls `f` for each of its channels.
    template <class F>
    void each_channel(std::span<const Result> results, F f) {
        for (const Result& result : results) {
            const int output = static_cast<int>(stage_.outputs.size());
            locations_.outputs.push_back(result.destination);
            stage_.outputs.push_back(result.is_store ? flattened(result.access) : result.access);
            for (int channel = 0; channel < stage_.outputs[output].channels; ++channel) {
                f(result, output, channel);
            }
        }
    }

    void add_stores_and_totals(std::span<const Result> results) {
        each_channel(results, [&](const Result& result, int output, int channel) {
            const Value value =
                value_as(result.is_store ? prologue_ : finalize_, result.entry,
                         result.destination.first_channel + channel, result.access.dtype, result.saturates);
            (result.is_store ? stage_.stores : stage_.results).push_back({output, channel, value});
        });
    }

    /// Each kind of stage takes the part of this that it has.
    const ir::StoringStage& finished() {
        stage_.prologue = prologue_.builder.program();
        stage_.finalize = finalize_.builder.program();
        stage_.scalar_count = static_cast<int>(locations_.scalars.size());
        return stage_;
    }

    ir::AnyStage with_input(const Node& node) {
        const ir::InputStage input{input_->finished(), node.form.operand_dtype, planes_};
        if (const auto* window = std::get_if<ir::WindowSpec>(&node.payload)) {
            return ir::WindowStage{finished(), input, window->weighting, window->compiled_size()};
        }
        if (node.form.kind == Kind::footprint) {
            return ir::FootprintStage{finished(), input, node.footprint().combine, node.footprint().border};
        }
        return ir::ResizeStage{finished(), input,
                               std::get<std::shared_ptr<const ir::ResizeSpec>>(node.payload)->method};
    }

    [[nodiscard]] ir::Access flattened(const ir::Access& access) const {
        return flattened_ > 1 && access.packed() ? packed_access(access.dtype, 1) : access;
    }

    /// Numbers are converted on the host, once.
    Value value_as(Scope& scope, int entry, int channel, DType dtype, bool saturates = false) {
        const Node& node = call_.node(entry);
        const bool host_converts = dtype == DType::f32 || dtype == DType::f64 ||
                                   (node.is_integer() && !is_float(dtype) && dtype != DType::boolean && !saturates);
        if (graph::number_of(node) != nullptr && host_converts) {
            return number(scope, entry, dtype);
        }
        // A neighbour that is wanted as a float is converted once for each pixel, and not once for each tap.
        const bool is_neighbor = node.form.kind == Kind::footprint && node.footprint().combine == ir::Combine::min &&
                                 node.footprint().taps.size() == 1;
        if (is_neighbor && node.is_integer() && (dtype == DType::f32 || dtype == DType::f64) && !is_elsewhere(entry) &&
            takes_stencil(entry)) {
            return stencil(entry, channel, dtype, dtype);
        }
        return scope.builder.convert(value(scope, entry, channel), dtype, saturates);
    }

    Value number(Scope& scope, int entry, DType dtype) {
        const Node& node = call_.node(entry);
        if (node.form.kind == Kind::constant) {
            return scope.builder.constant(dtype, graph::bits_of(node, dtype));
        }
        return scalar(scope, {entry, dtype});
    }

    Value scalar(Scope& scope, const Scalar& wanted) {
        return scope.builder.emit({.opcode = Opcode::scalar,
                                   .dtype = wanted.dtype,
                                   .index = scalar_index_.intern(locations_.scalars, wanted, &Scalar::entry)});
    }

    /// Whether another stage computes the entry.
    [[nodiscard]] bool is_elsewhere(int entry) const {
        return schedule_.home(entry) || (schedule_.is_kept(entry) && (id_ == nullptr || entry != id_->owner));
    }

    Value value(Scope& scope, int entry, int channel) {
        const std::pair key{entry, call_.node(entry).shape.channels == 1 ? 0 : channel};
        if (const auto found = scope.values.find(key); found != scope.values.end()) {
            return found->second;
        }
        return scope.values[key] = compute(scope, entry, key.second);
    }

    Value compute(Scope& scope, int entry, int channel) {
        const Node& node = call_.node(entry);
        const auto& [_, inputs, slot] = call_.entries[entry];
        if (node.form.kind == Kind::reindexed || (&scope == &prologue_ && is_elsewhere(entry))) {
            return load_temporary(entry, channel);
        }
        switch (node.form.kind) {
            case Kind::load:
                if (call_.loads[slot].access.pattern == ir::Pattern::column && reads_rows_alone()) {
                    return load_temporary(entry, channel);
                }
                return load(node, {.from = Location::From::load, .index = slot}, flattened(call_.loads[slot].access),
                            channel);
            case Kind::number:
            case Kind::constant:
                return number(scope, entry, node.form.dtype);
            case Kind::channel:
                return value(scope, inputs[0], node.form.index);
            case Kind::merge: {
                const int first = call_.node(inputs[0]).shape.channels;
                return channel < first ? value(scope, inputs[0], channel) : value(scope, inputs[1], channel - first);
            }
            case Kind::neighbourhood:
                return neighbourhood(entry, channel);
            case Kind::footprint:
                if (!call_.is_stencil(entry, backend_.stencil_reach)) {
                    return neighbourhood(entry, channel);
                }
                return takes_stencil(entry) ? stencil(entry, channel, node.form.operand_dtype, node.form.dtype)
                                            : load_temporary(entry, channel);
            case Kind::reduction:
                return scope.builder.emit(
                    {.opcode = Opcode::total,
                     .dtype = node.form.dtype,
                     .index = accumulator_index_.intern(
                         stage_.accumulators, accumulator_of(entry, channel),
                         [](const ir::Accumulator& accumulator) { return accumulator.values.front(); }),
                     .part = static_cast<int>(node.form.field)});
            default:
                return pointwise(scope, node, inputs, channel);
        }
    }

    /// Whether a transposed image is better copied first.
    [[nodiscard]] bool reads_rows_alone() const {
        return stage_.stencil.is_used ||
               (!backend_.scans_transposed && id_ != nullptr && id_->grouping == Grouping::prefix);
    }

    Value pointwise(Scope& scope, const Node& node, const std::array<int, 3>& inputs, int channel) {
        const graph::Form& form = node.form;
        if (form.opcode == Opcode::convert || form.opcode == Opcode::saturate) {
            return value_as(scope, inputs[0], channel, form.dtype, form.opcode == Opcode::saturate);
        }
        ir::Instruction instruction{
            .opcode = form.opcode, .dtype = result_of(form.opcode, form.operand_dtype), .index = form.index};
        if ((form.opcode == Opcode::add || form.opcode == Opcode::mul) && node.is_integer() && !node.declared) {
            instruction.part = node.input(0).range.low >= 0 && node.input(1).range.low >= 0 ? 1 : 0;
        }
        for (int i = 0; i < ir::info(form.opcode).operands; ++i) {
            instruction.operands.at(i) = form.opcode == Opcode::select && i == 0
                                             ? scope.builder.condition(value(scope, inputs[0], channel))
                                             : value_as(scope, inputs.at(i), channel, form.operand_dtype);
        }
        return scope.builder.narrow(scope.builder.emit(instruction), form.dtype);
    }

    ir::Accumulator accumulator_of(int entry, int channel) {
        const graph::Form& form = call_.node(entry).form;
        const auto& inputs = call_.entries[entry].inputs;
        const bool pooled = form.index != 0;
        const int end = pooled ? call_.node(inputs[0]).shape.channels / flattened_ : channel + 1;
        ir::Accumulator accumulator{.kind = form.accumulator, .values = {}};
        for (int i = pooled ? 0 : channel; i < end; ++i) {
            accumulator.values.push_back(value_as(prologue_, inputs[0], i, form.operand_dtype));
        }
        if (inputs[1] != Call::none) {
            accumulator.mask = prologue_.builder.condition(value(prologue_, inputs[1], channel));
        }
        return accumulator;
    }

    /// A stage has stencils or a neighbourhood, whichever it meets first. The first stencil decides whether all wrap.
    bool takes_stencil(int entry) {
        if (!may_have_stencil_ || input_ || !call_.is_stencil(entry, backend_.stencil_reach)) {
            return false;
        }
        const bool wraps = call_.node(entry).footprint().border == ir::Border::wrap;
        wraps_ = wraps_.value_or(wraps);
        stage_.stencil.is_used = true;
        return wraps_ == wraps;
    }

    Value stencil(int entry, int channel, DType samples, DType result) {
        const auto& [node, inputs, slot] = call_.entries[entry];
        const ir::Footprint& footprint = node->footprint();
        const Taps taps{prologue_.builder, footprint, value_as(prologue_, inputs[0], channel, samples),
                        number(prologue_, inputs[1], samples)};
        if (footprint.combine != ir::Combine::sum) {
            return prologue_.builder.convert(footprint.combine == ir::Combine::median ? taps.median() : taps.extreme(),
                                             result);
        }
        return taps.sum(result, [&](int weight) { return scalar(prologue_, {entry, result, weight}); });
    }

    /// A stage runs the first window or resize that it meets, and any that equal it. The others, and those in its
    /// input, come from temporaries.
    Value neighbourhood(int entry, int channel) {
        const auto& [node, inputs, first] = call_.entries[entry];
        if (planned_ != nullptr && !input_ && !stage_.stencil.is_used) {
            planned_->neighbourhood = entry;
            input_ = std::make_unique<Lowering>(call_, schedule_, backend_, planned_->input);
        }
        if (!input_ || first != call_.entries[planned_->neighbourhood].slot) {
            return load_temporary(entry, channel);
        }
        const Value value = input_->value_as(input_->prologue_, inputs[0], channel, node->form.operand_dtype);
        const int plane = plane_index_.intern(planes_, value, std::hash<Value>());
        const DType dtype = node->form.kind == Kind::footprint ? node->form.operand_dtype : node->form.dtype;
        return prologue_.builder.convert(
            prologue_.builder.emit(
                {.opcode = Opcode::neighbourhood, .dtype = dtype, .index = plane, .part = node->form.index}),
            node->form.dtype);
    }

    Value load_temporary(int entry, int channel) {
        const Node& node = call_.node(entry);
        const int channels = node.shape.channels;
        ir::Access access = packed_access(loaded_as(node.form.dtype), channels);
        Location location{.from = Location::From::temporary};
        if (const auto* by = std::get_if<Reindex>(&node.payload); by != nullptr && !call_.is_halving(entry)) {
            const std::int64_t step = channels * (by->right.x + by->down.x);
            access.pattern = by->right.x != 0 ? ir::Pattern::row : ir::Pattern::column;
            access.step = static_cast<int>(step);
            access = std::abs(step) <= max_channels ? access : ir::Access{access.dtype, channels};
            location.reindex = entry;
            entry = call_.entries[entry].inputs[0];
        } else if (node.form.extent == Extent::statistic) {
            access = {access.dtype, channels, ir::Pattern::uniform};
        }
        location.index = schedule_.temporary_for(entry);
        return load(node, location, flattened(access), channel);
    }

    Value load(const Node& node, const Location& location, const ir::Access& access, int channel) {
        const int index = load_index_.intern(locations_.loads, location, &Location::index);
        stage_.loads.resize(locations_.loads.size(), access);
        const Value loaded =
            prologue_.builder.emit({.opcode = Opcode::load, .dtype = access.dtype, .index = index, .part = channel});
        return prologue_.builder.convert(loaded, stored_as(node.form.dtype));
    }

    const Call& call_;
    Schedule& schedule_;
    const ir::Capabilities& backend_;
    Locations& locations_;
    const StageId* id_;
    int flattened_;
    bool may_have_stencil_ = false;
    std::optional<bool> wraps_;
    ir::StoringStage stage_;
    Scope prologue_;
    Scope finalize_;
    Index load_index_;
    Index scalar_index_;
    Index accumulator_index_;
    /// Null unless the stage may take in a window or a resize. Then the lowering of that one's input, and its planes.
    PlannedStage* planned_ = nullptr;
    std::unique_ptr<Lowering> input_;
    std::vector<Value> planes_;
    Index plane_index_;
};

}  // namespace

PlannedStage lower(const Call& call, Schedule& schedule, const StageId& id, std::span<const Result> results,
                   int flattened_channels, const ir::Capabilities& backend) {
    PlannedStage planned;
    planned.domain = id.domain == Call::none && call.is_halving(id.owner) ? call.entries[id.owner].slot : id.domain;
    planned.owner = id.owner;
    planned.flattened_channels = flattened_channels;
    Lowering(call, schedule, backend, planned.own, &id, flattened_channels).build(results, planned);
    return planned;
}

}  // namespace pixfuse::plan
