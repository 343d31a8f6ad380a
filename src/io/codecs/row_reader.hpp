#pragma once

#include <algorithm>
#include <vector>

#include "input.hpp"

namespace pixfuse::io {

/// Gives the uncompressed rows of a file in turn, and holds only a few of them at a time.
class RowReader {
public:
    /// Refuses the file as truncated if it lacks any of the rows.
    RowReader(const Input& input, std::uint64_t start, std::uint64_t row_bytes, std::uint64_t rows)
        : input_(input), at_(start), end_(start + row_bytes * rows), row_bytes_(row_bytes) {
        input.expect(start, row_bytes * rows);
    }

    const std::uint8_t* next() {
        constexpr std::uint64_t bytes_at_once = 1 << 16;
        if (used_ == held_.size()) {
            held_.resize(std::min((bytes_at_once / row_bytes_ + 1) * row_bytes_, end_ - at_));
            input_.copy(std::exchange(at_, at_ + held_.size()), held_.size(), held_.data());
            used_ = 0;
        }
        return &held_[std::exchange(used_, used_ + row_bytes_)];
    }

private:
    const Input& input_;
    std::uint64_t at_;
    std::uint64_t end_;
    std::uint64_t row_bytes_;
    std::vector<std::uint8_t> held_;
    std::uint64_t used_ = 0;
};

}  // namespace pixfuse::io
