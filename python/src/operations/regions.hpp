#pragma once

// regions=, box_format= and box_image=, which every statistic takes.

#include "binding/operation.hpp"
#include "operations/tensor_parameters.hpp"

namespace pixfuse::python {

/// (K, 4) boxes, which give the results an axis.
struct RegionRows : Expr {};

/// The image of each box, which takes the place of the results' batch axis.
struct RegionImages : Expr {};

template <>
struct Parameter<RegionRows> {
    using Given = Parameter<Lookup<4>>::Given;
    static RegionRows read(Call& call, nb::handle object, const char* name) {
        RegionRows rows{Parameter<Lookup<4>>::read(call, object, name)};
        if (rows.has_value()) {
            call.regions = rows.shape().height;
        }
        return rows;
    }
};

template <>
struct Parameter<RegionImages> {
    using Given = Parameter<Lookup<1>>::Given;
    static RegionImages read(Call& call, nb::handle object, const char* name) {
        call.regions_name_images = !object.is_none();
        return {Parameter<Lookup<1>>::read(call, object, name)};
    }
};

template <class Function, class R, class... P, class... Annotations>
void define_over_regions(R (*)(const Boxes&, P...), nb::module_& module, const char* name, Yields yields,
                         const char* doc, const Annotations&... annotations) {
    using namespace nb::literals;
    define(
        module, name, yields,
        +[](P... own, const RegionRows& rows, std::optional<BoxFormat> format, const RegionImages& images) {
            return Function()({rows, format, images}, own...);
        },
        doc, annotations..., "regions"_a = nb::none(), "box_format"_a = nb::none(), "box_image"_a = nb::none());
}

/// As `define`, for a lambda whose first parameter is the regions.
template <class Function, class... Rest>
void define_statistic(nb::module_& module, const char* name, Yields yields, Function function, const Rest&... rest) {
    define_over_regions<Function>(+function, module, name, yields, rest...);
}

}  // namespace pixfuse::python
