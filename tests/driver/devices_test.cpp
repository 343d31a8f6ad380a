// GPUs and drivers that the machine does not have. Each test runs in a child, which loads the stand-in for itself.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <string_view>

#include "pixfuse/error.hpp"
#include "pixfuse/stream.hpp"
#include "support/process.hpp"

namespace pixfuse::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

template <class... Args>
void call_stand_in(const char* name, Args... args) {
    reinterpret_cast<void (*)(Args...)>(dlsym(dlopen(STAND_IN_DRIVER, RTLD_NOW), name))(args...);
}

class OtherGpus : public testing::Test {
protected:
    void SetUp() override {
        if (std::string_view(OLDEST_NVRTC_DIR).empty()) {
            GTEST_SKIP() << "PIXFUSE_OLDEST_NVRTC_DIR was not given to CMake";
        }
    }

    /// NVRTC 12.0 is the last that is looked for, so that the machine's own is found first if it suits.
    static void with_gpus(int driver_version, const std::vector<int>& architectures, void (*checks)()) {
        EXPECT_TRUE(holds_in_a_child([&] {
            call_stand_in<int, const std::vector<int>&>("stand_in_for", driver_version, architectures);
            add_nvrtc_folder("/usr/local/cuda/lib64");
            add_nvrtc_folder(OLDEST_NVRTC_DIR);
            checks();
            return true;
        }));
    }
};

TEST_F(OtherGpus, PascalAndMaxwellAreRefusedAndTheCpuIsChosen) {
    for (const int architecture : {52, 61}) {
        with_gpus(12040, {architecture}, [] {
            EXPECT_THAT(cuda_info().problem, HasSubstr("needs 7.0 or higher"));
            EXPECT_EQ(Stream::best().device(), Device::cpu());
            EXPECT_THAT([] { Stream::cuda(); }, ThrowsMessage<DeviceError>(HasSubstr("needs 7.0 or higher")));
        });
    }
}

TEST_F(OtherGpus, ANewGpuIsChosenBesideOneThatIsTooOld) {
    with_gpus(13000, {61, 86}, [] {
        const CudaInfo info = cuda_info();
        EXPECT_EQ(info.problem, "");
        EXPECT_THAT(info.gpus.at(0).problem, HasSubstr("compute capability 6.1"));
        EXPECT_EQ(Stream::best().device(), Device::cuda(1));
    });
}

TEST_F(OtherGpus, AV100OrAnOldDriverTakesNvrtc12) {
    const auto takes_12 = [] {
        EXPECT_EQ(cuda_info().problem, "");
        EXPECT_THAT(cuda_info().nvrtc_version, StartsWith("12."));
    };
    with_gpus(13000, {70}, takes_12);
    with_gpus(12020, {90}, takes_12);
}

TEST_F(OtherGpus, TheCurrentDeviceIsCudasOwn) {
    with_gpus(13000, {90, 90, 90}, [] {
        EXPECT_EQ(current_cuda_device(), 0);
        call_stand_in("stand_in_select", 2);
        EXPECT_EQ(current_cuda_device(), 2);
        const Stream stream = Stream::cuda(0);
        EXPECT_EQ(current_cuda_device(), 2);
        set_current_cuda_device(1);
        EXPECT_EQ(current_cuda_device(), 1);
        EXPECT_THROW(set_current_cuda_device(3), DeviceError);
    });
}

}  // namespace
}  // namespace pixfuse::test
