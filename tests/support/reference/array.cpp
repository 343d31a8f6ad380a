#include "support/reference/array.hpp"

#include <fmt/format.h>

namespace pixfuse::test {

Array array_of(DType dtype, Shape shape, const std::vector<Number>& values) {
    std::size_t next = 0;
    return make_array(dtype, shape, [&](Index) { return round_to(dtype, values[next++ % values.size()]); });
}

std::string describe(const Shape& shape) {
    return fmt::format("N{} H{} W{} C{}", shape.batch, shape.height, shape.width, shape.channels);
}

std::string differences(const Array& got, const Array& want) {
    if (got.dtype != want.dtype || got.shape != want.shape) {
        return fmt::format("got {} {}, want {} {}\n", name_of(got.dtype), describe(got.shape), name_of(want.dtype),
                           describe(want.shape));
    }
    std::string report;
    std::int64_t wrong = 0;
    std::size_t next = 0;
    Index last;
    for_each_index(want.shape, [&](Index at) {
        const Number value = got.samples[next].low;
        const Sample& allowed = want.samples[next++];
        if (allowed.allows(value)) {
            return;
        }
        last = at;
        if (++wrong <= 6) {
            report +=
                fmt::format("  n={} y={} x={} c={}: got {:.19g}, want {:.19g}{}\n", at.item, at.y, at.x, at.channel,
                            value, allowed.low, allowed.is_exact() ? "" : fmt::format(" to {:.19g}", allowed.high));
        }
    });
    return wrong == 0 ? ""
                      : fmt::format("{} of {} {} samples are wrong, the last at n={} y={} x={} c={}\n{}", wrong, next,
                                    name_of(want.dtype), last.item, last.y, last.x, last.channel, report);
}

}  // namespace pixfuse::test
