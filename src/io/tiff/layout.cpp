#include "tiff/layout.hpp"

#include <set>

#include "tiff/stack.hpp"

namespace pixfuse::io {
namespace {

struct Listed {
    std::uint64_t offset;
    std::uint32_t kind;
    double pixels;
    std::vector<std::uint64_t> children{};

    [[nodiscard]] bool is_reduced() const { return (kind & FILETYPE_REDUCEDIMAGE) != 0; }
    [[nodiscard]] bool is_mask() const { return (kind & FILETYPE_MASK) != 0; }
};

Listed current_directory(const TiffFile& tiff) {
    const Shape shape = tiff.stored_shape();
    Listed listed{tiff.directory(), tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE),
                  static_cast<double>(shape.width) * shape.height};
    std::uint16_t count = 0;
    if (const std::uint64_t* children = nullptr; TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &count, &children) != 0) {
        listed.children.assign(children, children + count);
    }
    return listed;
}

/// The directories that hold pictures at their full size. A thumbnail may have its picture as a child.
std::vector<Plane> full_size_planes(TiffFile& tiff) {
    std::vector<Listed> chain{current_directory(tiff)};
    while (tiff.next_directory()) {
        chain.push_back(current_directory(tiff));
    }
    std::set<std::uint64_t> seen;
    std::ranges::for_each(chain, [&](const Listed& listed) { seen.insert(listed.offset); });
    std::vector<Plane> planes;
    for (const Listed& parent : chain) {
        std::vector<Listed> family{parent};
        for (const std::uint64_t offset : parent.children) {
            if (seen.insert(offset).second && tiff.set_directory(offset)) {
                Listed& child = family.emplace_back(current_directory(tiff));
                // Not every writer flags a thumbnail, or a level of a pyramid.
                if (!child.is_mask() && !child.is_reduced() && !parent.is_reduced()) {
                    (child.pixels > parent.pixels ? family.front() : child).kind |= FILETYPE_REDUCEDIMAGE;
                }
            }
        }
        for (const Listed& listed : family) {
            if (!listed.is_reduced() && !listed.is_mask()) {
                planes.push_back({listed.offset});
            } else if (!listed.is_reduced() && !planes.empty()) {
                planes.back().mask = listed.offset;
            }
        }
    }
    return planes;
}

/// ImageJ past 4 GB, MetaMorph, and tifffile if it is asked to, list only the first of `count` planes.
void add_unlisted_planes(const Input& input, const TiffFile& tiff, std::uint64_t count, std::vector<Plane>& planes) {
    if (tiff.is_tiled() || tiff.compression() != COMPRESSION_NONE) {
        return;
    }
    const std::uint64_t start = TIFFGetStrileOffset(tiff.get(), 0), extent = tiff.strips_extent();
    if (extent > 0 && start <= input.size() && count <= (input.size() - start) / extent) {
        for (std::uint64_t i = 1; i < count; ++i) {
            planes.push_back({planes.front().directory, 0, i * extent});
        }
    } else if (input.options().page != 0) {
        input.fail("is truncated: it lacks some of its {} planes. The first can be read as page 0 (--page 0)", count);
    }
}

}  // namespace

std::vector<std::vector<Plane>> list_pages(const Input& input, TiffFile& tiff) {
    if (text_of(input.up_to(8, 4)) == std::string_view("CR\2\0", 4)) {
        input.fail("is a camera raw file, whose sensor data is not a picture yet: develop it first");
    }
    const std::uint64_t first = tiff.directory();
    const bool is_mask = current_directory(tiff).is_mask();
    std::vector<Plane> planes = full_size_planes(tiff);
    if (planes.empty()) {
        if (!is_mask && !input.options().page) {
            input.fail(
                "lists only a thumbnail or a reduced copy of its picture: to read that, ask for page 0 (--page 0)");
        }
        planes.push_back({first});
    }

    tiff.expect(tiff.set_directory(planes.front().directory));
    Stack stack = stack_described(input, tiff, planes.size());
    if (stack.is_contiguous && planes.size() == 1 && stack.planes > 1) {
        add_unlisted_planes(input, tiff, stack.planes, planes);
    }
    if (const std::uint64_t slices = tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH); slices > 1) {
        input.expect_first_frame(slices * planes.size());
    } else if (stack.planes > planes.size() && !input.options().page) {
        input.fail("has {} frames, of which only {} can be read: ask for one page (--page)", stack.planes,
                   planes.size());
    }

    PlanesByPage indices = stack.pages(planes.size());
    const std::size_t channels = indices.front().size() * tiff.stored_shape().channels;
    if (indices.front().size() > 1 && channels > max_channels) {
        if (!input.options().page) {
            input.fail("has {} channels, and the limit is {}: ask for one plane (--page)", channels, max_channels);
        }
        indices = Stack().pages(planes.size());
    }
    std::vector<std::vector<Plane>> pages(indices.size());
    for (std::size_t i = 0; i < pages.size(); ++i) {
        std::ranges::transform(indices[i], std::back_inserter(pages[i]), [&](std::uint64_t at) { return planes[at]; });
    }
    return pages;
}

}  // namespace pixfuse::io
