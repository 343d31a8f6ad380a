#pragma once

// The readers of untrusted bytes, for libFuzzer and for the seeded mutations alike.

#include <string>
#include <string_view>
#include <vector>

namespace pixfuse::fuzz {

struct Target {
    std::string name;
    /// Valid inputs, of every kind that the reader knows.
    std::vector<std::string> (*seeds)();
    /// Whether the bytes were accepted. It throws if they were neither refused properly nor read to something sound.
    bool (*read)(std::string_view bytes);
};

const std::vector<Target>& targets();

std::vector<std::string> bmp_seeds();
std::vector<std::string> pnm_seeds();

/// PNG, JPEG, TIFF, WebP and GIF: libraries decode them, but pixfuse parses their chunks and tags itself.
std::vector<std::string> container_seeds();

}  // namespace pixfuse::fuzz
