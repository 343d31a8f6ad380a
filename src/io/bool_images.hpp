#pragma once

#include <algorithm>
#include <vector>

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

/// Writes one channel to every channel of `to`.
inline void fill_channels(const AnyView& to, const Expr& x) {
    eval_into(Stream::cpu(), to, merge(std::vector(to.shape.channels, x)));
}

/// Whether any sample of any page is true.
inline bool is_anywhere(const Expr& x) { return std::ranges::max(eval(Stream::cpu(), count_nonzero(x)).values()) > 0; }

}  // namespace pixfuse::io
