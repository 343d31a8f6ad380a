#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "pixfuse/io.hpp"

namespace pixfuse::test {

namespace fs = std::filesystem;

/// A test with an empty folder of its own.
class InFolder : public testing::Test {
protected:
    InFolder() {
        std::string pattern = (fs::temp_directory_path() / "pixfuse-XXXXXX").string();
        folder = mkdtemp(pattern.data());
    }
    ~InFolder() override { fs::remove_all(folder); }

    fs::path file(const std::string& name, const std::string& contents) const {
        std::ofstream(folder / name, std::ios::binary) << contents;
        return folder / name;
    }

    [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

    fs::path folder;
};

inline std::string contents_of(const fs::path& path) {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
}

/// The samples of an image whose rows have no padding.
template <class T = std::uint8_t>
std::vector<T> samples_of(const Image& image) {
    const auto* first = static_cast<const T*>(image.view().data);
    return {first, first + image.shape().samples() * size_of(image.dtype()) / sizeof(T)};
}

/// Every bit is random, so floats include NaNs.
inline Image noise(Shape shape, DType dtype = DType::u8) {
    Image image(Stream::cpu(), shape, dtype);
    std::generate_n(static_cast<std::uint8_t*>(image.view().data), shape.samples() * size_of(dtype), std::mt19937(1));
    return image;
}

template <class Kind>
auto throws(const std::string& part) {
    return testing::ThrowsMessage<Kind>(testing::HasSubstr(part));
}

}  // namespace pixfuse::test
