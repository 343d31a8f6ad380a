#pragma once

// A median by bisection: its bits are found from the highest down, each by counting the samples below a guess. Both
// back ends compile this file, so it includes nothing.

namespace pixfuse::ir {

/// Keys are unsigned, and in the order of the numbers. This is what to exclusive-or with one to get its number's bits.
template <class Key>
constexpr Key key_flips(bool is_signed, bool is_float, bool upper_half) {
    const Key sign = Key{1} << (8 * sizeof(Key) - 1);
    return is_float && !upper_half ? Key(~Key{0}) : is_signed || is_float ? sign : Key{0};
}

/// The key of -Inf. Those below it are of NaNs, and a median that seems to be one of them is -Inf.
template <class Key>
inline constexpr Key lowest_float_key = sizeof(Key) == 4 ? Key(0x7fffff) : Key(0xfffffffffffffULL);

}  // namespace pixfuse::ir
