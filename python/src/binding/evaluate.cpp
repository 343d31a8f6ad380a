#include "binding/evaluate.hpp"

#include "arrays/ordering.hpp"
#include "arrays/owned_array.hpp"
#include "binding/work.hpp"
#include "pixfuse/eval.hpp"

namespace pixfuse::python {
namespace {

void check_writable(const Source& source, Argument argument) {
    if (source.array.read_only) {
        argument.bad_value("is read-only; {}", source.framework->immutable
                                                   ? "these arrays are immutable, so leave it out"
                                                   : "pass a writable array");
    }
}

/// The caller's outputs, which it appends to `held`.
std::vector<Pixels> given_outputs(Work& work, nb::handle out, std::vector<Source>& held) {
    const Argument argument{work.operation, "out"};
    std::vector<nb::object> arrays;
    walk(out, [&](nb::handle leaf) { arrays.push_back(nb::borrow(leaf)); });
    if (arrays.size() != work.exprs.size()) {
        argument.bad_value("must hold one array for each result, so {}, but holds {}", work.exprs.size(),
                           arrays.size());
    }
    std::vector<Pixels> outputs;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        Source& source = held.emplace_back(arrays[index], argument);
        check_writable(source, argument);
        work.add(source, argument.name);
        Axes axes = work.axes[index];
        // A tensor of one item may fill (C, H, W), such as one frame of a clip.
        if (axes.form == Axes::Form::image && axes.channels && source.array.rank == 3 &&
            work.exprs[index].shape().batch == 1) {
            axes.batch = false;
        }
        const Array needed = shaped(axes, work.exprs[index].shape());
        if (axes.form == Axes::Form::number) {
            axes = axes_of(source.array, {axes.order}, argument);
        } else if (source.array.rank != needed.rank || source.array.shape != needed.shape) {
            argument.bad_value("has shape {}, but the result has shape {}", show(source.array.shape_tuple()),
                               show(needed.shape_tuple()));
        }
        outputs.push_back(pixels_of(source, view_of(source.array, axes)));
    }
    return outputs;
}

/// New arrays from the first framework among the operands, or else `pixfuse.Image`s. It appends them to `held`.
std::vector<Pixels> new_outputs(const Work& work, const Lane& lane, std::vector<Source>& held) {
    const auto first = std::find_if(work.sources.begin(), work.sources.end(), [&](const Source* source) {
        return source->framework->allocates() && (!source->may_be_on_host || source == work.sources.front());
    });
    std::vector<Pixels> outputs;
    outputs.reserve(work.exprs.size());
    for (std::size_t index = 0; index < work.exprs.size(); ++index) {
        Array like = shaped(work.axes[index], work.exprs[index].shape());
        like.dtype = work.exprs[index].dtype();
        like.device = work.device();
        const nb::object array =
            first != work.sources.end() ? (*first)->framework->allocate(like) : nb::cast(OwnedArray(like, lane));
        const Source& source = held.emplace_back(array, like, Argument{work.operation, "the result"});
        outputs.push_back(pixels_of(source, view_of(source.array, work.axes[index])));
    }
    return outputs;
}

Workspace workspace_of(const Source& source, Argument argument) {
    check_writable(source, argument);
    if (source.array.rank != 1 ||
        (source.array.shape[0] > 1 && source.array.strides[0] != size_of(source.array.dtype))) {
        argument.bad_value("must be a contiguous array of one dimension, but has shape {}",
                           show(source.array.shape_tuple()));
    }
    return {source.array.data, static_cast<std::size_t>(source.array.shape[0] * size_of(source.array.dtype))};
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
    std::vector<Source> held;
    held.reserve(work.exprs.size() + 1);
    std::vector<Pixels> outputs;
    if (!options.out.is_none()) {
        outputs = given_outputs(work, options.out, held);
    }
    std::optional<Workspace> workspace;
    if (!options.workspace.is_none()) {
        const Argument argument{options.operation, "workspace"};
        Source& source = held.emplace_back(options.workspace, argument);
        work.add(source, argument.name);
        workspace = workspace_of(source, argument);
    }
    const Ordering ordering(options.operation, work.device(), work.sources, options.stream);
    std::size_t next = held.size();
    if (options.out.is_none()) {
        outputs = new_outputs(work, ordering.lane(), held);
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
        for (const Source& source : std::span(held).first(outputs.size())) {
            if (!source.framework->mark_written.is_none()) {
                source.framework->mark_written(source.object);
            }
        }
    }
    return map_leaves(results, [&](nb::handle) { return held[next++].object; });
}

}  // namespace pixfuse::python
