#pragma once

// How a time is taken. bench/harness/method.py does the same for the contenders that are called from Python.

#include <functional>
#include <span>
#include <vector>

#include "pixfuse/timer.hpp"
#include "timing/pool.hpp"

namespace bench {

using Call = std::function<void(const Frame&)>;

struct Method {
    int rounds = 5;
    bool minimum = false;  ///< Take the fastest round, not the median.
    double round_seconds = 4e-3;

    [[nodiscard]] double summarize(std::vector<double> times) const;
};

/// Times back-to-back calls, each on the frame after the last one used.
class Stopwatch {
public:
    Stopwatch(const px::Stream& stream, std::span<const Frame> frames);

    /// Seconds a call, over one round.
    double round(const Call& call, int calls);

    /// Microseconds a call for each contender, or NaN for an empty one. They take turns, so that a slow spell of the
    /// machine falls on all of them.
    std::vector<double> race(const Method& method, const std::vector<Call>& contenders);

private:
    px::Stream stream_;
    px::Timer timer_;
    std::span<const Frame> frames_;
    std::size_t next_ = 0;
};

/// Microseconds that each contender holds the calling thread, in bursts too short to fill the launch queue.
std::vector<double> race_on_host(const px::Stream& stream, const Method& method, const Frame& frame,
                                 const std::vector<Call>& contenders);

/// Seconds by the host's clock.
double host_seconds(const std::function<void()>& work);

}  // namespace bench
