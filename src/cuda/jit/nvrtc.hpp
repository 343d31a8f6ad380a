#pragma once

// NVIDIA's run-time compiler, found and loaded when a kernel is first compiled.

#include <span>
#include <string>
#include <vector>

namespace pixfuse::cuda {

class Nvrtc {
public:
    /// The first NVRTC found that suits a driver of `driver_version` (13000 for 13.0) and a GPU of `architecture` (90
    /// for sm_90); 0 stands for any. Throws `DeviceError`, listing the places tried, if there is none.
    static const Nvrtc& get(int driver_version, int architecture = 0);

    [[nodiscard]] const std::string& version() const { return version_; }

    [[nodiscard]] const std::string& path() const { return path_; }

    /// "sm_90" for machine code, or "compute_90" for PTX if the GPU is newer than this NVRTC.
    [[nodiscard]] std::string target_for(int architecture) const;

    /// The options that every kernel is compiled with.
    [[nodiscard]] std::vector<std::string> options(const std::string& target) const;

    struct Output {
        std::string binary;
        std::string log;
    };

    [[nodiscard]] Output compile(const std::string& source, std::span<const std::string> options) const;

private:
    Nvrtc(void* library, std::string path);

    template <class... Args>
    int call(const char* name, Args... args) const;

    void* library_;
    std::string path_;
    std::string version_;
    int release_ = 0;  ///< 1204 for 12.4.
    std::vector<int> architectures_;
};

}  // namespace pixfuse::cuda
