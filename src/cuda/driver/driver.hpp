#pragma once

// The CUDA driver, loaded when a GPU is first asked for.

#include <string_view>

#include "cuda/driver/driver_api.hpp"
#include "pixfuse/error.hpp"

namespace pixfuse::cuda {

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define PIXFUSE_DECLARE(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
    PIXFUSE_DRIVER_FUNCTIONS(PIXFUSE_DECLARE)
#undef PIXFUSE_DECLARE

    int version = 0;
    int device_count = 0;
};

/// Throws `DeviceError`, saying what to do, if there is no driver or GPU, or this is a child forked after CUDA started.
const Driver& driver();

/// False once the process exits, and in a forked child.
bool driver_is_alive();

/// For a destructor's calls into CUDA. If CUDA has failed, been reset or ended, what they release has gone with it.
template <class Calls>
void clean_up(const Calls& calls) noexcept {
    try {
        if (driver_is_alive()) {
            calls();
        }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
}

[[noreturn]] void fail_with(Result result, std::string_view action);

/// `action` completes "could not ...".
inline void check(Result result, std::string_view action) {
    if (result != success) {
        fail_with(result, action);
    }
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace pixfuse::cuda
