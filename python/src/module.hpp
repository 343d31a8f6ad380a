#pragma once

#include <nanobind/nanobind.h>

namespace pixfuse::python {

void bind_streams(nanobind::module_& module);
void bind_image(nanobind::module_& module);
void bind_expressions(nanobind::module_& module);
void bind_image_operations(nanobind::module_& module);
void bind_tensors(nanobind::module_& module);
void bind_statistics(nanobind::module_& module);
void bind_windows(nanobind::module_& module);
void bind_filters(nanobind::module_& module);
void bind_color(nanobind::module_& module);
void bind_evaluation(nanobind::module_& module);
void bind_summary(nanobind::module_& module);
void bind_fuse(nanobind::module_& module);

}  // namespace pixfuse::python
