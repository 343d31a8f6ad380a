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
    [[nodiscard]] ir::AnyArguments arguments(const PlannedStage& planned, std::byte* temporaries);

private:
    struct OfKind;

    [[nodiscard]] ir::Plane plane(const Location& location, const ir::Access& access, int flattened_channels,
                                  std::byte* temporaries) const;

    /// Appends the stage's planes and scalars, for which there is room, and points `arguments` at them.
    void locate(const ir::Stage& stage, const Locations& locations, int flattened_channels, std::byte* temporaries,
                ir::Arguments& arguments);

    const Call& call_;
    const Plan& plan_;
    std::pmr::vector<std::size_t> offsets_;
    std::pmr::vector<ir::Plane> planes_;
    std::pmr::vector<std::uint64_t> scalars_;
    std::vector<ir::Plane> listed_;
};

}  // namespace pixfuse::plan
