#include "pixfuse/eval.hpp"

#include <algorithm>
#include <iterator>

#include "base/check.hpp"
#include "base/divide.hpp"
#include "base/overlap.hpp"
#include "runtime/job.hpp"
#include "runtime/placement.hpp"

namespace pixfuse {
namespace {

using detail::Buffer;
using detail::bytes_of;
using detail::Job;
using detail::Scratch;
using detail::Submission;
using plan::padded;

std::vector<Pixels> placeholders(const Stream& stream, std::span<const Expr> exprs, bool transposed = false) {
    std::vector<Pixels> outputs;
    outputs.reserve(exprs.size());
    for (const Expr& expr : exprs) {
        const graph::Node& node = graph::node_of("eval", expr);
        const Shape shape = transposed ? Reindex::transpose(node.shape).apply(node.shape) : node.shape;
        const AnyView view = detail::unplaced(node.form.dtype, shape, {.device = stream.device()});
        outputs.emplace_back(transposed ? view.transpose() : view);
    }
    return outputs;
}

/// An integral's pixels start at its second column, so that is the one to align.
Image new_table(const Submission& submission, const graph::Node& node) {
    constexpr std::int64_t alignment = 32;
    Shape shape = node.shape;
    shape.width = round_up(shape.width, alignment) + alignment;
    return new_image(submission, shape, node.form.dtype).crop({alignment - 1, 0, node.shape.width, shape.height});
}

bool is_wide_table(const graph::Node& node) {
    return node.form.kind == graph::Kind::reduction && node.form.grouping == graph::Grouping::prefix &&
           node.shape.width > 1024 && node.shape.width < max_side / 2;
}

/// Outputs that `detours` marks are written to scratch, and copied to their places when all has been read.
void run_with_detours(const Submission& submission, std::span<const Pixels> outputs, std::span<const Expr> exprs,
                      std::optional<Workspace> workspace, const std::vector<bool>& detours) {
    const Stream& stream = submission.stream;
    std::vector<Pixels> targets(outputs.begin(), outputs.end());
    std::size_t detour_bytes = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (detours[i]) {
            targets[i] = detail::unplaced(outputs[i].view.dtype, outputs[i].view.shape, {.device = stream.device()});
            detour_bytes += padded(bytes_of(targets[i].view));
        }
    }
    const Scratch scratch(submission, workspace, detour_bytes + Job(stream, targets, exprs).scratch_bytes());
    std::byte* next = scratch.data();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (detours[i]) {
            targets[i].view.data = std::exchange(next, next + padded(bytes_of(targets[i].view)));
        }
    }
    Job(stream, targets, exprs).run(submission, targets, next);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (detours[i]) {
            const Expr copy = targets[i].view;
            Job(stream, outputs.subspan(i, 1), {&copy, 1}).run(submission, outputs.subspan(i, 1), nullptr);
        }
    }
}

/// Which outputs need not be compared with each input and each other output. A few are compared sooner than sorted.
std::vector<bool> lone_outputs(const Job& job, std::span<const Pixels> outputs) {
    if (outputs.size() <= 4) {
        return {};
    }
    std::vector<AnyView> views(outputs.size());
    std::ranges::transform(outputs, views.begin(), &Pixels::view);
    std::ranges::copy(job.inputs(), std::back_inserter(views));
    return stand_alone(views);
}

void run_into(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs,
              std::optional<Workspace> workspace) {
    for (const Pixels& output : outputs) {
        check_output("eval", output.view);
    }
    Job job(stream, outputs, exprs);
    const Submission submission(stream);
    const std::vector<bool> alone = lone_outputs(job, outputs);
    std::vector<bool> detours;
    for (int i = 0; i < std::ssize(outputs); ++i) {
        if (!alone.empty() && alone[i]) {
            continue;
        }
        const auto overlaps = [&](const Pixels& earlier) { return may_overlap(outputs[i].view, earlier.view); };
        if (job.clobbers_input(i, outputs[i].view) || std::ranges::any_of(outputs.first(i), overlaps)) {
            detours.resize(outputs.size());
            detours[i] = true;
        }
    }
    if (detours.empty()) {
        job.run(submission, outputs, Scratch(submission, workspace, job.scratch_bytes()).data());
    } else {
        run_with_detours(submission, outputs, exprs, workspace, detours);
    }
}

}  // namespace

std::vector<Image> eval_all(const Stream& stream, std::span<const Expr> exprs) {
    const Submission submission(stream);
    const auto statistic_bytes = [](const graph::Node& node) -> std::size_t {
        return node.form.extent == graph::Extent::pixels ? 0 : node.shape.samples() * sizeof(double);
    };
    // Statistics are small, so all of a call's share one allocation.
    std::size_t bytes = 0;
    for (const Expr& expr : exprs) {
        bytes += statistic_bytes(graph::node_of("eval", expr));
    }
    const auto shared = bytes == 0 ? nullptr : std::make_shared<Buffer>("eval", submission, bytes);

    std::vector<Image> images;
    images.reserve(exprs.size());
    std::byte* next = shared ? shared->data() : nullptr;
    for (const Expr& expr : exprs) {
        const graph::Node& node = *expr.node();
        if (statistic_bytes(node) != 0) {
            const std::int64_t sample = size_of(node.form.dtype);
            const std::int64_t pixel = sample * node.shape.channels;
            images.emplace_back(
                AnyView{next, node.form.dtype, node.shape, {pixel, pixel, sample, pixel}, stream.device()}, shared);
            next += statistic_bytes(node);
        } else {
            images.push_back(is_wide_table(node) ? new_table(submission, node)
                                                 : new_image(submission, node.shape, node.form.dtype));
        }
    }
    const std::vector<Pixels> outputs(images.begin(), images.end());
    Job job(stream, outputs, exprs);
    job.run(submission, outputs, Scratch(submission, {}, job.scratch_bytes()).data());
    return images;
}

void eval_all_into(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs) {
    run_into(stream, outputs, exprs, {});
}

void eval_all_into(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs,
                   Workspace workspace) {
    run_into(stream, outputs, exprs, workspace);
}

std::size_t workspace_bytes_all(const Stream& stream, std::span<const Expr> exprs) {
    // An output's layout decides whether a stage joins its rows and flattens its channels, or is transposed.
    return std::max(Job(stream, placeholders(stream, exprs), exprs).scratch_bytes(),
                    Job(stream, placeholders(stream, exprs, true), exprs).scratch_bytes());
}

void compile_all(const Stream& stream, std::span<const Expr> exprs) {
    Job(stream, placeholders(stream, exprs), exprs).compile();
}

std::string explain_all(const Stream& stream, std::span<const Expr> exprs) {
    return Job(stream, placeholders(stream, exprs), exprs).explain();
}

}  // namespace pixfuse
