#pragma once

// The constants of two f32 functions that each back end computes by the same steps. Unlike `exp` and `pow`, they agree
// to the bit, so the bytes that are rounded from them do too. Both back ends compile this file.

namespace pixfuse::ir {

/// `falloff(x)` is 2^-x for x >= 0, within 3 parts in 10^7, and 0 past this. With n the integer nearest to -x, it is
/// 2^n times this polynomial of -x - n, from the highest power down.
inline constexpr float falloff_limit = 60;
constexpr float falloff_term(int i) {
    const float terms[] = {0.00133908633F, 0.00967603176F, 0.0555035711F, 0.240221074F, 0.693147188F, 1.0F};
    return terms[i];
}
inline constexpr int falloff_terms = 6;

/// `cube_root(x)` is for a positive, normal x. The bits of a first r, near x^(-1/3), are this less a third of those of
/// x. Newton's step r (4/3 - r^3 x/3) follows twice. Then y = x r^2 is near the root, and the result is
/// y - (y^3 - x) r^2 / 3.
inline constexpr unsigned cube_root_start = 0x54a21d2a;
inline constexpr unsigned third_of_65536 = 21845;

}  // namespace pixfuse::ir
