#include "cuda/jit/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "base/fail.hpp"
#include "cuda/driver/exit_gate.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse {
namespace {

struct Search {
    std::mutex mutex;
    std::vector<std::filesystem::path> folders;
    /// By the newest major release that was allowed. The GPUs of one machine may need different ones.
    std::map<int, const cuda::Nvrtc*> found;
};

Search& search() {
    static Search& instance = *new Search;
    return instance;
}

}  // namespace

void add_nvrtc_folder(const std::string& folder) {
    const std::lock_guard lock(search().mutex);
    search().folders.emplace_back(folder);
}

namespace cuda {
namespace {

namespace fs = std::filesystem;

constexpr int status_out_of_memory = 1;
constexpr int status_no_builtins = 7;

/// The empty path stands for the loader's own search.
std::vector<fs::path> places() {
    std::vector<fs::path> all = search().folders;
    if (const char* folder = std::getenv("PIXFUSE_NVRTC_DIR")) {
        all.emplace(all.begin(), folder);
    }
    all.emplace_back();
    if (const char* home = std::getenv("CUDA_HOME")) {
        all.push_back(fs::path(home) / "lib64");
    }
    all.emplace_back("/usr/local/cuda/lib64");
    return all;
}

/// NVRTC opens its builtins by bare name, which finds the ones beside it only if they are loaded already.
void load_builtins(const fs::path& folder, int major) {
    std::error_code error;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, error)) {
        if (file.path().filename().string().starts_with(fmt::format("libnvrtc-builtins.so.{}.", major))) {
            dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
        }
    }
}

}  // namespace

template <class... Args>
int Nvrtc::call(const char* name, Args... args) const {
    return reinterpret_cast<int (*)(Args...)>(dlsym(library_, name))(args...);
}

const Nvrtc& Nvrtc::get(int driver_version, int architecture) {
    // CUDA 13 dropped the GPUs before Turing.
    const bool needs_12 = (driver_version != 0 && driver_version < 13000) || (architecture != 0 && architecture < 75);
    const int newest = needs_12 ? 12 : 13;
    const std::lock_guard lock(search().mutex);
    const Nvrtc*& found = search().found[newest];
    if (found != nullptr) {
        return *found;
    }
    const ExitGate::Pass pass(compiler_gate);
    std::vector<std::string> tried;
    for (const fs::path& folder : places()) {
        for (int major = newest; major >= 12; --major) {
            void* library = dlopen((folder / fmt::format("libnvrtc.so.{}", major)).c_str(), RTLD_NOW | RTLD_LOCAL);
            if (Dl_info where; library != nullptr && dladdr(dlsym(library, "nvrtcVersion"), &where) != 0) {
                load_builtins(fs::path(where.dli_fname).parent_path(), major);
                return *(found = new Nvrtc(library, where.dli_fname));
            }
        }
        tried.push_back(folder.empty() ? "the loader's path" : folder.string());
    }
    fail<DeviceError>(
        "cuda",
        "NVRTC, which compiles the GPU kernels, was not found (libnvrtc.so.{0}{1}) in {2}. Run "
        "pip install 'pixfuse[cu{0}]' for Python, or install the CUDA toolkit, or set PIXFUSE_NVRTC_DIR to "
        "the folder that has it",
        newest, newest == 13 ? " or .12" : "", fmt::join(tried, ", "));
}

Nvrtc::Nvrtc(void* library, std::string path) : library_(library), path_(std::move(path)) {
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    version_ = fmt::format("{}.{}", major, minor);
    release_ = 100 * major + minor;
    int count = 0;
    call("nvrtcGetNumSupportedArchs", &count);
    architectures_.resize(count);
    call("nvrtcGetSupportedArchs", architectures_.data());
}

std::string Nvrtc::target_for(int architecture) const {
    const auto next = std::ranges::upper_bound(architectures_, architecture);
    if (next == architectures_.begin()) {
        fail<DeviceError>("cuda", "NVRTC {} does not support compute capability {}.{}", version_, architecture / 10,
                          architecture % 10);
    }
    return fmt::format("{}_{}", next[-1] == architecture ? "sm" : "compute", next[-1]);
}

std::vector<std::string> Nvrtc::options(const std::string& target) const {
    // Contraction would make the GPU's float results differ from the CPU's.
    std::vector<std::string> all{"--gpu-architecture=" + target,
                                 "--std=c++17",
                                 "--fmad=false",
                                 "--device-int128",
                                 "--device-as-default-execution-space",
                                 "--ptxas-options=--warn-on-spills"};
    if (release_ >= 1204) {
        all.emplace_back("--minimal");  // Skips the declarations of textures and of the device runtime.
    }
    if (release_ >= 1209) {
        all.emplace_back("--no-cache");  // pixfuse has its own, and a hit in this one would hide the report of spills.
    }
    return all;
}

Nvrtc::Output Nvrtc::compile(const std::string& source, std::span<const std::string> options) const {
    const ExitGate::Pass pass(compiler_gate);
    // By default it changes the whole process's limit and then restores it, which two threads at once get wrong.
    std::vector<const char*> words{"--modify-stack-limit=false"};
    for (const std::string& option : options) {
        words.push_back(option.c_str());
    }
    void* handle = nullptr;
    if (call("nvrtcCreateProgram", &handle, source.c_str(), "pixfuse.cu", 0, nullptr, nullptr) != 0) {
        fail<OutOfMemory>("cuda", "NVRTC is out of memory");
    }
    const auto destroy = [this](void* program) { call("nvrtcDestroyProgram", &program); };
    const std::unique_ptr<void, decltype(destroy)> program(handle, destroy);
    const auto read = [&](const std::string& part) {
        std::size_t size = 0;
        call(("nvrtcGet" + part + "Size").c_str(), handle, &size);
        std::string text(size, '\0');
        call(("nvrtcGet" + part).c_str(), handle, text.data());
        return text;
    };
    const int status = call("nvrtcCompileProgram", handle, static_cast<int>(words.size()), words.data());
    std::string log = read("ProgramLog").c_str();  // NOLINT(readability-redundant-string-cstr): drops the final null.
    if (status == status_out_of_memory) {
        fail<OutOfMemory>("cuda", "NVRTC is out of memory");
    }
    if (status == status_no_builtins) {
        fail<DeviceError>("cuda", "{} needs the libnvrtc-builtins of its own release beside it: {}", path_, log);
    }
    if (status != 0 && log.find("parameter space") != std::string::npos) {
        fail("eval",
             "the expression reads too many images for one kernel of NVRTC {} (about {}): evaluate a part of it first",
             version_, release_ > 1200 ? 680 : 80);
    }
    if (status != 0) {
        fail<InternalError>("cuda", "NVRTC {} could not compile a kernel (status {}): {}", version_, status, log);
    }
    std::string binary = read("CUBIN");
    return {binary.empty() ? read("PTX") : std::move(binary), std::move(log)};
}

}  // namespace cuda
}  // namespace pixfuse
