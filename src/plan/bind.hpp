#pragma once

// Fills in a plan's arguments from one call: its pointers, sizes and numbers.

#include <cstddef>
#include <memory_resource>
#include <vector>

#include "plan/plan.hpp"

namespace pixfuse::plan {

/// Rounds up so that whatever follows in scratch is aligned too.
constexpr std::size_t padded(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

class Binding {
public:
    Binding(const Call& call, const Plan& plan);

    /// The temporaries come first in scratch, and then what the kernels need.
    [[nodiscard]] std::size_t temporary_bytes() const { return offsets_.back(); }

    /// All but the kernel's own scratch. They last until the next call of this.
    [[nodiscard]] ir::Arguments arguments(const Step& step, std::byte* temporaries);

private:
    [[nodiscard]] ir::Arguments sizes(const Step& step) const;
    [[nodiscard]] ir::Plane plane(const Step& step, const Operand& operand, const ir::Access& access,
                                  std::byte* temporaries) const;

    /// Appends the step's planes and scalars, for which there is room, and points `arguments` at them.
    void add_operands(const Step& step, std::byte* temporaries, ir::Arguments& arguments);
    void list_planes(const Step& source);

    const Call& call_;
    const Plan& plan_;
    std::pmr::vector<std::size_t> offsets_;
    std::pmr::vector<ir::Plane> planes_;
    std::pmr::vector<std::uint64_t> scalars_;
    ir::Arguments source_;
    std::vector<ir::Plane> listed_;
};

}  // namespace pixfuse::plan
