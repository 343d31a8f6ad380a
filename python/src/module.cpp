#include "module.hpp"

#include <nanobind/stl/string.h>

#include "arrays/dtypes.hpp"
#include "gil.hpp"
#include "pixfuse/device.hpp"
#include "pixfuse/file.hpp"
#include "pixfuse/version.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

void translate(const std::exception_ptr& exception, void* /*payload*/) {
    // Unlike `PyErr_SetString`, this copes with a file's name that is not UTF-8.
    const auto raise = [](PyObject* type, const std::string& text) { PyErr_Format(type, "%s", text.c_str()); };
    try {
        std::rethrow_exception(exception);
    } catch (const InvalidArgument& error) {
        raise(PyExc_ValueError, with_python_names(error.what()));
    } catch (const OutOfMemory& error) {
        raise(PyExc_MemoryError, error.what());
    } catch (const FileError& error) {
        raise(PyExc_OSError, error.what());
    } catch (const Error& error) {
        raise(PyExc_RuntimeError, error.what());
    }
}

Annotated<"pixfuse._types.CudaInfo"> describe_cuda() {
    const CudaInfo info = [] {
        const WithoutGil release;
        return cuda_info();
    }();
    nb::list gpus;
    for (const GpuInfo& gpu : info.gpus) {
        gpus.append(record("GpuInfo")(gpu.index, gpu.name, gpu.architecture, gpu.multiprocessors, gpu.memory_bytes,
                                      gpu.problem));
    }
    return {record("CudaInfo")(gpus, info.driver_version, info.nvrtc_version, info.nvrtc_path, info.problem)};
}

Annotated<"pixfuse._types.CpuInfo"> describe_cpu() {
    const CpuInfo info = cpu_info();
    return {record("CpuInfo")(info.simd, info.threads)};
}

void bind_devices(nb::module_& module) {
    module.def("cpu_info", &describe_cpu, "The CPU's instruction set in use, and its threads.");
    module.def("cuda_info", &describe_cuda,
               "Load the driver and NVRTC, and report what was found. With no usable GPU, `problem` says what to do.");
    module.def("set_num_threads", &set_num_threads, "count"_a, nb::call_guard<WithoutGil>(),
               "Limit the threads that CPU work uses; 0 restores one for each core. Results do not depend on it.");
    module.def("add_nvrtc_folder", &add_nvrtc_folder, "folder"_a,
               "Look for NVRTC in `folder` before the system's places. Call it before the first GPU work.");
}

}  // namespace
}  // namespace pixfuse::python

NB_MODULE(_core, module) {
    using namespace pixfuse::python;
    // The frameworks may still hold exported images when the interpreter ends.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    module.attr("version") = nb::str(pixfuse::version.data(), pixfuse::version.size());
    bind_devices(module);
    bind_streams(module);
    bind_image(module);
    bind_expressions(module);
    bind_image_operations(module);
    bind_tensors(module);
    bind_statistics(module);
    bind_windows(module);
    bind_filters(module);
    bind_color(module);
    bind_evaluation(module);
    bind_summary(module);
    bind_fuse(module);
}
