#include "plan/bind.hpp"

#include <utility>

#include "core/check.hpp"
#include "plan/access.hpp"

namespace pixfuse::plan {
namespace {

/// Joins rows, and images where no sink tells them apart, if they follow each other in every operand.
void join(const Step& step, std::span<const ir::Plane> planes, ir::Arguments& arguments) {
    if (step.stage.has_regions || step.stage.turned) {
        return;
    }
    const auto everywhere = [&](auto holds) {
        for (std::size_t i = 0; i < planes.size(); ++i) {
            const bool per_pixel = i < step.loads.size() || step.outputs[i - step.loads.size()].per_pixel;
            const bool paired = i < step.loads.size() && !step.stage.loads[i].sampling.plain();
            if (paired || (per_pixel && !holds(planes[i].strides))) {
                return false;
            }
        }
        return true;
    };
    if (arguments.batch > 1 && step.stage.sinks.empty() && arguments.batch * arguments.height <= max_side &&
        everywhere([&](const Strides& by) { return by.batch == by.row * arguments.height; })) {
        arguments.height *= std::exchange(arguments.batch, 1);
    }
    if (arguments.height > 1 && arguments.height * arguments.width <= max_side &&
        everywhere([&](const Strides& by) { return by.row == by.pixel * arguments.width; })) {
        arguments.width *= std::exchange(arguments.height, 1);
    }
}

}  // namespace

Binding::Binding(const Call& call, const Plan& plan)
    : call_(call), plan_(plan), offsets_(1, 0, call.memory()), planes_(call.memory()), scalars_(call.memory()) {
    for (const int entry : plan.temporaries) {
        const graph::Node& node = call.node(entry);
        offsets_.push_back(offsets_.back() + padded(node.shape.samples() * size_of(node.form.dtype)));
    }
}

ir::Arguments Binding::sizes(const Step& step) const {
    ir::Arguments arguments;
    Domain domain;
    if (step.owner != Call::none) {
        const Shape& shape = call_.node(step.owner).shape;
        arguments.bins = step.stage.sweep == ir::Sweep::histogram ? shape.width : 0;
        domain = {shape.batch, shape.height, shape.width};
    }
    if (step.domain != Call::none) {
        domain = call_.domains[step.domain];
    }
    arguments.regions = domain.regions;
    arguments.batch = step.copied == Call::none ? domain.batch : call_.node(step.copied).shape.batch;
    arguments.height = step.swapped ? domain.width : domain.height;
    arguments.width = (step.swapped ? domain.height : domain.width) * step.folded_channels;
    arguments.place_width = step.stage.turned ? arguments.height : arguments.width;
    return arguments;
}

ir::Plane Binding::plane(const Step& step, const Operand& operand, const ir::Access& access,
                         std::byte* temporaries) const {
    ir::Plane plane;
    if (operand.from == Operand::From::temporary) {
        const graph::Node& node = call_.node(plan_.temporaries[operand.index]);
        AnyView view = AnyView::interleaved(temporaries + offsets_[operand.index], node.form.dtype, node.shape);
        if (operand.reindex != Call::none) {
            view = std::get<Reindex>(call_.node(operand.reindex).payload).apply(view);
        }
        plane = {static_cast<std::byte*>(view.data), view.strides};
        plane.strides.batch = view.shape.batch == 1 ? 0 : view.strides.batch;
        if (access.pattern == ir::Pattern::uniform) {
            plane.strides.row = plane.strides.pixel = 0;
        }
    } else {
        plane =
            operand.from == Operand::From::load ? call_.loads[operand.index].plane : call_.roots[operand.index].plane;
    }
    plane.data += operand.first_channel * plane.strides.channel;
    if (operand.swapped) {
        std::swap(plane.strides.row, plane.strides.pixel);
    }
    if (operand.per_pixel && step.folded_channels > 1 && access.pattern != ir::Pattern::uniform) {
        plane.strides.pixel = plane.strides.channel;
    }
    return plane;
}

void Binding::add_operands(const Step& step, std::byte* temporaries, ir::Arguments& arguments) {
    const auto add = [&](const std::vector<Operand>& operands, const std::vector<ir::Access>& accesses) {
        for (std::size_t i = 0; i < operands.size(); ++i) {
            planes_.push_back(plane(step, operands[i], accesses[i], temporaries));
        }
        return std::span(planes_).last(operands.size());
    };
    arguments.loads = add(step.loads, step.stage.loads);
    arguments.outputs = add(step.outputs, step.stage.outputs);
    for (const auto& [entry, dtype] : step.scalars) {
        scalars_.push_back(graph::bits_of(call_.node(entry), dtype));
    }
    arguments.scalars = std::span(scalars_).last(step.scalars.size());
}

void Binding::list_planes(const Step& source) {
    listed_.clear();
    for (const Operand& operand : source.loads) {
        if (operand.from == Operand::From::load && call_.loads[operand.index].source->list) {
            const Call::Load& load = call_.loads[operand.index];
            for (const graph::Source& image : *load.source->list) {
                listed_.push_back(plane_of(image, call_.node(load.entry).form.extent));
            }
        }
    }
    source_.listed = listed_;
}

ir::Arguments Binding::arguments(const Step& step, std::byte* temporaries) {
    planes_.clear();
    planes_.reserve(step.loads.size() + step.outputs.size() + (step.source ? step.source->loads.size() : 0));
    scalars_.clear();
    scalars_.reserve(step.scalars.size() + (step.source ? step.source->scalars.size() : 0));
    ir::Arguments arguments = sizes(step);
    add_operands(step, temporaries, arguments);
    if (step.source) {
        const graph::Node& node = call_.node(step.core);
        const Shape& shape = node.input(0).shape;
        source_.batch = shape.batch;
        source_.height = shape.height;
        source_.width = source_.place_width = shape.width;
        add_operands(*step.source, temporaries, source_);
        list_planes(*step.source);
        arguments.core = graph::core_of(node);
        arguments.source = &source_;
    } else if (step.stage.sweep == ir::Sweep::image || step.stage.sweep == ir::Sweep::histogram) {
        join(step, planes_, arguments);
    }
    return arguments;
}

}  // namespace pixfuse::plan
