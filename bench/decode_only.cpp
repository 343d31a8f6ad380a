// Usage: pixfuse_decode_only FOLDER THREADS
// Decodes every file and does nothing with it: the floor for `pixfuse stats`.

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "pixfuse/io.hpp"

int main(int count, char** arguments) {
    if (count != 3) {
        return 2;
    }
    // As in `pixfuse stats`: each image reuses the pages of the last.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(arguments[1])) {
        if (entry.is_regular_file()) {
            paths.push_back(entry.path());
        }
    }
    std::ranges::sort(paths);
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads(std::stoi(arguments[2]));
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            for (std::size_t index = next++; index < paths.size(); index = next++) {
                pixfuse::read(paths[index]);
            }
        });
    }
}
