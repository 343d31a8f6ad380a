#pragma once

#include <memory>

#include "pixfuse/stream.hpp"

namespace pixfuse {

namespace ir {
class Clock;
}

/// Measures the time that a stream's work takes: with events on a GPU, and the steady clock on the CPU.
class Timer {
public:
    /// Starts timing after the work that `stream` has been given so far.
    explicit Timer(const Stream& stream);

    /// Starts again.
    void restart();

    /// Waits for the work given to the stream since the start, and returns its duration.
    [[nodiscard]] double elapsed_seconds();

private:
    Stream stream_;
    std::shared_ptr<ir::Clock> clock_;
};

}  // namespace pixfuse
