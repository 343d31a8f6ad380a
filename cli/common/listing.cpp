#include "common/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/extensions.hpp"
#include "common/name_list.hpp"
#include "common/paths.hpp"
#include "pixfuse/io.hpp"

namespace pixfuse::cli {
namespace {

namespace fs = std::filesystem;

Guess guess_of(const fs::path& path, bool is_regular) {
    const Contents contents = contents_named(path);
    // A text file of labels may start with "P1" or the like, and so look like a PNM file.
    if (path.filename().native().starts_with('.') || contents == Contents::labels) {
        return Guess::other;
    }
    // Pictures in formats that cannot be read are reported, and not left out in silence.
    if (contents != Contents::readable_image && contents != Contents::unreadable_image) {
        return is_regular ? Guess::unknown : Guess::other;
    }
    // Opening a pipe would block, whereas a broken link should be reported.
    std::error_code error;
    return !is_regular && fs::is_other(path, error) ? Guess::other : Guess::image;
}

}  // namespace

bool begins_as_image(const std::string& path) {
    try {
        static_cast<void>(read(path, {.max_pixels = 1}));
    } catch (const NotAnImage&) {
        return false;
    } catch (const FileError&) {
        return true;  // It has more than one pixel, or a fault that is reported when it is read in full.
    }
    return true;
}

std::uint64_t stable_hash(std::string_view bytes) {
    std::uint64_t hash = 0;
    for (const unsigned char byte : bytes) {
        hash = (hash + byte + 1) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

bool InputPaths::is_lone_file() const {
    std::error_code error;
    return paths.size() == 1 && !list && !fs::is_directory(paths.front(), error);
}

Listing::Listing(const InputPaths& input_paths, Links links) : input_paths_(input_paths), links_(links) {
    if (input_paths.is_lone_file()) {
        add(input_paths.paths.front(), Guess::image, fs::path(input_paths.paths.front()).lexically_normal());
    } else {
        for (const std::string& path : input_paths.paths) {
            if (std::error_code error; !fs::exists(fs::symlink_status(path, error))) {
                throw FileError(fmt::format("'{}' cannot be read: {}", path, error.message()));
            }
            add_named(path);
        }
    }
    if (input_paths.list) {
        for (const std::string& name : names_in_list(*input_paths.list)) {
            add_named(name);
        }
    }
    const auto identity = [](const Entry& entry) { return std::tie(entry.folder->first, entry.name); };
    std::ranges::stable_sort(entries, {}, identity);
    const auto is_same = [&](const Entry& a, const Entry& b) { return identity(a) == identity(b); };
    entries.erase(std::unique(entries.begin(), entries.end(), is_same), entries.end());
}

const Folders::value_type& Listing::folder_at(const fs::path& path) {
    const auto [known, is_new] = spellings_.try_emplace(path / "");
    if (is_new) {
        const std::string identity = links_ == Links::every_path ? known->first : real_folder(path);
        known->second = &*folders_.try_emplace(identity, known->first).first;
    }
    return *known->second;
}

void Listing::add_named(const std::string& name) {
    std::error_code error;
    const fs::path path = name;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) {
        traverse(path, "");
    } else {
        add(path, error ? Guess::image : guess_of(path, fs::is_regular_file(status)), path.lexically_normal());
    }
}

/// `key` picks the shard. Within a folder it is relative, so machines may mount the folder in different places.
void Listing::add(const fs::path& path, Guess guess, const std::string& key) {
    Entry entry{&folder_at(path.parent_path()), path.filename(), guess, stable_hash(key)};
    if (!entry.name.starts_with(".pixfuse-") && !input_paths_.left_out.contains(entry.real())) {
        entries.push_back(std::move(entry));
    }
}

void Listing::traverse(const fs::path& path, const std::string& key) {
    // Folders that all link to each other have more paths than could ever be listed.
    constexpr int most_paths = 10'000;
    const std::string real = links_ == Links::every_path ? real_folder(path) : folder_at(path).first;
    Visits& visits = visits_[real];
    if (visits.is_open || (visits.count > 0 && links_ == Links::first_path)) {
        return;
    }
    if (++visits.count > most_paths) {
        throw FileError(fmt::format("links lead to the folder '{}' by more than {} paths", real, most_paths));
    }
    visits.is_open = true;
    std::set<std::string> children;
    try {
        for (const fs::directory_entry& item : fs::directory_iterator(path)) {
            const std::string name = item.path().filename();
            std::error_code error;
            if (name.starts_with('.') || !item.is_directory(error)) {
                add(item.path(), guess_of(item.path(), item.is_regular_file(error)), key + name);
            } else if (!item.is_symlink(error) || !real.starts_with(real_folder(item.path()))) {
                // A link to a folder above is a loop, and could lead out of the data set.
                children.insert(name);
            }
        }
    } catch (const fs::filesystem_error&) {
        add(path.has_filename() ? path : path.parent_path(), Guess::image, key);
    }
    for (const std::string& name : children) {
        traverse(path / name, key + name + '/');
    }
    visits.is_open = false;
}

}  // namespace pixfuse::cli
