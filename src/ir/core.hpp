#pragma once

// A core gives each pixel of a stage values that depend on a neighbourhood of another image:
//     source loads -> source prologue -> core -> the stage's own prologue, stores and sinks.

#include <cstdint>

namespace pixfuse::ir {

enum class CoreKind : std::uint8_t { resample, window };

/// What a core's kernels are specialised for.
struct CoreForm {
    CoreKind kind{};
    /// Its meaning belongs to the kind.
    std::uint32_t details = 0;
};

/// A core's form, and in a subclass its arguments. Nodes that hold the very same one share a core.
class CoreSpec {
public:
    explicit CoreSpec(CoreForm form) : form_(form) {}
    CoreSpec(const CoreSpec&) = delete;
    CoreSpec& operator=(const CoreSpec&) = delete;
    virtual ~CoreSpec() = default;

    [[nodiscard]] CoreForm form() const { return form_; }

private:
    CoreForm form_;
};

}  // namespace pixfuse::ir
