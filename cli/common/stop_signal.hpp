#pragma once

#include <atomic>
#include <csignal>

namespace pixfuse::cli {

inline std::atomic<int> stop_signal = 0;

/// The first signal lets the run save or remove its outputs, and a second ends it at once.
inline void catch_stop_signals() {
    struct sigaction action{};
    action.sa_handler = [](int signal) { stop_signal = signal; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    // Under nohup SIGHUP is ignored, and must stay so.
    if (struct sigaction earlier{}; sigaction(SIGHUP, nullptr, &earlier) == 0 && earlier.sa_handler != SIG_IGN) {
        sigaction(SIGHUP, &action, nullptr);
    }
}

}  // namespace pixfuse::cli
