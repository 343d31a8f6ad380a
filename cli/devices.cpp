// pixfuse devices

#include <fmt/format.h>

#include "command.hpp"
#include "common/words.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::cli {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Report list_devices() {
    const CpuInfo cpu = cpu_info();
    const CudaInfo cuda = cuda_info();
    std::string text = fmt::format("cpu     {}, {}\n", counted(cpu.threads, "thread"), cpu.simd);
    Json gpus = Json::array();
    for (const GpuInfo& gpu : cuda.gpus) {
        const std::string device = name_of(Device::cuda(gpu.index));
        text += fmt::format("{:<8}{}, sm_{}, {} multiprocessors, {:.1f} GiB\n", device, gpu.name, gpu.architecture,
                            gpu.multiprocessors, static_cast<double>(gpu.memory_bytes) / (1 << 30));
        gpus.push_back({{"device", device},
                        {"name", gpu.name},
                        {"architecture", gpu.architecture},
                        {"multiprocessors", gpu.multiprocessors},
                        {"memory_bytes", gpu.memory_bytes}});
    }
    text += fmt::format("driver  {}\n", cuda.driver_version.empty() ? "not found" : "CUDA " + cuda.driver_version);
    text += fmt::format("nvrtc   {}\n",
                        cuda.nvrtc_version.empty() ? "not found" : cuda.nvrtc_version + ", " + cuda.nvrtc_path);
    if (!cuda.problem.empty()) {
        text += fmt::format("\n{}\n", cuda.problem);
    }
    const Json json{
        {"cpu", {{"simd", cpu.simd}, {"threads", cpu.threads}}}, {"gpus", gpus},
        {"driver_version", text_or_null(cuda.driver_version)},   {"nvrtc_version", text_or_null(cuda.nvrtc_version)},
        {"nvrtc_path", text_or_null(cuda.nvrtc_path)},           {"problem", text_or_null(cuda.problem)}};
    return {json, text};
}

}  // namespace

Action define_devices(CLI::App& command) {
    command.description("List the CPU and the GPUs; if no GPU can be used, say why and what to do");
    command.footer("Having no GPU is not an error: the exit status is 0.");
    return list_devices;
}

}  // namespace pixfuse::cli
