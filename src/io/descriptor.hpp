#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace pixfuse::io {

/// Returns the result of a system call, or throws its `errno`.
template <class T>
T checked(T result) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category());
    }
    return result;
}

/// Owns the result of `open`.
class Descriptor {
public:
    explicit Descriptor(int opened) : number_(checked(opened)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(number_); }

    [[nodiscard]] int number() const { return number_; }

private:
    int number_;
};

}  // namespace pixfuse::io
