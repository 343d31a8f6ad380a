#pragma once

// What every sweep's kernel does on the host: compile a variant when it is first needed, and pack its parameters.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "core/divide.hpp"
#include "cuda/backend.hpp"
#include "cuda/jit.hpp"
#include "cuda/tuning.hpp"

namespace pixfuse::cuda {

class CompiledKernel : public ir::Kernel {
public:
    /// A kernel with a core brings its own `tuning`, for all variants.
    CompiledKernel(const Gpu& gpu, ir::Stage stage, std::optional<Tuning> tuning = {});

    void compile() const override;
    [[nodiscard]] std::string source() const override;

protected:
    static constexpr int small_block = 128;

    struct Loaded {
        Function run = nullptr;
        /// An integral's first two launches.
        Function sum = nullptr;
        Function scan = nullptr;
        /// How many full blocks a multiprocessor holds.
        int occupancy = 1;
        /// How many threads it holds in blocks of `small_block`, or in full ones if the kernel has no other.
        int resident_threads = 0;
    };

    [[nodiscard]] const Loaded& loaded(Variant variant) const;
    [[nodiscard]] const Tuning& tuning(Variant variant) const { return tunings_.at(static_cast<std::size_t>(variant)); }

    /// `aligned` if it can be, and otherwise `shifted`.
    [[nodiscard]] Variant variant_for(const ir::Arguments& arguments) const;

    /// For kernels whose last group always moves back to end with its row.
    [[nodiscard]] Variant variant_for_columns(const ir::Arguments& arguments) const {
        const int group = tuning(Variant::aligned).group;
        return arguments.width < group        ? Variant::narrow
               : arguments.width % group == 0 ? variant_for(arguments)
                                              : Variant::shifted;
    }

    /// The shape of that variant, which is known before the pointers are.
    [[nodiscard]] const Tuning& tuning_for_columns(const ir::Arguments& arguments) const {
        return tuning(arguments.width < tuning(Variant::aligned).group ? Variant::narrow : Variant::aligned);
    }

    [[nodiscard]] static gpu::Geometry geometry_of(const ir::Arguments& arguments);

    /// Gives the geometry the stream's tickets, and the scratch after the `ticket_bytes` that stand in for them.
    static void add_tickets(Backend& backend, const ir::Arguments& arguments, gpu::Geometry& geometry);

    void launch(Backend& backend, const ir::Arguments& arguments, const gpu::Geometry& geometry, Launch launch) const;

    /// The kernel's parameter is the `Parameters` of `Stage`, those of `source::Stage`, and then `core`.
    void launch_core(Backend& backend, const ir::Arguments& arguments, const gpu::Geometry& geometry, Launch launch,
                     std::span<const std::byte> core) const;

    /// The source of a variant.
    [[nodiscard]] virtual std::string text(Variant variant) const;

    /// The most dynamic shared memory that a launch asks for.
    [[nodiscard]] virtual int max_shared_bytes() const { return 0; }

    [[nodiscard]] const Gpu& gpu() const { return gpu_; }
    [[nodiscard]] const ir::Stage& stage() const { return stage_; }

private:
    /// An operand that the aligned variant moves in chunks wider than its samples.
    struct Chunked {
        bool is_load;
        int index;
        gpu::Window window;
    };

    [[nodiscard]] Loaded load(Variant variant) const;

    const Gpu& gpu_;
    ir::Stage stage_;
    std::array<Tuning, 3> tunings_;
    std::vector<Chunked> chunked_;
    mutable std::mutex mutex_;
    mutable Modules modules_;
    mutable std::array<Loaded, 3> loaded_;
    mutable std::array<std::atomic<bool>, 3> ready_{};
};

}  // namespace pixfuse::cuda
