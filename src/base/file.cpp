#include "pixfuse/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "base/fail.hpp"

namespace pixfuse {
namespace {

namespace fs = std::filesystem;

void expect(bool succeeded) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category());
    }
}

/// A file with no name, which the kernel frees however the process ends. Gives -1 where the file system has no such
/// files, as NFS has not, or where there is no /proc through which to name it later.
int open_unnamed(const fs::path& folder) {
    return access("/proc/self/fd", X_OK) == 0 ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
}

bool give_name(int unnamed, const fs::path& name) {
    const std::string link = fmt::format("/proc/self/fd/{}", unnamed);
    return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void replace(const fs::path& path, const std::function<void(const AppendBytes&)>& produce) {
    const fs::path target = file_behind(path);
    const fs::file_status earlier = fs::status(target);
    if (fs::exists(earlier)) {
        if (!fs::is_regular_file(earlier)) {
            fail<FileError>("write", "'{}' cannot be written: it exists, and is not a regular file", path.string());
        }
        expect(access(target.c_str(), W_OK) == 0);
    }
    const fs::path partial = target.parent_path() / fmt::format(".pixfuse-{:08x}.partial", std::random_device{}());
    const int unnamed = open_unnamed(target.parent_path());
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        unnamed >= 0 ? fdopen(unnamed, "w") : std::fopen(partial.c_str(), "wxe"), std::fclose);
    expect(file != nullptr);
    try {
        if (fs::exists(earlier)) {
            expect(fchmod(fileno(file.get()), static_cast<mode_t>(earlier.permissions())) == 0);
        }
        produce([&](std::string_view bytes) {
            expect(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
        });
        expect(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
        if (unnamed >= 0) {
            if (give_name(unnamed, target)) {
                return;
            }
            // Only a rename can replace a file.
            expect(give_name(unnamed, partial));
        }
        fs::rename(partial, target);
    } catch (...) {
        unlink(partial.c_str());
        throw;
    }
}

}  // namespace

fs::path file_behind(const fs::path& path) {
    constexpr int max_links = 40;
    fs::path target = fs::weakly_canonical(fs::absolute(path));
    // `weakly_canonical` stops at a link to a file that does not exist yet.
    for (int links = 0; links < max_links && fs::is_symlink(target); ++links) {
        target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
    }
    return target;
}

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
