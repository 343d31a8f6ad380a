#pragma once

#include <algorithm>

#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::io {

/// Whether each pixel is true in every channel.
inline Expr all_channels(const Expr& x) {
    Expr all = channel(x, 0);
    for (int c = 1; c < x.shape().channels; ++c) {
        all = all & channel(x, c);
    }
    return all;
}

/// Whether any sample of any page is true.
inline bool is_anywhere(const Expr& x) { return std::ranges::max(eval(Stream::cpu(), count_nonzero(x)).values()) > 0; }

}  // namespace pixfuse::io
