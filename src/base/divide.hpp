#pragma once

#include <cstdint>

namespace pixfuse {

/// How many parts of `size` cover `count`, which is not negative.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// The least multiple of `size` that covers `count`.
constexpr std::int64_t round_up(std::int64_t count, std::int64_t size) { return divide_up(count, size) * size; }

}  // namespace pixfuse
