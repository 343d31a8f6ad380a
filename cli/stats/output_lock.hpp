#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/paths.hpp"

namespace pixfuse::cli {

/// Keeps other runs from writing the same files, for as long as it lives. It makes no file of its own, so a kill
/// leaves nothing behind. Where the file system has no locks, it does nothing.
class OutputLock {
public:
    /// Refuses a file that another run holds, whether or not it exists yet.
    explicit OutputLock(const OptionalPaths& paths);

    /// Calls `write`, which may create or replace the files, and then locks the new ones.
    void while_writing(const std::function<void()>& write);

private:
    class Descriptor {
    public:
        Descriptor(const std::string& path, int flags);
        Descriptor(Descriptor&& other) noexcept;
        ~Descriptor();

        int number;
    };

    void lock_files();

    std::map<std::filesystem::path, std::string> paths_;  ///< With no links in them, and as they were given.
    std::vector<Descriptor> folders_;
    std::vector<Descriptor> files_;
};

}  // namespace pixfuse::cli
