#pragma once

// Binding an operation. `define` takes a function from the types in parameters.hpp to an expression or a group of them,
// and adds what every function shares: dtype=, out=, layout=, stream=, and running at once.

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "binding/parameters.hpp"
#include "binding/tree.hpp"
#include "pixfuse/filters/linear.hpp"
#include "pixfuse/filters/neighbors.hpp"
#include "pixfuse/quality.hpp"

namespace pixfuse::python {

struct Operation {
    using Arguments = std::span<const nb::handle>;

    /// Builds the results as `pixfuse.Expr`s. The arguments are the operation's own, then the dtype.
    using Build = std::function<nb::object(Call&, Arguments, const std::vector<const char*>& names)>;

    const char* name;
    Yields yields;
    std::vector<const char*> names;
    Build build;
    bool always_lazy = false;

    /// What the Python function does: build its results, and perhaps evaluate them. The arguments are the operation's
    /// own, then the dtype and the layout.
    nb::object operator()(Arguments arguments, nb::handle out, nb::handle stream) const;
};

namespace detail {

template <class T>
struct Result {
    using Given = Any;
};

// clang-format off
template <> struct Result<Place<StatExpr>> { static constexpr const char* name = "Place"; };
template <class T> struct Result<MeanStd<T>> {
    static constexpr const char* name = "MeanStd";
    using Given = Annotated<"pixfuse._types.MeanStd">;
};
template <> struct Result<MinMax<StatExpr>> {
    static constexpr const char* name = "MinMax";
    using Given = Annotated<"pixfuse._types.MinMax">;
};
template <> struct Result<MinMaxLoc<StatExpr>> {
    static constexpr const char* name = "MinMaxLoc";
    using Given = Annotated<"pixfuse._types.MinMaxLoc">;
};
template <> struct Result<Comparison<StatExpr>> {
    static constexpr const char* name = "Comparison";
    using Given = Annotated<"pixfuse._types.Comparison">;
};
template <> struct Result<Gradient> {
    static constexpr const char* name = "Gradient";
    using Given = Annotated<"pixfuse._types.Gradient">;
};
template <> struct Result<Coordinates> {
    static constexpr const char* name = "Place";
    using Given = Annotated<"pixfuse._types.Place">;
};
// clang-format on

inline auto fields(const Gradient& g) { return std::tie(g.dx, g.dy); }
inline auto fields(const Coordinates& g) { return std::tie(g.x, g.y); }
inline auto fields(const Place<StatExpr>& g) { return std::tie(g.x, g.y); }
inline auto fields(const MeanStd<Expr>& g) { return std::tie(g.mean, g.std); }
inline auto fields(const MeanStd<StatExpr>& g) { return std::tie(g.mean, g.std); }
inline auto fields(const MinMax<StatExpr>& g) { return std::tie(g.min, g.max); }
inline auto fields(const MinMaxLoc<StatExpr>& g) { return std::tie(g.min, g.max, g.min_loc, g.max_loc); }
inline auto fields(const Comparison<StatExpr>& g) {
    return std::tie(g.pixels, g.inf, g.l1, g.l2, g.mse, g.psnr, g.differing, g.worst, g.passed, g.ssim);
}

/// One result in `dtype`, which in a group of statistics applies only to the floats.
nb::object wrap_one(const Call& call, Expr result, std::optional<DType> dtype, bool in_group);

template <class T>
nb::object wrap(const Call& call, const T& result, std::optional<DType> dtype, bool in_group = false) {
    if constexpr (std::is_base_of_v<Expr, T>) {
        return wrap_one(call, result, dtype, in_group);
    } else if constexpr (std::is_same_v<T, std::vector<Expr>>) {
        nb::list parts;
        for (const Expr& part : result) {
            parts.append(wrap_one(call, part, dtype, false));
        }
        return nb::tuple(parts);
    } else {
        constexpr bool are_images = std::is_same_v<T, Gradient> || std::is_same_v<T, Coordinates>;
        static const nb::handle type = record(Result<T>::name).release();
        const auto make = [&](const auto&... part) { return nb::make_tuple(wrap(call, part, dtype, !are_images)...); };
        return pack(type, std::apply(make, fields(result)));
    }
}

template <class R, class... P, std::size_t... Index>
Operation::Build builder(R (*function)(P...), std::index_sequence<Index...> /*positions*/) {
    return [function](Call& call, Operation::Arguments arguments, const std::vector<const char*>& names) {
        // Braces read the arguments in order, so that a mask is read after its image.
        std::tuple<std::decay_t<P>...> values{
            Parameter<std::decay_t<P>>::read(call, arguments[Index], names[Index])...};
        const auto dtype = Parameter<std::optional<DType>>::read(call, arguments.back(), "dtype");
        return wrap(call, std::apply(function, std::move(values)), dtype);
    };
}

template <class Annotation>
void add_name(std::vector<const char*>& names, const Annotation& annotation) {
    if constexpr (requires { annotation.name_; }) {
        names.push_back(annotation.name_);
    }
}

}  // namespace detail

/// An operation that lives as long as the process.
template <class R, class... P>
Operation& make_operation(const char* name, Yields yields, R (*function)(P...), std::vector<const char*> names) {
    return *new Operation{name, yields, std::move(names), detail::builder(function, std::index_sequence_for<P...>{})};
}

/// `annotations` are nanobind's, and end among the keyword-only parameters. If the operation has a dtype parameter of
/// its own, the shared `dtype=` is not added.
template <class R, class... P, class... Annotations>
Operation& define(nb::module_& module, const char* name, Yields yields, R (*function)(P...), const char* doc,
                  const Annotations&... annotations) {
    using namespace nb::literals;
    using Result = typename detail::Result<R>::Given;
    std::vector<const char*> names;
    (detail::add_name(names, annotations), ...);
    Operation* operation = &make_operation(name, yields, function, std::move(names));
    const auto add = [&](const auto& callable, const auto&... dtype) {
        module.def(name, callable, annotations..., dtype..., "out"_a = nb::none(), "layout"_a = nb::none(),
                   "stream"_a = nb::none(), doc);
    };
    const auto run = [operation](const typename Parameter<std::decay_t<P>>::Given&... own, const DTypeLike& dtype,
                                 const Outputs& out, const LayoutName& layout, const StreamLike& stream) {
        const nb::handle arguments[] = {own.object..., dtype.object, layout.object};
        return Result{(*operation)(arguments, out.object, stream.object)};
    };
    if constexpr (((std::is_same_v<P, DType> || std::is_same_v<P, std::optional<DType>>) || ...)) {
        add([run](const typename Parameter<std::decay_t<P>>::Given&... own, const Outputs& out,
                  const LayoutName& layout,
                  const StreamLike& stream) { return run(own..., {nb::none()}, out, layout, stream); });
    } else {
        add(run, "dtype"_a = nb::none());
    }
    return *operation;
}

}  // namespace pixfuse::python
