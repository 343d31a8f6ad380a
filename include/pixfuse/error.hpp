#pragma once

#include <stdexcept>
#include <string_view>

namespace pixfuse {

/// The base of everything that pixfuse throws. Messages read "[operation] what was wrong".
/// Arguments are checked before anything is written, and the library stays usable afterwards.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;

    /// The message without its "[operation] ".
    [[nodiscard]] std::string_view cause() const {
        const std::string_view message = what();
        const auto end = message.starts_with('[') ? message.find("] ") : std::string_view::npos;
        return end == std::string_view::npos ? message : message.substr(end + 2);
    }
};

/// An argument has a size, dtype, device or value that the operation cannot take.
class InvalidArgument : public Error {
public:
    using Error::Error;
};

/// A GPU, its driver or NVRTC is missing, or reported a failure.
class DeviceError : public Error {
public:
    using Error::Error;
};

/// Host or device memory ran out. A small allocation on the host may throw `std::bad_alloc` instead.
class OutOfMemory : public Error {
public:
    using Error::Error;
};

/// A fault in pixfuse itself.
class InternalError : public Error {
public:
    using Error::Error;
};

}  // namespace pixfuse
