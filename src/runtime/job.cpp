#include "runtime/job.hpp"

#include <algorithm>
#include <cstdint>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "base/overlap.hpp"
#include "ir/resize.hpp"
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
    const auto check = [](std::string_view operation, const ir::Regions* boxes) {
        const bool named = boxes != nullptr && !boxes->on_gpu && boxes->list.frames.data != nullptr;
        for (int box = 0; named && box < boxes->count; ++box) {
            if (boxes->list.frame_of(box) < 0) {
                fail(operation, "box_image[{}] is {}, but it must be from 0 to {}, the last image", box,
                     boxes->list.frames.at(box, 0), boxes->list.frame_count - 1);
            }
        }
    };
    for (const plan::Domain& domain : call.domains) {
        check("regions", domain.regions);
    }
    for (const plan::PlannedStage& planned : plan.stages) {
        if (std::holds_alternative<ir::ResizeStage>(planned.stage)) {
            const auto& spec =
                std::get<std::shared_ptr<const ir::ResizeSpec>>(call.node(planned.neighbourhood).payload);
            check("to_tensor", spec->boxes ? &*spec->boxes : nullptr);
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
        const plan::PlannedStage& last = executable_->plan.stages.back();
        return last.neighbourhood == plan::Call::none && !ir::common(last.stage).stencil.is_used &&
               std::ranges::any_of(last.own.outputs, [&](const plan::Location& location) {
                   return location.from == plan::Location::From::root && location.index == output && location.per_pixel;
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
        const ir::AnyArguments arguments = binding_.arguments(plan.stages[i], placeholder());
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
        ir::AnyArguments arguments = only_arguments_ ? *only_arguments_ : binding_.arguments(plan.stages[i], scratch);
        ir::Arguments& common = ir::common(arguments);
        common.scratch = scratch == nullptr ? nullptr : scratch + binding_.temporary_bytes();
        common.capturing = submission.capturing;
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
        if (const std::vector<std::string> sources = kernels[i]->sources(); !sources.empty()) {
            text += "\n" + sources.front();
        }
    }
    return text;
}

}  // namespace pixfuse::detail
