#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

namespace pixfuse::cli {

/// One line on stderr, if that is a terminal, which is erased at the end.
class ProgressLine {
public:
    explicit ProgressLine(std::size_t total) : total_(total) {}
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { std::cerr << (shown_ ? "\r\033[K" : ""); }

    void show(std::size_t done, std::size_t failed) {
        if (!on_terminal_ || done == 0) {
            return;
        }
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
        const double rate = static_cast<double>(done) / elapsed.count();
        const auto left = static_cast<std::int64_t>(static_cast<double>(total_ - done) / rate) + 1;
        std::cerr << fmt::format("\r{} of {} files{}, {:.{}f} a second, {}:{:02}:{:02} left\033[K", done, total_,
                                 failed > 0 ? fmt::format(" ({} failed)", failed) : "", rate, rate < 10 ? 1 : 0,
                                 left / 3600, left / 60 % 60, left % 60);
        shown_ = true;
    }

private:
    std::size_t total_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
};

}  // namespace pixfuse::cli
