#pragma once

// What soak tests repeat: calls of every family, whose right answers are cheap to know at any size.

#include "pixfuse/pixfuse.hpp"
#include "support/random.hpp"

namespace pixfuse::test {

inline constexpr int calls_in_a_round = 10;
inline constexpr int largest_side = 200;

/// An image of `value`, from 64 to 127, with one pixel that is 100 brighter.
struct Scene {
    Image image;
    int value = 0;
};

/// Two calls. The size is random unless it is given.
Scene draw_scene(const Stream& stream, Random& random, std::int64_t side = 0);

/// The other calls of a round, and whether they give the right results.
bool measures_right(const Stream& stream, const Scene& scene);

inline bool round_is_right(const Stream& stream, Random& random) {
    return measures_right(stream, draw_scene(stream, random));
}

/// One of 2^20 structures on a u8 image of 1, each with a plan and a kernel of its own, and the value that it gives.
std::pair<Expr, double> formula(const Expr& ones, int number);

}  // namespace pixfuse::test
