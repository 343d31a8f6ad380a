#include "evaluate.hpp"

#include <nanobind/stl/string.h>

#include "dtypes.hpp"
#include "gil.hpp"
#include "module.hpp"
#include "operation.hpp"
#include "ordering.hpp"
#include "owned_array.hpp"
#include "pixfuse/eval.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

/// The expressions of a tree, and the arrays involved.
struct Work {
    Work(const char* name, nb::handle results) : operation(name) {
        walk(results, [&](nb::handle leaf) {
            const Expression* expression = as_expression(leaf);
            if (expression == nullptr) {
                Argument{operation, "a result"}.bad_type("must be an expression, but has type {}", class_of(leaf));
            }
            exprs.push_back(expression->expr);
            axes.push_back(expression->axes);
            for (const auto& source : expression->sources) {
                add(*source, "an operand");
            }
        });
    }

    void add(Source& source, const char* name) {
        const bool is_excused = source.may_be_on_host && !source.array.device.is_cuda();
        if (!sources.empty() && source.array.device != device() && !is_excused) {
            Argument{operation, name}.bad_value("is on {}, but an operand is on {}; move them to one device",
                                                name_of(source.array.device), name_of(device()));
        }
        if (std::find(sources.begin(), sources.end(), &source) == sources.end()) {
            sources.push_back(&source);
        }
    }

    [[nodiscard]] Device device() const {
        if (sources.empty()) {
            Argument{operation, "the operands"}.bad_type("must include an array");
        }
        return sources.front()->array.device;
    }

    const char* operation;
    std::vector<Expr> exprs;
    std::vector<Axes> axes;
    std::vector<Source*> sources;
};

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
        Source& source = held.emplace_back(array, Framework::of(array), Argument{work.operation, "the result"}, true);
        // Even an immutable array can be written while nothing else has seen it.
        source.array.read_only = false;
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

/// Gives an image the axes that `layout` names.
void rearrange(Expression& result, nb::handle layout, const char* operation) {
    const Layout wanted = read_layout(layout, operation);
    Axes& axes = result.axes;
    axes.order = wanted.order;
    if (axes.form != Axes::Form::image) {
        return;
    }
    const bool stack = wanted.order == AxisOrder::no_channels;
    const Shape shape = result.expr.shape();
    axes.batch = stack || wanted.rank == 4;
    axes.channels = !stack && wanted.rank > 2;
    if ((!axes.batch && shape.batch != 1) || (!axes.channels && shape.channels != 1)) {
        Argument{operation, "layout"}.bad_value("{} has too few axes for {} images of {} channels", show(layout),
                                                shape.batch, shape.channels);
    }
}

/// A tree of expressions for the arguments of `eval` and its kin, in `layout` and `dtype` if they are given.
nb::object expressions_of(const char* operation, const nb::args& results, nb::handle layout, nb::handle dtype) {
    if (tracer != nullptr) {
        Argument{operation, "an expression"}.bad_type("cannot be run inside a fused function; return it instead");
    }
    if (results.empty()) {
        Argument{operation, "the arguments"}.bad_type("must include an expression");
    }
    return map_leaves(results.size() == 1 ? nb::handle(results[0]) : nb::handle(results), [&](nb::handle leaf) {
        if (as_expression(leaf) != nullptr && layout.is_none() && dtype.is_none()) {
            return nb::borrow(leaf);
        }
        Call call(operation, layout);
        const auto type = Parameter<std::optional<DType>>::read(call, dtype, "dtype");
        nb::object result = detail::wrap(call, call.operand(leaf, "a result"), type);
        if (!layout.is_none()) {
            rearrange(*nb::inst_ptr<Expression>(result), layout, operation);
        }
        return result;
    });
}

/// Binds a function of the engine that takes expressions and runs nothing.
template <class R>
void bind_query(nb::module_& module, const char* name, R (*query)(const Stream&, std::span<const Expr>),
                const char* doc) {
    const auto callable = [name, query](const nb::args& results) {
        const nb::object tree = expressions_of(name, results, nb::none(), nb::none());
        const Work work(name, tree);
        const Stream stream = default_stream(work.device()).stream;
        const WithoutGil release;
        return query(stream, work.exprs);
    };
    module.def(name, callable, "results"_a, doc);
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
        for (Source* source : work.sources) {
            source->refresh(options.operation);
        }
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

void bind_evaluation(nb::module_& module) {
    module.def(
        "eval",
        [](const nb::args& results, const DTypeLike& dtype, const Outputs& out, const LayoutName& layout,
           const StreamLike& stream, const ArrayLike& workspace) {
            return Any{evaluate(expressions_of("eval", results, layout.object, dtype.object),
                                {"eval", out.object, stream.object, workspace.object})};
        },
        "results"_a, "dtype"_a = nb::none(), "out"_a = nb::none(), "layout"_a = nb::none(), "stream"_a = nb::none(),
        "workspace"_a = nb::none(),
        R"(Evaluate expressions together, in as few passes as they allow.

Parameters
----------
*results
    Expressions, or tuples, lists and dicts of them.
dtype : optional
    The dtype of every result, if not its own.
out : array or tuple of arrays, optional
    One array for each expression, of its shape and any dtype. A number as the expression fills it.
layout : str, optional
    The axes of the images returned, if not those of the operands.
stream : optional
    The CUDA stream, if not the framework's current one.
workspace : array, optional
    Scratch memory of at least `workspace_bytes`. With it and `out`, the call allocates nothing.

Returns
-------
An array for each expression, nested as they were; several arguments give a tuple.)");
    bind_query(module, "explain", explain_all,
               "The stages that `eval` would run, the bytes that each moves, and its program or generated source.");
    bind_query(module, "workspace_bytes", workspace_bytes_all,
               "The scratch that `eval` needs for these expressions. It allocates and runs nothing.");
    bind_query(module, "compile", compile_all, "Plan and compile these expressions now, and run nothing.");
}

}  // namespace pixfuse::python
