#include "plan/lower.hpp"

#include <algorithm>
#include <map>

#include "plan/access.hpp"
#include "plan/builder.hpp"

namespace pixfuse::plan {
namespace {

using graph::Extent;
using graph::Kind;
using graph::Node;
using ir::Opcode;
using ir::Value;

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
    Lowering(const Call& call, Schedule& schedule, Step& step, const ir::Capabilities& backend)
        : call_(call), schedule_(schedule), step_(step), backend_(backend) {}

    void add(const Target& target) {
        const int output = static_cast<int>(step_.outputs.size());
        const ir::Access access = target.is_store ? folded(target.access) : target.access;
        step_.outputs.push_back(target.destination);
        step_.stage.outputs.push_back(access);
        const ir::Sweep sweep = step_.stage.sweep;
        for (int channel = 0; channel < access.channels; ++channel) {
            if (sweep == ir::Sweep::histogram || sweep == ir::Sweep::integral) {
                ir::Sink sink = sink_of(target.entry, channel);
                sink.output = output;
                sink.channel = channel;
                step_.stage.sinks.push_back(sink);
            } else {
                Scope& scope = target.is_store ? prologue_ : finisher_;
                (target.is_store ? step_.stage.stores : step_.stage.results)
                    .push_back({output, channel,
                                value_as(scope, target.entry, target.destination.first_channel + channel, access.dtype,
                                         target.saturates)});
            }
        }
    }

    void finish() {
        if (source_) {
            source_->finish();
        }
        step_.stage.prologue = prologue_.builder.program();
        step_.stage.finisher = finisher_.builder.program();
        step_.stage.scalar_count = static_cast<int>(step_.scalars.size());
    }

private:
    struct Scope {
        Builder builder;
        std::map<std::pair<int, int>, Value> values;
    };

    [[nodiscard]] ir::Access folded(const ir::Access& access) const {
        return step_.folded_channels > 1 && access.packed() ? packed_access(access.dtype, 1) : access;
    }

    /// Numbers are converted on the host, once.
    Value value_as(Scope& scope, int entry, int channel, DType dtype, bool saturates = false) {
        const Node& node = call_.node(entry);
        const bool host_converts = dtype == DType::f32 || dtype == DType::f64 ||
                                   (node.is_integer() && !is_float(dtype) && dtype != DType::boolean && !saturates);
        if (graph::number_of(node) != nullptr && host_converts) {
            return number(scope, entry, dtype);
        }
        return scope.builder.convert(value(scope, entry, channel), dtype, saturates);
    }

