#pragma once

// Which Highway targets are built. It comes before any Highway header.

// Each target is one more compilation of this folder, so only those that users have are kept: AVX-512, AVX2, NEON (the
// next bit is NEON without AES, in releases that have it) and one-lane loops for everything else.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | (HWY_NEON << 1) | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1
