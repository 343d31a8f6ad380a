#pragma once

// Camera formats, whose memory does not have one sample for each pixel. Both back ends compile this file, so it
// includes nothing.

namespace pixfuse::ir {

/// Along one axis, two pixels may share a stored one: coordinate `i` is at `i / 2`, or at `(i + 1) / 2` if the first
/// pixel is the second of its pair.
enum class Pairing : unsigned char { none, even, odd };

/// With `coordinate` there is no memory: a sample is the low bits of its own address. Crops, flips and transposes then
/// treat coordinates as they do any image.
enum class Packing : unsigned char { none, mono12p, mono12_packed, coordinate };

struct Sampling {
    Pairing x = Pairing::none;
    Pairing y = Pairing::none;
    /// With a 12-bit packing, one axis is paired, a stored pixel is three bytes, and a load gives u16.
    Packing packing = Packing::none;
    /// Whether the pairs have been flipped, so that the pixel in the last two bytes comes first.
    bool backwards = false;

    constexpr bool operator==(const Sampling& other) const {
        return x == other.x && y == other.y && packing == other.packing && backwards == other.backwards;
    }

    [[nodiscard]] constexpr bool plain() const { return *this == Sampling{}; }
    [[nodiscard]] constexpr Sampling transposed() const { return {y, x, packing, backwards}; }

    template <class Index>
    static constexpr Index stored(Pairing pairing, Index i) {
        return pairing == Pairing::none ? i : (i + (pairing == Pairing::odd ? 1 : 0)) >> 1;
    }

    /// The pixel at (`row`, `column`), from the bytes of its pair. It reads only the two that hold it.
    template <class Index>
    [[nodiscard]] constexpr unsigned short unpack(const unsigned char* pair, Index row, Index column) const {
        const bool odd = x == Pairing::odd || y == Pairing::odd;
        const bool second = (((x == Pairing::none ? row : column) & 1) != 0) != (odd != backwards);
        const unsigned outer = pair[second ? 2 : 0];
        const unsigned nibble = second ? pair[1] >> 4 : pair[1] & 15;
        return packing == Packing::mono12p && !second ? nibble << 8 | outer : outer << 4 | nibble;
    }
};

}  // namespace pixfuse::ir
