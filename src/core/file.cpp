#include "pixfuse/file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/fail.hpp"

namespace pixfuse {
namespace {

namespace fs = std::filesystem;

void expect(bool succeeded) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category());
    }
}

/// `weakly_canonical` stops at a link to a file that does not exist yet.
fs::path target_of(const fs::path& path) {
    constexpr int max_links = 40;
    fs::path target = fs::weakly_canonical(path);
    for (int links = 0; links < max_links && fs::is_symlink(target); ++links) {
        target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
    }
    return target;
}

void replace(const fs::path& path, const std::function<void(const AppendBytes&)>& produce) {
    const fs::path target = target_of(path);
    const fs::file_status earlier = fs::status(target);
    if (fs::exists(earlier)) {
        if (!fs::is_regular_file(earlier)) {
            fail<FileError>("write", "'{}' cannot be written: it exists, and is not a regular file", path.string());
        }
        expect(access(target.c_str(), W_OK) == 0);
    }
    const fs::path partial = target.parent_path() / fmt::format(".pixfuse-{:08x}.partial", std::random_device{}());
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(partial.c_str(), "wxe"), std::fclose);
    expect(file != nullptr);
    try {
        if (fs::exists(earlier)) {
            fs::permissions(partial, earlier.permissions());
        }
        produce([&](std::string_view bytes) {
            expect(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
        });
        expect(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
        fs::rename(partial, target);
    } catch (...) {
        unlink(partial.c_str());
        throw;
    }
}

}  // namespace

void replace_file(const fs::path& path, std::string_view contents) {
    replace_file_in_parts(path, [&](const AppendBytes& append) { append(contents); });
}

void replace_file_in_parts(const fs::path& path, const std::function<void(const AppendBytes&)>& produce) {
    try {
        replace(path, produce);
    } catch (const std::system_error& error) {
        fail<FileError>("write", "'{}' cannot be written: {}", path.string(), error.code().message());
    }
}

}  // namespace pixfuse
