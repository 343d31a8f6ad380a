#include "timing/method.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {
namespace {

/// Runs `round(contender)` for all of them in turn, after one turn that only warms up.
std::vector<double> take_turns(const Method& method, int rounds, const std::vector<Call>& contenders,
                               const std::function<double(std::size_t)>& round) {
    std::vector<std::vector<double>> times(contenders.size());
    for (int turn = -1; turn < rounds; ++turn) {
        for (std::size_t i = 0; i < contenders.size(); ++i) {
            const double seconds = contenders[i] ? round(i) : NAN;
            if (turn >= 0 && contenders[i]) {
                times[i].push_back(seconds * 1e6);
            }
        }
    }
    std::vector<double> summaries(times.size());
    std::transform(times.begin(), times.end(), summaries.begin(), [&](auto& own) { return method.summarize(own); });
    return summaries;
}

}  // namespace

double Method::summarize(std::vector<double> times) const {
    std::sort(times.begin(), times.end());
    return times.empty() ? NAN : times[minimum ? 0 : times.size() / 2];
}

Stopwatch::Stopwatch(const px::Stream& stream, std::span<const Frame> frames)
    : stream_(stream), timer_(stream), frames_(frames) {}

double Stopwatch::round(const Call& call, int calls) {
    stream_.synchronize();
    timer_.restart();
    for (int i = 0; i < calls; ++i) {
        call(frames_[next_]);
        next_ = next_ + 1 == frames_.size() ? 0 : next_ + 1;
    }
    return timer_.elapsed_seconds() / calls;
}

std::vector<double> Stopwatch::race(const Method& method, const std::vector<Call>& contenders) {
    // A round on a GPU includes one launch's latency, so it needs several calls to amortise that.
    const double fewest_calls = stream_.device().is_cuda() ? 4 : 1;

    std::vector<int> calls(contenders.size());
    return take_turns(method, method.rounds, contenders, [&](std::size_t i) {
        if (calls[i] > 0) {
            return round(contenders[i], calls[i]);
        }
        round(contenders[i], 1);
        const double estimate = round(contenders[i], static_cast<int>(fewest_calls));
        calls[i] = static_cast<int>(std::clamp(method.round_seconds / estimate, fewest_calls, 1e4));
        return estimate;
    });
}

std::vector<double> race_on_host(const px::Stream& stream, const Method& method, const Frame& frame,
                                 const std::vector<Call>& contenders) {
    constexpr int burst = 100;
    return take_turns(method, 8 * method.rounds, contenders, [&](std::size_t i) {
        stream.synchronize();
        const auto work = [&] {
            for (int call = 0; call < burst; ++call) {
                contenders[i](frame);
            }
        };
        return host_seconds(work) / burst;
    });
}

double host_seconds(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace bench
