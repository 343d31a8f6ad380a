#pragma once

// What every kind of kernel does on the host: compile a variant when it is first needed, and pack its parameters.

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

#include "base/divide.hpp"
#include "cuda/backend.hpp"
#include "cuda/jit/jit.hpp"
#include "cuda/launch/tuning.hpp"

namespace pixfuse::cuda {

class CompiledKernel : public ir::Kernel {
public:
    /// `entry_points` are those that the source has beside `run`.
    CompiledKernel(const Gpu& gpu, const ir::Stage& stage, std::span<const ir::Store> stores,
                   std::vector<Variant> variants, const std::function<Tuning(Variant)>& tune,
                   std::vector<const char*> entry_points = {});

    void compile() const override;
    [[nodiscard]] std::vector<std::string> sources() const override;

protected:
    static constexpr int small_block = 128;

    struct Loaded {
        Function run = nullptr;
        std::vector<Function> entry_points;
        /// How many full blocks a multiprocessor holds.
        int occupancy = 1;
        /// How many threads it holds in blocks of `small_block`, or in full ones if the kernel has no other.
        int resident_threads = 0;
    };

    [[nodiscard]] const Loaded& loaded(Variant variant) const;
    [[nodiscard]] const Tuning& tuning(Variant variant) const { return tunings_.at(static_cast<std::size_t>(variant)); }

    /// `aligned` if it can be, and otherwise `shifted`.
    [[nodiscard]] Variant variant_for(const ir::Arguments& arguments) const;

    /// For kernels in which a row's last group always overlaps the one before it.
    [[nodiscard]] Variant variant_for_columns(const ir::Arguments& arguments) const {
        const int group = tuning(Variant::aligned).group;
        return arguments.width < group        ? Variant::narrow_image
               : arguments.width % group == 0 ? variant_for(arguments)
                                              : Variant::shifted;
    }

    /// The shape of that variant, which is known before the pointers are.
    [[nodiscard]] const Tuning& tuning_for_columns(const ir::Arguments& arguments) const {
        return tuning(arguments.width < tuning(Variant::aligned).group ? Variant::narrow_image : Variant::aligned);
    }

    [[nodiscard]] static gpu::Geometry geometry_of(const ir::Arguments& arguments);

    /// Gives the geometry the stream's tickets, and the scratch after the `ticket_bytes` that stand in for them.
    static void add_tickets(ir::Backend& backend, const ir::Arguments& arguments, gpu::Geometry& geometry);

    /// The kernel's parameter is the stage's, then those of an `input` stage if there is one, and then `more`.
    void launch(ir::Backend& given, const ir::Arguments& arguments, const gpu::Geometry& geometry, Launch launch,
                std::span<const std::byte> more = {}, const ir::Stage* input = nullptr,
                const ir::Arguments* input_arguments = nullptr) const;

    [[nodiscard]] virtual std::string source(Variant variant) const = 0;

    /// The most dynamic shared memory that a launch asks for.
    [[nodiscard]] virtual int max_shared_bytes() const { return 0; }

    [[nodiscard]] const Gpu& gpu() const { return gpu_; }
    [[nodiscard]] const ir::Stencil& stencil() const { return stage_.stencil; }

private:
    static constexpr std::size_t variant_count = static_cast<std::size_t>(Variant::unfused) + 1;

    /// An operand that the aligned variant moves in chunks wider than its samples.
    struct Chunked {
        bool is_load;
        int index;
        gpu::GroupLayout layout;
    };

    [[nodiscard]] Loaded load(Variant variant) const;

    const Gpu& gpu_;
    const ir::Stage& stage_;
    std::vector<Variant> variants_;
    std::vector<const char*> entry_points_;
    std::array<Tuning, variant_count> tunings_;
    std::vector<Chunked> chunked_;
    mutable std::mutex mutex_;
    mutable Modules modules_;
    mutable std::array<Loaded, variant_count> loaded_;
    mutable std::array<std::atomic<bool>, variant_count> ready_{};
};

}  // namespace pixfuse::cuda
