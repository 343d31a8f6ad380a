// libFuzzer's entry points. $PIXFUSE_FUZZ names the target, and each folder that is given gets its seeds.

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

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter)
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
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
