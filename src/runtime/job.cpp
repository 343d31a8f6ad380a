#include "runtime/job.hpp"

#include <algorithm>
#include <cstdint>

#include "core/check.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "ir/resample.hpp"
#include "plan/explain.hpp"
#include "runtime/placement.hpp"

namespace pixfuse::detail {
namespace {

void check_pair(Device device, const AnyView& output, const graph::Node& node) {
    const bool is_number = node.form.extent == graph::Extent::number;
    if (!is_number && node.device != device) {
        fail("eval", "the operands are on {}, but the stream is on the device {}: move them, or use a stream there",
             name_of(node.device), name_of(device));
    }
    if (output.device != device) {
        fail("eval", "the output is on {}, but the stream is on the device {}", name_of(output.device),
             name_of(device));
    }
    if (is_number ? node.shape.channels != 1 && node.shape.channels != output.shape.channels
                  : node.shape != output.shape) {
        fail("eval", "the output's shape is {}, but the result's is {} (height x width x channels)",
             describe(output.shape), describe(node.shape));
    }
    if ((output.dtype == DType::u64) != (node.form.dtype == DType::u64)) {
        fail("eval", "u64 is only copied, so a result of dtype {} cannot be stored as {}", name_of(node.form.dtype),
             name_of(output.dtype));
    }
}

std::shared_ptr<const Executable> plan_call(plan::Call& call, const Stream& stream, std::span<const Pixels> outputs,
                                            std::span<const Expr> exprs) {
    if (outputs.size() != exprs.size()) {
        fail("eval", "there are {} outputs for {} results", outputs.size(), exprs.size());
    }
    const Queue& queue = *stream.queue();
    for (std::size_t i = 0; i < exprs.size(); ++i) {
        check_pair(queue.device(), outputs[i].view, graph::node_of("eval", exprs[i]));
        call.add(exprs[i], outputs[i].view);
    }
    return executable_for(call, queue.backend(), queue.device());
}

/// Boxes on a GPU cannot be checked without waiting for it, so there a box of no image is empty.
void check_host_boxes(const plan::Call& call, const plan::Plan& plan) {
    const auto check = [](std::string_view operation, const ir::BoxList& boxes, std::int64_t count) {
        for (std::int64_t box = 0; boxes.frames.data != nullptr && box < count; ++box) {
            if (boxes.frame_of(box) < 0) {
                fail(operation, "box_image[{}] is {}, but it must be from 0 to {}, the last image", box,
                     boxes.frames.at(box, 0), boxes.frame_count - 1);
            }
        }
    };
    for (const plan::Domain& domain : call.domains) {
        if (domain.regions != nullptr && !domain.regions->on_gpu) {
            check("regions", domain.regions->list, domain.regions->count);
        }
    }
    for (const plan::Step& step : plan.steps) {
        if (step.source && step.stage.core.kind == ir::CoreKind::resample &&
            ir::ResampleForm::of(step.stage.core).boxes == ir::BoxesOn::host) {
            const graph::Node& node = call.node(step.core);
            check("to_tensor", static_cast<const ir::Resample*>(graph::core_of(node))->boxes.value(), node.shape.batch);
        }
    }
}

}  // namespace

Scratch::Scratch(const Submission& submission, std::optional<Workspace> workspace, std::size_t bytes) {
    if (bytes == 0) {
        return;
    }
    if (!workspace) {
        data_ = buffer_.emplace("eval", submission, bytes).data();
        return;
    }
    if (workspace->bytes < bytes) {
        fail("eval", "the workspace is too small: it has {} bytes, and this call needs {}", workspace->bytes, bytes);
    }
    if (workspace->data == nullptr || reinterpret_cast<std::uintptr_t>(workspace->data) % 16 != 0) {
        fail("eval", "the workspace must be aligned to 16 bytes and not null, but it is at {}", workspace->data);
    }
    data_ = static_cast<std::byte*>(workspace->data);
}

Job::Job(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs)
    : executable_(plan_call(call_, stream, outputs, exprs)), binding_(call_, executable_->plan) {}

std::vector<AnyView> Job::inputs() const {
    std::vector<AnyView> views;
    for (const plan::Call::Load& load : call_.loads) {
        for (const graph::Source& source : load.source->all()) {
            views.push_back(source.view);
        }
    }
    return views;
}

bool Job::clobbers_input(int output, const AnyView& view) const {
    // In place is safe for a store of the last stage, which reads each pixel before it writes it, unless it reads
    // neighbours too.
    const auto stored_last = [&] {
        const plan::Step& last = executable_->plan.steps.back();
        return !last.source && std::ranges::any_of(last.outputs, [&](const plan::Operand& operand) {
            return operand.from == plan::Operand::From::root && operand.index == output && operand.per_pixel;
        });
    };
    return std::ranges::any_of(call_.loads, [&](const plan::Call::Load& load) {
        return std::ranges::any_of(load.source->all(), [&](const graph::Source& source) {
            return may_overlap(view, source.view) && !(coincide(view, source.view) && source.sampling.plain() &&
                                                       load.access.pattern != ir::Pattern::uniform && stored_last());
        });
    });
}

std::size_t Job::scratch_bytes() {
    const auto& [plan, kernels] = *executable_;
    std::size_t most = 0;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const ir::Arguments arguments = binding_.arguments(plan.steps[i], placeholder());
        most = std::max(most, kernels[i]->scratch_bytes(arguments));
        if (kernels.size() == 1) {
            only_arguments_ = arguments;
        }
    }
    return binding_.temporary_bytes() + most;
}

void Job::run(const Submission& submission, std::span<const Pixels> outputs, std::byte* scratch) {
    check_host_boxes(call_, executable_->plan);
    for (const plan::Call::Load& load : call_.loads) {
        for (const graph::Source& source : load.source->all()) {
            if (source.buffer != nullptr) {
                source.buffer->use(submission, false);
            }
        }
    }
    const Buffer* previous = nullptr;
    for (const Pixels& output : outputs) {
        if (output.buffer != nullptr && output.buffer != std::exchange(previous, output.buffer)) {
            output.buffer->use(submission, true);
        }
    }
    const auto& [plan, kernels] = *executable_;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        ir::Arguments arguments = only_arguments_ ? *only_arguments_ : binding_.arguments(plan.steps[i], scratch);
        arguments.scratch = scratch == nullptr ? nullptr : scratch + binding_.temporary_bytes();
        arguments.capturing = submission.capturing;
        kernels[i]->run(submission.stream.queue()->backend(), arguments);
    }
}

void Job::compile() const {
    for (const std::unique_ptr<ir::Kernel>& kernel : executable_->kernels) {
        kernel->compile();
    }
}

std::string Job::explain() {
    const auto& [plan, kernels] = *executable_;
    std::string text = fmt::format("{} stage{}, {} bytes of scratch\n", kernels.size(), kernels.size() == 1 ? "" : "s",
                                   scratch_bytes());
    const std::vector<std::string> stages = plan::explain(call_, plan, placeholder());
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        text += "\n" + stages[i];
        if (const std::string source = kernels[i]->source(); !source.empty()) {
            text += "\n" + source;
        }
    }
    return text;
}

}  // namespace pixfuse::detail
