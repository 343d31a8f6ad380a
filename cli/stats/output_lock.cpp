// A summary is replaced at each save, and may not exist yet, so a lock on the file is not enough. Each run therefore
// also locks one byte of the folder, chosen by the file's name. Locks on folders stay within one machine, whereas those
// on files reach the others that mount it.

#include "stats/output_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <thread>
#include <utility>

#include "common/listing.hpp"
#include "pixfuse/file.hpp"

namespace pixfuse::cli {
namespace {

[[noreturn]] void refuse_second_run(const std::string& path) {
    throw FileError(fmt::format("'{}' is in use by another run: wait for that, or give each a file of its own", path));
}

struct flock one_byte(short type, off_t place) {
    struct flock range{};
    range.l_type = type;
    range.l_start = place;
    range.l_len = 1;
    return range;
}

/// A folder takes only shared locks, so a run takes one and then looks for another. Two that start together may see
/// each other, and both try again after a random pause.
bool lock_name(int folder, const std::string& name) {
    const auto place = static_cast<off_t>(stable_hash(name) >> 2);
    for (int attempt = 0; attempt < 5; ++attempt) {
        struct flock own = one_byte(F_RDLCK, place), other = one_byte(F_WRLCK, place);
        if (fcntl(folder, F_OFD_SETLK, &own) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
            other.l_type == F_UNLCK) {
            return true;
        }
        own.l_type = F_UNLCK;
        fcntl(folder, F_OFD_SETLK, &own);
        std::this_thread::sleep_for(std::chrono::microseconds(std::random_device{}() % 2000));
    }
    return false;
}

}  // namespace

OutputLock::Descriptor::Descriptor(const std::string& path, int flags)
    : number(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK)) {}

OutputLock::Descriptor::Descriptor(Descriptor&& other) noexcept : number(std::exchange(other.number, -1)) {}

OutputLock::Descriptor::~Descriptor() {
    if (number >= 0) {
        close(number);
    }
}

OutputLock::OutputLock(const OptionalPaths& paths) {
    for (const std::optional<std::string>& path : paths) {
        if (path) {
            paths_.emplace(file_behind(*path), *path);
        }
    }
    for (const auto& [real, given] : paths_) {
        if (!lock_name(folders_.emplace_back(real.parent_path(), O_RDONLY).number, real.filename())) {
            refuse_second_run(given);
        }
    }
    lock_files();
}

void OutputLock::while_writing(const std::function<void()>& write) {
    files_.clear();
    write();
    lock_files();
}

void OutputLock::lock_files() {
    for (const auto& [real, given] : paths_) {
        std::error_code error;
        // The byte lies far past the end, since on SMB a lock within the file would block other readers.
        struct flock own = one_byte(F_WRLCK, off_t{1} << 62);
        if (std::filesystem::is_regular_file(real, error) &&
            fcntl(files_.emplace_back(real, O_RDWR).number, F_OFD_SETLK, &own) != 0 && errno == EAGAIN) {
            refuse_second_run(given);
        }
    }
}

}  // namespace pixfuse::cli
