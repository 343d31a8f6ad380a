#include "tiff/directory.hpp"

#include <tiff.h>

namespace pixfuse::io {

std::uint32_t Directory::number(std::uint64_t at, int size) const {
    const auto order = text_of(bytes_).starts_with("MM") ? std::endian::big : std::endian::little;
    return at + size <= bytes_.size() ? number_in(bytes_.subspan(at, size), order) : 0;
}

std::uint64_t Directory::find(std::uint32_t tag) const {
    const std::uint64_t start = number(4, 4);
    for (std::uint64_t i = 0; i < number(start, 2); ++i) {
        if (const std::uint64_t entry = start + 2 + 12 * i; number(entry, 2) == tag) {
            return entry;
        }
    }
    return bytes_.size();
}

std::uint32_t Directory::value(std::uint32_t tag) const {
    const std::uint64_t entry = find(tag);
    return number(entry + 8, number(entry + 2, 2) == TIFF_SHORT ? 2 : 4);
}

std::string Directory::text(std::uint32_t tag) const {
    const std::uint64_t entry = find(tag), count = number(entry + 4, 4);
    const std::uint64_t start = count <= 4 ? entry + 8 : number(entry + 8, 4);
    const std::string_view text = text_of(bytes_).substr(std::min(start, bytes_.size()), count);
    return std::string(text.substr(0, text.find('\0')));
}

Tag software_tag(std::string_view software) {
    Tag tag{TIFFTAG_SOFTWARE, 1, {software.begin(), software.end()}};
    tag.values.push_back(0);
    return tag;
}

std::string encode_directory(const std::vector<Tag>& tags, std::uint64_t offset, bool is_last, bool is_big) {
    constexpr auto order = std::endian::little;
    const int word = is_big ? 8 : 4;
    std::string entries, overflow;
    append_number(entries, tags.size(), is_big ? 8 : 2, order);
    const std::uint64_t end = offset + entries.size() + tags.size() * (4 + 2 * word) + word;
    for (const Tag& tag : tags) {
        constexpr TIFFDataType types[] = {TIFF_ASCII, TIFF_SHORT, TIFF_LONG, TIFF_LONG8};
        append_number(entries, tag.id, 2, order);
        append_number(entries, types[std::countr_zero(static_cast<unsigned>(tag.size))], 2, order);
        append_number(entries, tag.values.size(), word, order);
        std::string values;
        for (const std::uint64_t value : tag.values) {
            append_number(values, value, tag.size, order);
        }
        if (std::ssize(values) <= word) {
            entries.append(values).append(word - values.size(), 0);
        } else {
            append_number(entries, end + overflow.size(), word, order);
            overflow.append(values).append(values.size() % 2, 0);
        }
    }
    append_number(entries, is_last ? 0 : end + overflow.size(), word, order);
    return entries + overflow;
}

std::string encode_tiff_header(std::uint64_t first_directory, bool is_big) {
    using std::string_literals::operator""s;
    std::string header = is_big ? "II+\0\x08\0\0\0"s : "II*\0"s;
    append_number(header, first_directory, is_big ? 8 : 4, std::endian::little);
    return header;
}

}  // namespace pixfuse::io
