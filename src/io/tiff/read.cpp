// TIFF, on libtiff. libvips 8.14 reads no f16, f64 or tiled planes, passes YCbCr off as RGB, takes a broken chain of
// pages for its end, and traverses that whole chain for each page that it loads.

#include <string>
#include <vector>

#include "bool_images.hpp"
#include "formats.hpp"
#include "tiff/layout.hpp"
#include "tiff/page.hpp"

namespace pixfuse::io {
namespace {

class TiffDecoder {
public:
    explicit TiffDecoder(const Input& input) : input_(input), tiff_(input), no_data_(tiff_.text(TIFFTAG_GDAL_NODATA)) {}

    Decoded decode() {
        const std::vector<std::vector<Plane>> all = list_pages(input_, tiff_);
        const auto [first, count] = input_.choose_pages(static_cast<int>(all.size()));
        const std::span chosen = std::span(all).subspan(first, count);
        std::vector<Page> pages(count);
        std::ranges::transform(chosen, pages.begin(), [&](const auto& planes) { return describe(planes); });
        decoded_ = input_.allocate(pages);
        for (int i = 0; i < count; ++i) {
            decode_page(chosen[i], i);
        }
        return decoded_;
    }

private:
    /// The palette of one channel among several is only the colour in which it is displayed.
    TiffPage open_plane(const Plane& plane, bool is_one_channel) {
        tiff_.expect(tiff_.set_directory(plane.directory));
        return {input_, tiff_, {input_.options().palette_indices || is_one_channel, no_data_, plane.shift}};
    }

    Page describe(const std::vector<Plane>& planes) {
        Page page = open_plane(planes.front(), planes.size() > 1).page();
        if (planes.size() == 1) {
            return page;
        }
        const auto is_alike = [&](const Plane& plane) { return open_plane(plane, true).page() == page; };
        if (page.encoding != Encoding::plain || !std::all_of(planes.begin() + 1, planes.end(), is_alike)) {
            input_.fail("is a TIFF whose channels differ in size or kind, which is not supported");
        }
        page.shape.channels *= static_cast<int>(planes.size());
        page.has_alpha = false;
        return page;
    }

    void decode_page(const std::vector<Plane>& planes, int index) {
        const AnyView pixels = decoded_.pixels.view().item(index);
        const int width = pixels.shape.channels / static_cast<int>(planes.size());
        Image scratch;
        for (int first = 0; const Plane& plane : planes) {
            const TiffPage page = open_plane(plane, planes.size() > 1);
            decoded_.is_lossy = decoded_.is_lossy || tiff_.is_lossy();
            decoded_.from_palette = decoded_.from_palette || page.is_from_palette();
            decoded_.white_is_zero = decoded_.white_is_zero || page.white_is_zero();
            // As in GDAL, a mask comes before a no-data value.
            const AnyView valid =
                page.has_no_data_value() && plane.mask == 0 ? valid_of(index, first, width) : AnyView();
            if (planes.size() == 1) {
                page.decode_into(pixels, valid);
            } else {
                scratch = first == 0 ? input_.allocate(page.page()).pixels : scratch;
                page.decode_into(scratch.view(), valid);
                copy(Stream::cpu(), pixels.channel(first, width), scratch);
            }
            if (plane.mask != 0) {
                decode_mask(plane.mask, valid_of(index, first, width));
            }
            first += width;
        }
    }

    void decode_mask(std::uint64_t directory, const AnyView& valid) {
        tiff_.expect(tiff_.set_directory(directory));
        const TiffPage page(input_, tiff_, {.palette_indices = true});
        const Shape& shape = page.page().shape;
        if (shape.width != valid.shape.width || shape.height != valid.shape.height) {
            input_.fail("has an internal mask of {} x {}, which is not the size of its picture", shape.width,
                        shape.height);
        }
        const Image mask = input_.allocate(page.page()).pixels;
        page.decode_into(mask.view());
        fill_channels(valid, all_channels(mask != 0));
    }

    /// Where to note which samples of a plane hold data. An 8-bit plane has one flag for all its channels.
    AnyView valid_of(int index, int first, int width) {
        Shape shape = decoded_.pixels.shape();
        const bool is_joint =
            width == shape.channels && (decoded_.page.dtype == DType::u8 || decoded_.page.encoding != Encoding::plain);
        if (!decoded_.valid) {
            shape.channels = is_joint ? 1 : shape.channels;
            const Page page{.shape = shape, .dtype = DType::boolean};
            decoded_.valid = input_.allocate(page, static_cast<int>(shape.batch)).pixels;
            eval_into(Stream::cpu(), *decoded_.valid, true);
        }
        const AnyView page = decoded_.valid->view().item(index);
        return page.shape.channels == 1 ? page : page.channel(first, width);
    }

    const Input& input_;
    TiffFile tiff_;
    std::string no_data_;  ///< The first directory's, which a stack may state only there.
    Decoded decoded_;
};

}  // namespace

Decoded decode_tiff(const Input& input) { return TiffDecoder(input).decode(); }

}  // namespace pixfuse::io
