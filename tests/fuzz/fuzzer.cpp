// libFuzzer's entry points. $PIXFUSE_FUZZ names the target, and each folder that is given gets its seeds.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "targets.hpp"

namespace {

using pixfuse::fuzz::Target;
using pixfuse::fuzz::targets;

const Target& chosen() {
    const char* name = std::getenv("PIXFUSE_FUZZ");
    const auto found = std::ranges::find(targets(), name == nullptr ? "" : name, &Target::name);
    if (found == targets().end()) {
        std::cerr << "Set PIXFUSE_FUZZ to one of:";
        std::ranges::for_each(targets(), [](const Target& target) { std::cerr << ' ' << target.name; });
        std::cerr << '\n';
        std::exit(2);
    }
    return *found;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,readability-non-const-parameter)
extern "C" {

int LLVMFuzzerInitialize(int* count, char*** arguments) {
    const std::vector<std::string> seeds = chosen().seeds();
    for (const std::filesystem::path folder : std::span(*arguments + 1, *count - 1)) {
        for (std::size_t i = 0; i < seeds.size() && is_directory(folder); ++i) {
            std::ofstream(folder / ("seed-" + std::to_string(i)), std::ios::binary) << seeds[i];
        }
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const Target& target = chosen();
    target.read({data, size});
    return 0;
}

// The readers map their files, and a read past the end of a mapping goes unseen until its page ends.
void* __wrap_mmap(void* /*address*/, std::size_t size, int /*protection*/, int /*flags*/, int file, off_t offset) {
    void* data = std::malloc(size);
    if (pread(file, data, size, offset) != static_cast<ssize_t>(size)) {
        std::abort();
    }
    return data;
}

int __wrap_munmap(void* data, std::size_t /*size*/) {
    std::free(data);
    return 0;
}
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,readability-non-const-parameter)
