#pragma once

#include <cstdint>

namespace pixfuse::python {

/// Marks this thread as being inside a fused function, where operations build expressions and run nothing.
class FusedCall {
public:
    FusedCall() { current = ++calls; }
    FusedCall(const FusedCall&) = delete;
    FusedCall& operator=(const FusedCall&) = delete;
    ~FusedCall() { current = 0; }

    [[nodiscard]] static bool is_active() { return current != 0; }

    /// A number that no other call has, or 0 outside one.
    [[nodiscard]] static std::uint64_t id() { return current; }

private:
    static inline std::uint64_t calls = 0;  // The GIL guards it.
    static inline thread_local std::uint64_t current = 0;
};

}  // namespace pixfuse::python
