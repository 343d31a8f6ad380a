#pragma once

#include <cstdlib>
#include <string>

namespace pixfuse::test {

/// How many times as long as usual the random, soak and mutation tests run.
inline int test_scale() {
    const char* scale = std::getenv("PIXFUSE_TEST_SCALE");
    return scale != nullptr ? std::stoi(scale) : 1;
}

}  // namespace pixfuse::test
