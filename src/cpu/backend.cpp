#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>

#include "cpu/cpu.hpp"
#include "cpu/kernels.hpp"
#include "cpu/simd/loops.hpp"

namespace pixfuse::cpu {
namespace {

/// A kernel for the instruction set in use. Only tests ever change that, so the others hang off the first as a list.
class CpuKernel final : public ir::Kernel {
public:
    explicit CpuKernel(const ir::AnyStage& stage)
        : stage_(stage), kernel_(std::visit([](const auto& kind) { return make_kernel(kind); }, stage)) {}
    ~CpuKernel() override { delete other_.load(); }

    [[nodiscard]] std::size_t scratch_bytes(const ir::AnyArguments& arguments) const override {
        return kernel_->scratch_bytes(arguments);
    }

    void run(ir::Backend& backend, const ir::AnyArguments& arguments) const override {
        if (current_target() == target_) {
            kernel_->run(backend, arguments);
            return;
        }
        if (other_.load() == nullptr) {
            auto* made = new CpuKernel(stage_);
            if (CpuKernel* none = nullptr; !other_.compare_exchange_strong(none, made)) {
                delete made;
            }
        }
        other_.load()->run(backend, arguments);
    }

private:
    const ir::AnyStage& stage_;
    std::int64_t target_ = current_target();
    std::unique_ptr<ir::Kernel> kernel_;
    mutable std::atomic<CpuKernel*> other_ = nullptr;
};

class SteadyClock final : public ir::Clock {
public:
    void start() override { start_ = std::chrono::steady_clock::now(); }

    double elapsed_seconds() override {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class CpuBackend final : public ir::Backend {
public:
    [[nodiscard]] Device device() const override { return Device::cpu(); }
    [[nodiscard]] const ir::Capabilities& capabilities() const override { return cpu::capabilities; }

    [[nodiscard]] std::unique_ptr<ir::Kernel> make_kernel(const ir::AnyStage& stage) const override {
        return std::make_unique<CpuKernel>(stage);
    }

    [[nodiscard]] std::unique_ptr<ir::Clock> make_clock() override { return std::make_unique<SteadyClock>(); }

    [[nodiscard]] void* allocate(std::size_t bytes) override {
        constexpr std::size_t huge_page = std::size_t{2} << 20;
        const bool huge = bytes >= 2 * huge_page;
        void* data = nullptr;
        if (posix_memalign(&data, huge ? huge_page : vector_bytes, bytes == 0 ? 1 : bytes) != 0) {
            return nullptr;
        }
#ifdef MADV_HUGEPAGE
        if (huge) {
            madvise(data, bytes, MADV_HUGEPAGE);
        }
#endif
        return data;
    }

    void release(void* data) noexcept override { std::free(data); }
};

}  // namespace

std::unique_ptr<ir::Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace pixfuse::cpu
