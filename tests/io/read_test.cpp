// What only a C++ caller can see. tests/cli checks each format against other decoders.

#include <future>

#include "folder.hpp"

namespace pixfuse::test {
namespace {

using testing::ElementsAre;
using Read = InFolder;

TEST_F(Read, GivesInterleavedPixelsOnTheCpu) {
    const Image image = read(file("a", "P3 2 1 1000 1 2 3 4 5 1000"));
    EXPECT_EQ(image.device(), Device::cpu());
    EXPECT_EQ(image.shape(), (Shape{1, 2, 3}));
    EXPECT_EQ(image.dtype(), DType::u16);
    EXPECT_THAT(samples_of<std::uint16_t>(image), ElementsAre(1, 2, 3, 4, 5, 1000));
}

TEST_F(Read, GivesAMaskAsOneBoolChannel) {
    const Image mask = read_mask(file("a", "P3 3 1 255 0 0 0  0 0 1  200 0 0"));
    EXPECT_EQ(mask.shape(), (Shape{1, 3, 1}));
    EXPECT_EQ(mask.dtype(), DType::boolean);
    EXPECT_THAT(samples_of(mask), ElementsAre(0, 1, 1));
}

TEST_F(Read, ChoosesAPageAndCountsOnlyItAgainstTheLimit) {
    const fs::path path = file("a", "P5 2 1 255 abP5 2 1 255 cd");
    EXPECT_EQ(read(path).batch(), 2);
    EXPECT_THAT(samples_of(read(path, {.max_pixels = 2, .page = 1})), ElementsAre('c', 'd'));
    EXPECT_THAT([&] { read(path, {.max_pixels = 2}); }, throws<FileError>("the limit is 2"));
    EXPECT_THAT([&] { read(path, {.page = -1}); }, throws<FileError>("has no page -1"));
}

TEST_F(Read, SeesAFileThatChanged) {
    const fs::path path = folder / "a.png";
    for (const std::uint8_t value : {1, 2}) {
        write(path, View(&value, 1, 1));
        EXPECT_THAT(samples_of(read(path)), ElementsAre(value));
    }
}

TEST_F(Read, OutlivesAFileThatIsEmptiedMeanwhile) {
    const Image image = noise({300, 200, 3});
    for (const char* name : {"a.png", "a.tif", "a.ppm"}) {
        write(folder / name, image);
        const auto empty_it = [&](std::int64_t) { fs::resize_file(folder / name, 0); };
        EXPECT_TRUE(samples_of(read(folder / name, {.before_allocating = empty_it})) == samples_of(image));
    }
}

TEST_F(Read, RefusesALargeFileThatShrinksMeanwhile) {
    std::string bmp("BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\0\1\0\0\0\1\0\0\1\0\x18\0", 30);
    bmp.resize(1 << 20);
    const Image image = noise({300, 200, 3});
    for (const std::string& contents : {encode("a.tif", image), encode("a.ppm", image), bmp}) {
        const fs::path path = file("a", contents);
        fs::resize_file(path, std::int64_t{1} << 26);
        const auto shrink_it = [&](std::int64_t) { fs::resize_file(path, 5000); };
        EXPECT_THAT([&] { read(path, {.before_allocating = shrink_it}); },
                    throws<FileError>("while it was being read"));
    }
}

TEST_F(Read, TellsWhatAFileDeclares) {
    const ImageFile grey = read_file(file("a", "P2 2 1 100 0 100"));
    EXPECT_EQ(grey.data_range, 100);
    EXPECT_FALSE(grey.has_alpha || grey.valid || grey.valid_samples);
    for (const char* name : {"a.png", "a.tif"}) {
        for (const int channels : {1, 2, 3, 4}) {
            write(folder / name, noise({3, 2, channels}));
            EXPECT_EQ(read_file(folder / name).has_alpha, channels % 2 == 0);
            EXPECT_EQ(read_file(folder / name).data_range, std::nullopt);
        }
    }
}

TEST_F(Read, TakesAFileThatIsTooLargeToCopy) {
    const fs::path path = file("a", "P5 2 1 255 ab");
    fs::resize_file(path, std::int64_t{1} << 26);
    EXPECT_THAT(samples_of(read(path, {.page = 0})), ElementsAre('a', 'b'));
}

TEST_F(Read, WorksFromManyThreadsAmidFailures) {
    const Image image = noise({40, 30, 3});
    std::vector<std::future<void>> threads;
    for (const std::string name : {"a.png", "b.png", "a.tif", "a.webp"}) {
        threads.push_back(std::async(std::launch::async, [&, name] {
            write(folder / name, image);
            const fs::path cut = file("cut-" + name, contents_of(folder / name).substr(0, 1000));
            for (int i = 0; i < 20; ++i) {
                EXPECT_THAT([&] { read(cut); }, throws<FileError>(cut.string()));
                EXPECT_EQ(samples_of(read(folder / name)), samples_of(image));
            }
        }));
    }
    std::ranges::for_each(threads, &std::future<void>::get);
}

TEST_F(Read, NeverBlamesAFileForAnothersFault) {
    const auto complaint_about = [](const fs::path& path) -> std::string {
        try {
            read(path);
        } catch (const FileError& error) {
            return error.what();
        }
        return "";
    };
    std::vector<std::pair<fs::path, std::string>> alone;
    // The PNG's pixels are damaged, and the WebP's header.
    for (const auto& [name, at] : {std::pair{"a.png", 900}, std::pair{"a.webp", 12}}) {
        const fs::path path = file(name, encode(name, noise({40, 30, 3})).replace(at, 200, 200, '\0'));
        alone.emplace_back(path, complaint_about(path));
    }
    std::vector<std::future<void>> threads;
    threads.reserve(alone.size());
    for (const auto& expected : alone) {
        EXPECT_NE(expected.second, "");
        threads.push_back(std::async(std::launch::async, [&] {
            for (int i = 0; i < 200; ++i) {
                ASSERT_EQ(complaint_about(expected.first), expected.second);
            }
        }));
    }
    std::ranges::for_each(threads, &std::future<void>::get);
}

TEST_F(Read, GivesAnImageOrAFileErrorWhicheverByteIsWrong) {
    const std::string bmp_header("BM\0\0\0\0\0\0\0\0\x3e\0\0\0\x28\0\0\0\4\0\0\0\1\0\0\0\1\0\x08\0\1", 31);
    std::vector<std::string> files{bmp_header + std::string(31, '\0') + std::string("\1\1\0\3\1\0\1\0\0\1", 10)};
    for (const char* name : {"a.png", "a.jpg", "a.tif", "a.webp", "a.ppm"}) {
        write(folder / name, noise({5, 4, 3}));
        files.push_back(contents_of(folder / name));
    }
    for (const std::string& whole : files) {
        ASSERT_NO_THROW(read(file("whole", whole)));
        int refused = 0;
        for (std::size_t i = 0; i < std::min<std::size_t>(whole.size(), 300); ++i) {
            for (const int bits : {0x01, 0x20, 0xff}) {
                std::string changed = whole;
                changed[i] ^= bits;
                try {
                    EXPECT_GT(read(file("changed", changed), {.max_pixels = 1 << 16}).shape().samples(), 0);
                } catch (const FileError&) {
                    ++refused;
                }
            }
        }
        EXPECT_GT(refused, 0);
    }
}

}  // namespace
}  // namespace pixfuse::test
