#include "plan/bind.hpp"

#include <utility>

#include "base/check.hpp"
#include "plan/access.hpp"

namespace pixfuse::plan {

/// Adds what each kind of stage takes beside the arguments that all have.
struct Binding::OfKind {
    Binding& binding;
    const PlannedStage& planned;
    std::byte* temporaries;
    ir::Arguments& arguments;
    const ir::Regions* regions;

    ir::AnyArguments operator()(const ir::MapReduceStage& stage) const {
        join(stage, stage.items, stage.accumulators.empty());
        return ir::ItemArguments{arguments, regions};
    }

    ir::AnyArguments operator()(const ir::HistogramStage& stage) const {
        join(stage, stage.items, false);
        return ir::HistogramArguments{{arguments, regions}, binding.call_.node(planned.owner).shape.width};
    }

    ir::AnyArguments operator()(const ir::ProjectionStage& /*stage*/) const { return arguments; }
    ir::AnyArguments operator()(const ir::ScanStage& /*stage*/) const { return arguments; }

    ir::AnyArguments operator()(const ir::WindowStage& stage) const {
        return ir::WindowArguments{arguments, std::get<ir::WindowSpec>(node().payload), input_of(stage.input)};
    }

    ir::AnyArguments operator()(const ir::FootprintStage& stage) const {
        return ir::FootprintArguments{arguments, &node().footprint(),
                                      graph::bits_of(node().input(1), stage.input.dtype), input_of(stage.input)};
    }

    ir::AnyArguments operator()(const ir::ResizeStage& stage) const {
        const Call& call = binding.call_;
        binding.listed_.clear();
        for (const Location& location : planned.input.loads) {
            if (location.from == Location::From::load && call.loads[location.index].source->list) {
                const Call::Load& load = call.loads[location.index];
                for (const graph::Source& image : *load.source->list) {
                    binding.listed_.push_back(plane_of(image, call.node(load.entry).form.extent));
                }
            }
        }
        return ir::ResizeArguments{arguments, std::get<std::shared_ptr<const ir::ResizeSpec>>(node().payload).get(),
                                   input_of(stage.input), binding.listed_};
    }

    [[nodiscard]] const graph::Node& node() const { return binding.call_.node(planned.neighbourhood); }

    [[nodiscard]] ir::Arguments input_of(const ir::InputStage& stage) const {
        const Shape& shape = node().input(0).shape;
        ir::Arguments input;
        input.batch = shape.batch;
        input.height = shape.height;
        input.width = input.place_width = shape.width;
        binding.locate(stage, planned.input, 1, temporaries, input);
        return input;
    }

    /// Joins rows, and images if nothing tells them apart, where they follow each other in every plane.
    void join(const ir::Stage& stage, ir::Items items, bool images_too) const {
        if (items.are_regions || items.transposed || stage.stencil.is_used) {
            arguments.place_width = items.transposed ? arguments.height : arguments.width;
            return;
        }
        const auto everywhere = [&](auto holds) {
            const std::size_t loads = stage.loads.size();
            for (std::size_t i = 0; i < binding.planes_.size(); ++i) {
                const bool per_pixel = i < loads || planned.own.outputs[i - loads].per_pixel;
                const bool paired = i < loads && !stage.loads[i].sampling.plain();
                if (paired || (per_pixel && !holds(binding.planes_[i].strides))) {
                    return false;
                }
            }
            return true;
        };
        if (arguments.batch > 1 && images_too && arguments.batch * arguments.height <= max_side &&
            everywhere([&](const Strides& by) { return by.batch == by.row * arguments.height; })) {
            arguments.height *= std::exchange(arguments.batch, 1);
        }
        if (arguments.height > 1 && arguments.height * arguments.width <= max_side &&
            everywhere([&](const Strides& by) { return by.row == by.pixel * arguments.width; })) {
            arguments.width *= std::exchange(arguments.height, 1);
        }
    }
};

Binding::Binding(const Call& call, const Plan& plan)
    : call_(call), plan_(plan), offsets_(1, 0, call.memory()), planes_(call.memory()), scalars_(call.memory()) {
    for (const int entry : plan.temporaries) {
        const graph::Node& node = call.node(entry);
        offsets_.push_back(offsets_.back() + padded(node.shape.samples() * size_of(node.form.dtype)));
    }
}

ir::Plane Binding::plane(const Location& location, const ir::Access& access, int flattened_channels,
                         std::byte* temporaries) const {
    ir::Plane plane;
    if (location.from == Location::From::temporary) {
        const graph::Node& node = call_.node(plan_.temporaries[location.index]);
        AnyView view = AnyView::interleaved(temporaries + offsets_[location.index], node.form.dtype, node.shape);
        if (location.reindex != Call::none) {
            view = std::get<Reindex>(call_.node(location.reindex).payload).apply(view);
        }
        plane = {static_cast<std::byte*>(view.data), view.strides};
        plane.strides.batch = view.shape.batch == 1 ? 0 : view.strides.batch;
        if (access.pattern == ir::Pattern::uniform) {
            plane.strides.row = plane.strides.pixel = 0;
        }
    } else {
        plane = location.from == Location::From::load ? call_.loads[location.index].plane
                                                      : call_.roots[location.index].plane;
    }
    plane.data += location.first_channel * plane.strides.channel;
    if (location.transposed) {
        std::swap(plane.strides.row, plane.strides.pixel);
    }
    if (location.per_pixel && flattened_channels > 1 && access.pattern != ir::Pattern::uniform) {
        plane.strides.pixel = plane.strides.channel;
    }
    return plane;
}

void Binding::locate(const ir::Stage& stage, const Locations& locations, int flattened_channels, std::byte* temporaries,
                     ir::Arguments& arguments) {
    const auto add = [&](const std::vector<Location>& places, const std::vector<ir::Access>& accesses) {
        for (std::size_t i = 0; i < places.size(); ++i) {
            planes_.push_back(plane(places[i], accesses[i], flattened_channels, temporaries));
        }
        return std::span(planes_).last(places.size());
    };
    arguments.loads = add(locations.loads, stage.loads);
    arguments.outputs = add(locations.outputs, stage.outputs);
    for (const auto& [entry, dtype, weight] : locations.scalars) {
        const graph::Node& node = call_.node(entry);
        scalars_.push_back(weight < 0 ? graph::bits_of(node, dtype) : node.footprint().weight_bits(weight, dtype));
    }
    arguments.scalars = std::span(scalars_).last(locations.scalars.size());
}

ir::AnyArguments Binding::arguments(const PlannedStage& planned, std::byte* temporaries) {
    planes_.clear();
    planes_.reserve(planned.own.loads.size() + planned.own.outputs.size() + planned.input.loads.size());
    scalars_.clear();
    scalars_.reserve(planned.own.scalars.size() + planned.input.scalars.size());
    const auto pixels_of = [](const Shape& shape) { return Domain{shape.batch, shape.height, shape.width}; };
    const Domain domain =
        planned.domain != Call::none ? call_.domains[planned.domain] : pixels_of(call_.node(planned.owner).shape);
    ir::Arguments arguments;
    arguments.batch = domain.batch;
    arguments.height = planned.transposed ? domain.width : domain.height;
    arguments.width = (planned.transposed ? domain.height : domain.width) * planned.flattened_channels;
    arguments.place_width = arguments.width;
    locate(ir::common(planned.stage), planned.own, planned.flattened_channels, temporaries, arguments);
    return std::visit(OfKind{*this, planned, temporaries, arguments, domain.regions}, planned.stage);
}

}  // namespace pixfuse::plan
