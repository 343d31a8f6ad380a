#include "support/random.hpp"

#include <algorithm>
#include <cstring>

namespace pixfuse::test {

Number Random::sample(DType dtype, Values values) {
    if (dtype == DType::boolean) {
        return values == Values::awkward ? pick({0, 0, 0, 1, 2, 128, 255}) : between(0, 1);
    }
    if (values == Values::few) {
        return between(lowest(dtype) < 0 ? -3 : 0, 4);
    }
    const std::uint64_t raw = bits();
    const auto* raw_bytes = reinterpret_cast<const std::byte*>(&raw);
    if (!is_float(dtype)) {
        switch (between(0, 15)) {
            case 0:
                return lowest(dtype) + (raw & 1);
            case 1:
                return highest(dtype) - (raw & 1);
            case 2:
                return round_to(dtype, between(-2, 2));
            case 3:
                return round_to(dtype, std::ldexp(decode(dtype, raw_bytes), -between(1, 8 * size_of(dtype))));
            default:
                return decode(dtype, raw_bytes);
        }
    }
    if (values == Values::awkward && one_in(4)) {
        const double edge = std::ldexp(pick({1.0, -1.0}), pick({7, 8, 15, 16, 24, 31, 32, 63})) + between(-2, 2) * 0.5;
        const Number any_bits = decode(dtype, raw_bytes);
        return round_to(dtype, pick<Number>({nan, inf, -inf, 0.0, -0.0, 1, -1, highest(dtype), lowest(dtype), 1e-7,
                                             1e-41, 1e-310, between(-9, 9) + 0.5, edge, edge, any_bits, any_bits}));
    }
    return round_to(dtype, static_cast<double>(static_cast<std::int64_t>(raw)) * pick({0x1p-63, 0x1p-60, 0x1p-55}));
}

Array Random::array(DType dtype, Shape shape, Values values) {
    return make_array(dtype, shape, [&](Index) { return sample(dtype, values); });
}

void Random::fill(std::vector<std::byte>& bytes) {
    for (std::size_t i = 0; i < bytes.size(); i += 8) {
        const std::uint64_t word = bits();
        std::memcpy(&bytes[i], &word, std::min<std::size_t>(8, bytes.size() - i));
    }
}

}  // namespace pixfuse::test
