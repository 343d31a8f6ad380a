#pragma once

#include <new>

#include "input.hpp"

namespace pixfuse::io {

/// Decodes a file of any format, and turns it into upright grey or RGB.
Decoded decode_file(const Input& input);

/// Calls `read`, and names the file if memory runs out.
template <class Read>
auto naming_file(const std::filesystem::path& path, const Read& read) {
    try {
        return read();
    } catch (const OutOfMemory& error) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory: {}", path.string(), error.cause()));
    } catch (const std::bad_alloc&) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory", path.string()));
    }
}

}  // namespace pixfuse::io
