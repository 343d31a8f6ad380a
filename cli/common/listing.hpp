#pragma once

// The files to look at: what is in the folders and the list that a subcommand was given.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace pixfuse::cli {

/// What a file's name and type say, before it is opened.
enum class Guess : std::uint8_t {
    image,    ///< If it cannot be read, that is reported as a failure.
    unknown,  ///< It is used only if its first bytes are those of an image.
    other,    ///< It is ignored.
};

/// Maps each folder's canonical path to the path by which it was first reached. Both end in a slash, unless the second
/// is empty.
using Folders = std::map<std::string, std::string>;

/// How to list a folder that links lead to by several paths.
enum class Links : std::uint8_t {
    first_path,
    every_path,  ///< Each path is listed separately, and is used in place of the canonical path.
};

struct Entry {
    const Folders::value_type* folder;
    std::string name;
    Guess guess;
    std::uint64_t key;  ///< A hash of its path within the folder that was given, which picks its shard.

    /// What identifies the file, however its folder was spelled.
    [[nodiscard]] std::string real() const { return folder->first + name; }
    [[nodiscard]] std::string shown() const { return folder->second + name; }
};

struct Shard {
    int index = 0;
    int count = 1;
};

struct InputPaths {
    std::vector<std::string> paths;
    std::optional<std::string> list;  ///< A file of names, or "-" for standard input.
    std::set<std::string> left_out;   ///< The `real_path`s of the run's own files.

    /// Whether it is one file, named directly.
    [[nodiscard]] bool is_lone_file() const;
};

/// Each file once, in the order of the real paths. A folder that cannot be listed is an entry too.
class Listing {
public:
    explicit Listing(const InputPaths& input_paths, Links links = Links::first_path);
    Listing(const Listing&) = delete;
    Listing& operator=(const Listing&) = delete;

    std::vector<Entry> entries;

private:
    const Folders::value_type& folder_at(const std::filesystem::path& path);
    void add_named(const std::string& name);
    void add(const std::filesystem::path& path, Guess guess, const std::string& key);
    void traverse(const std::filesystem::path& path, const std::string& key);

    struct Visits {
        int count = 0;
        bool is_open = false;  ///< The traversal is inside the folder now.
    };

    const InputPaths& input_paths_;
    Links links_;
    Folders folders_;
    std::map<std::string, const Folders::value_type*> spellings_;
    std::map<std::string, Visits> visits_;  ///< By real folder.
};

/// Whether the file's first bytes are those of a readable format, which settles a `Guess::unknown`.
bool begins_as_image(const std::string& path);

/// A hash that is the same on every machine and in every release.
std::uint64_t stable_hash(std::string_view bytes);

}  // namespace pixfuse::cli
