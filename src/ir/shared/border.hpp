#pragma once

// What lies past the edge of an image. Both back ends compile this file, so it includes nothing.

namespace pixfuse::ir {

/// The index that stands for `index`, where an axis is reflected without repeating its edge (dcb|abcd|cba).
constexpr long long reflect(long long index, long long length) {
    while (length > 1 && (index < 0 || index >= length)) {
        index = index < 0 ? -index : 2 * (length - 1) - index;
    }
    return length > 1 ? index : 0;
}

}  // namespace pixfuse::ir
