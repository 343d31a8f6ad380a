#include "binding/evaluate.hpp"

#include "arrays/ordering.hpp"
#include "arrays/owned_array.hpp"
#include "binding/work.hpp"
#include "pixfuse/eval.hpp"

namespace pixfuse::python {
namespace {

void check_writable(const BorrowedArray& borrowed, Argument argument) {
    if (borrowed.array.read_only) {
        argument.bad_value("is read-only; {}", borrowed.framework->immutable
                                                   ? "these arrays are immutable, so leave it out"
                                                   : "pass a writable array");
    }
}

/// The caller's outputs, which it appends to `held`.
std::vector<Pixels> given_outputs(Work& work, nb::handle out, std::vector<BorrowedArray>& held) {
    const Argument argument{work.operation, "out"};
    std::vector<nb::object> arrays;
    for_each_leaf(out, [&](nb::handle leaf) { arrays.push_back(nb::borrow(leaf)); });
    if (arrays.size() != work.exprs.size()) {
        argument.bad_value("must hold one array for each result, so {}, but holds {}", work.exprs.size(),
                           arrays.size());
    }
    std::vector<Pixels> outputs;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        BorrowedArray& borrowed = held.emplace_back(arrays[index], argument);
        check_writable(borrowed, argument);
        work.add(borrowed, argument.name);
        Axes axes = work.axes[index];
        // A tensor of one item may fill (C, H, W), such as one frame of a clip.
        if (axes.kind == Axes::Kind::image && axes.channels && borrowed.array.rank == 3 &&
            work.exprs[index].shape().batch == 1) {
            axes.batch = false;
        }
        const Array needed = shaped(axes, work.exprs[index].shape());
        if (axes.kind == Axes::Kind::number) {
            axes = axes_of(borrowed.array, {axes.order}, argument);
        } else if (borrowed.array.rank != needed.rank || borrowed.array.shape != needed.shape) {
            argument.bad_value("has shape {}, but the result has shape {}", show(borrowed.array.shape_tuple()),
                               show(needed.shape_tuple()));
        }
        outputs.push_back(pixels_of(borrowed, view_of(borrowed.array, axes)));
    }
    return outputs;
}

/// New arrays from the first framework among the operands, or else `pixfuse.Image`s. It appends them to `held`.
std::vector<Pixels> new_outputs(const Work& work, const StreamHandle& stream_handle, std::vector<BorrowedArray>& held) {
    const auto first =
        std::find_if(work.borrowed_arrays.begin(), work.borrowed_arrays.end(), [&](const BorrowedArray* borrowed) {
            return borrowed->framework->allocates() &&
                   (!borrowed->may_be_on_host || borrowed == work.borrowed_arrays.front());
        });
    std::vector<Pixels> outputs;
    outputs.reserve(work.exprs.size());
    for (std::size_t index = 0; index < work.exprs.size(); ++index) {
        Array like = shaped(work.axes[index], work.exprs[index].shape());
        like.dtype = work.exprs[index].dtype();
        like.device = work.device();
        const nb::object array = first != work.borrowed_arrays.end() ? (*first)->framework->allocate(like)
                                                                     : nb::cast(OwnedArray(like, stream_handle));
        const BorrowedArray& borrowed = held.emplace_back(array, like, Argument{work.operation, "the result"});
        outputs.push_back(pixels_of(borrowed, view_of(borrowed.array, work.axes[index])));
    }
    return outputs;
}

Workspace workspace_of(const BorrowedArray& borrowed, Argument argument) {
    check_writable(borrowed, argument);
    if (borrowed.array.rank != 1 ||
        (borrowed.array.shape[0] > 1 && borrowed.array.strides[0] != size_of(borrowed.array.dtype))) {
        argument.bad_value("must be a contiguous array of one dimension, but has shape {}",
                           show(borrowed.array.shape_tuple()));
    }
    return {borrowed.array.data, static_cast<std::size_t>(borrowed.array.shape[0] * size_of(borrowed.array.dtype))};
}

}  // namespace

void refuse_stream_for_expression(const char* operation, nb::handle stream) {
    if (!stream.is_none()) {
        Argument{operation, "stream"}.bad_type("has no effect on an expression, which runs later; pass it to px.eval");
    }
}

nb::object evaluate(nb::handle results, const EvaluateOptions& options) {
    Work work(options.operation, results);
    if (!options.fresh) {
        work.refresh();
    }

    // Reserved in full, because `work` points into it.
    std::vector<BorrowedArray> held;
    held.reserve(work.exprs.size() + 1);
    std::vector<Pixels> outputs;
    if (!options.out.is_none()) {
        outputs = given_outputs(work, options.out, held);
    }
    std::optional<Workspace> workspace;
    if (!options.workspace.is_none()) {
        const Argument argument{options.operation, "workspace"};
        BorrowedArray& borrowed = held.emplace_back(options.workspace, argument);
        work.add(borrowed, argument.name);
        workspace = workspace_of(borrowed, argument);
    }
    const Ordering ordering(options.operation, work.device(), work.borrowed_arrays, options.stream);
    std::size_t next = held.size();
    if (options.out.is_none()) {
        outputs = new_outputs(work, ordering.stream_handle(), held);
    }

    const OwnedArray* scratch = workspace ? held[next - 1].owned : nullptr;
    ordering.run([&](const Stream& stream) {
        if (scratch != nullptr) {
            static_cast<void>(scratch->storage.view(stream));
        }
        workspace ? eval_all_into(stream, outputs, work.exprs, *workspace) : eval_all_into(stream, outputs, work.exprs);
    });

    if (!options.out.is_none()) {
        next = 0;
        for (const BorrowedArray& borrowed : std::span(held).first(outputs.size())) {
            if (!borrowed.framework->mark_written.is_none()) {
                borrowed.framework->mark_written(borrowed.object);
            }
        }
    }
    return map_leaves(results, [&](nb::handle) { return held[next++].object; });
}

}  // namespace pixfuse::python
