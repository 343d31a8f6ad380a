#include "ir/footprint.hpp"

#include <algorithm>
#include <bit>

namespace pixfuse::ir {

Footprint::Footprint(Combine how, Border outside, std::vector<Tap> where, std::vector<double> by, bool compiled)
    : combine(how),
      border(outside),
      taps(std::move(where)),
      weights(std::move(by)),
      is_compiled(compiled),
      first(taps.front()),
      last(first) {
    for (const Tap& tap : taps) {
        first = {std::min(first.dy, tap.dy), std::min(first.dx, tap.dx)};
        last = {std::max(last.dy, tap.dy), std::max(last.dx, tap.dx)};
    }
}

bool Footprint::is_small() const {
    if (combine == Combine::median) {
        return reach_y() == reach_x() && reach_y() <= 2;
    }
    return taps.size() <= 121 && std::max(reach_y(), reach_x()) <= max_stencil_reach;
}

std::uint64_t Footprint::weight_bits(int index, DType dtype) const {
    const double weight = weights[index];
    if (is_float(dtype)) {
        return dtype == DType::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(weight))
                                   : std::bit_cast<std::uint64_t>(weight);
    }
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(weight)) &
           ~std::uint64_t{0} >> (64 - 8 * size_of(dtype));
}

}  // namespace pixfuse::ir