    Value number(Scope& scope, int entry, DType dtype) {
        const Node& node = call_.node(entry);
        if (node.form.kind == Kind::constant) {
            return scope.builder.constant(dtype, graph::bits_of(node, dtype));
        }
        return scope.builder.emit({.opcode = Opcode::scalar,
                                   .dtype = dtype,
                                   .index = scalar_index_.intern(step_.scalars, Scalar{entry, dtype}, &Scalar::entry)});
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
        const bool elsewhere = schedule_.home(entry) || (schedule_.is_kept(entry) && entry != step_.owner);
        if (node.form.kind == Kind::reindexed || (&scope == &prologue_ && elsewhere)) {
            return load_temporary(entry, channel);
        }
        switch (node.form.kind) {
            case Kind::load:
                if (!backend_.scans_transposed && step_.stage.sweep == ir::Sweep::integral &&
                    call_.loads[slot].access.pattern == ir::Pattern::column) {
                    return load_temporary(entry, channel);
                }
                return load(node, {.from = Operand::From::load, .index = slot}, folded(call_.loads[slot].access),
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
            case Kind::core:
                return core(entry, channel);
            case Kind::sink:
                return scope.builder.emit(
                    {.opcode = Opcode::total,
                     .dtype = node.form.dtype,
                     .index = sink_index_.intern(step_.stage.sinks, sink_of(entry, channel),
                                                 [](const ir::Sink& sink) { return sink.values.front(); }),
                     .part = static_cast<int>(node.form.field)});
            default:
                return pointwise(scope, node.form, inputs, channel);
        }
    }

    Value pointwise(Scope& scope, const graph::Form& form, const std::array<int, 3>& inputs, int channel) {
        if (form.opcode == Opcode::convert || form.opcode == Opcode::saturate) {
            return value_as(scope, inputs[0], channel, form.dtype, form.opcode == Opcode::saturate);
        }
        ir::Instruction instruction{
            .opcode = form.opcode, .dtype = result_of(form.opcode, form.operand_dtype), .index = form.index};
        for (int i = 0; i < ir::info(form.opcode).operands; ++i) {
            instruction.operands.at(i) = form.opcode == Opcode::select && i == 0
                                             ? scope.builder.condition(value(scope, inputs[0], channel))
                                             : value_as(scope, inputs.at(i), channel, form.operand_dtype);
        }
        return scope.builder.convert(scope.builder.emit(instruction), form.dtype);
    }

    ir::Sink sink_of(int entry, int channel) {
        const graph::Form& form = call_.node(entry).form;
        const auto& inputs = call_.entries[entry].inputs;
        const bool pooled = form.index != 0;
        const int end = pooled ? call_.node(inputs[0]).shape.channels / step_.folded_channels : channel + 1;
        ir::Sink sink{.kind = form.sink, .values = {}};
        for (int i = pooled ? 0 : channel; i < end; ++i) {
            sink.values.push_back(value_as(prologue_, inputs[0], i, form.operand_dtype));
        }
        if (inputs[1] != Call::none) {
            sink.mask = prologue_.builder.condition(value(prologue_, inputs[1], channel));
        }
        return sink;
    }

    /// A stage runs the first core that it meets. Any other, and any in its source, comes from a temporary.
    Value core(int entry, int channel) {
        const Node& node = call_.node(entry);
        if (!source_ && !is_source_ && step_.stage.sweep == ir::Sweep::image && !step_.stage.has_regions) {
            step_.core = entry;
            step_.stage.core = graph::core_of(node)->form();
            step_.source = std::make_shared<Step>();
            source_ = std::make_unique<Lowering>(call_, schedule_, *step_.source, backend_);
            source_->is_source_ = true;
        }
        if (!source_ || graph::core_of(node) != graph::core_of(call_.node(step_.core))) {
            return load_temporary(entry, channel);
        }
        const int plane = source_->add_plane(call_.entries[entry].inputs[0], channel, node.form.operand_dtype);
        return prologue_.builder.emit(
            {.opcode = Opcode::core, .dtype = node.form.dtype, .index = plane, .part = node.form.index});
    }

    int add_plane(int entry, int channel, DType dtype) {
        const Value value = value_as(prologue_, entry, channel, dtype);
        ir::Stage& stage = step_.stage;
        const auto plane =
            static_cast<int>(std::ranges::find(stage.stores, value, &ir::Store::value) - stage.stores.begin());
        if (plane == std::ssize(stage.stores)) {
            stage.stores.push_back({plane, 0, value});
            stage.outputs.push_back(packed_access(dtype, 1));
        }
        return plane;
    }

    Value load_temporary(int entry, int channel) {
        const Node& node = call_.node(entry);
        const int channels = node.shape.channels;
        ir::Access access = packed_access(loaded_as(node.form.dtype), channels);
        Operand operand{.from = Operand::From::temporary};
        if (const auto* by = std::get_if<Reindex>(&node.payload)) {
            access.pattern = by->right.x != 0 ? ir::Pattern::row : ir::Pattern::column;
            access.step = channels * static_cast<int>(by->right.x + by->down.x);
            operand.reindex = entry;
            entry = call_.entries[entry].inputs[0];
        } else if (node.form.extent == Extent::statistic) {
            access = {access.dtype, channels, ir::Pattern::uniform};
        }
        operand.index = schedule_.temporary_for(entry);
        return load(node, operand, folded(access), channel);
    }

    Value load(const Node& node, const Operand& operand, const ir::Access& access, int channel) {
        const int index = load_index_.intern(step_.loads, operand, &Operand::index);
        step_.stage.loads.resize(step_.loads.size(), access);
        const Value loaded =
            prologue_.builder.emit({.opcode = Opcode::load, .dtype = access.dtype, .index = index, .part = channel});
        return prologue_.builder.convert(loaded, stored_as(node.form.dtype));
    }

    const Call& call_;
    Schedule& schedule_;
    Step& step_;
    const ir::Capabilities& backend_;
    Scope prologue_;
    Scope finisher_;
    Index load_index_;
    Index scalar_index_;
    Index sink_index_;
    std::unique_ptr<Lowering> source_;
    bool is_source_ = false;
};

}  // namespace

Step lower(const Call& call, Schedule& schedule, const StageId& id, std::span<const Target> targets,
           int folded_channels, const ir::Capabilities& backend) {
    Step step;
    step.stage.sweep = id.sweep;
    step.domain = id.domain;
    step.stage.has_regions = call.has_regions(id.domain);
    step.owner = id.owner;
    step.copied = id.owner != Call::none && call.node(id.owner).form.kind == Kind::load ? id.owner : Call::none;
    step.folded_channels = folded_channels;
    Lowering lowering(call, schedule, step, backend);
    for (const Target& target : targets) {
        lowering.add(target);
    }
    lowering.finish();
    return step;
}

}  // namespace pixfuse::plan
