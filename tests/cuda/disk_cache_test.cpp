#include "cuda/jit/disk_cache.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <thread>
#include <vector>

namespace pixfuse::cuda {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
protected:
    void TearDown() override { fs::remove_all(folder); }

    [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

    fs::path folder = fs::temp_directory_path() / ("pixfuse-cache-test-" + std::to_string(getpid()));
    DiskCache cache{folder};
    std::string binary = std::string("machine\0code", 12) + std::string(100, 'x');
};

TEST_F(KernelCache, ReturnsWhatWasStoredUnderTheSameKeyOnly) {
    EXPECT_EQ(cache.find("source"), std::nullopt);
    cache.store("source", binary);
    EXPECT_EQ(cache.find("source"), binary);
    EXPECT_EQ(cache.find("sourcf"), std::nullopt);
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(KernelCache, MissesAnEntryThatIsCutOrHasABitFlipped) {
    cache.store("source", binary);
    const fs::path file = files().at(0);
    const auto size = static_cast<int>(fs::file_size(file));
    for (int at = 0; at < size; ++at) {
        cache.store("source", binary);
        std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
        const int byte = stream.seekg(at).get();
        stream.seekp(at).put(static_cast<char>(byte ^ 1 << at % 8)).flush();
        EXPECT_EQ(cache.find("source"), std::nullopt) << "flipped at " << at;

        cache.store("source", binary);
        fs::resize_file(file, at);
        EXPECT_EQ(cache.find("source"), std::nullopt) << "cut at " << at;
    }
}

TEST_F(KernelCache, NeverShowsAHalfWrittenEntry) {
    cache.store("source", binary);
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (int writer = 0; writer < 4; ++writer) {
        writers.emplace_back([&] {
            for (int i = 0; i < 100; ++i) {
                cache.store("source", binary);
                EXPECT_EQ(cache.find("source"), binary);
            }
        });
    }
    writers.clear();
    EXPECT_EQ(files().size(), 1);
}

TEST_F(KernelCache, KeepsNothingInAFolderThatCannotBeWritten) {
    std::ofstream(folder) << "a file, where the folder should be";
    cache.store("source", binary);
    EXPECT_EQ(cache.find("source"), std::nullopt);
}

TEST_F(KernelCache, DropsTheEntriesUsedLongestAgoAndNoOtherFiles) {
    const DiskCache small(folder, 400);
    small.store("first", binary);
    small.store("second", binary);
    std::ofstream(folder / "notes.txt") << std::string(1000, 'n');
    for (const fs::path& file : files()) {
        fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(1));
    }
    EXPECT_EQ(small.find("first"), binary);
    small.store("third", binary);
    EXPECT_EQ(small.find("first"), binary);
    EXPECT_EQ(small.find("second"), std::nullopt);
    EXPECT_EQ(small.find("third"), binary);
    EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

}  // namespace
}  // namespace pixfuse::cuda
