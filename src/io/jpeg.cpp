// JPEG, on libjpeg. Damage inside a scan shows only as a warning, often at the very end, and libvips drops those.

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>

// Which messages this declares depends on the configuration that jpeglib.h reads.
#include <jerror.h>

#include "formats.hpp"
#include "tiff_directory.hpp"

namespace pixfuse::io {
namespace {

/// The directory in the first segment with this marker and signature.
Directory directory_in(const jpeg_decompress_struct& jpeg, int marker, std::string_view signature) {
    for (const auto* segment = jpeg.marker_list; segment != nullptr; segment = segment->next) {
        const Bytes bytes(segment->data, segment->data_length);
        if (segment->marker == marker && text_of(bytes).starts_with(signature)) {
            return Directory(bytes.subspan(signature.size()));
        }
    }
    return Directory({});
}

int orientation_of(const jpeg_decompress_struct& jpeg) {
    return static_cast<int>(directory_in(jpeg, JPEG_APP0 + 1, {"Exif\0\0", 6}).value(0x0112));
}

/// The views of a stereo or panoramic file. Previews and gain maps, which phones append in the same way, do not count.
std::uint32_t frames_of(const jpeg_decompress_struct& jpeg) {
    constexpr std::uint32_t multi_frame_class = 2, most_entries = 4096;
    const Directory index = directory_in(jpeg, JPEG_APP0 + 2, {"MPF\0", 4});
    const std::uint64_t entries = index.value(0xb002);
    std::uint32_t frames = 0;
    for (std::uint64_t i = 0; i < std::min(index.value(0xb001), most_entries); ++i) {
        frames += (index.number(entries + 16 * i, 4) >> 16 & 0xff) == multi_frame_class ? 1 : 0;
    }
    return frames;
}

/// Whether a long run of zeros has more coded data after it. Before a marker it is padding.
bool has_hole(Bytes scan) {
    constexpr std::ptrdiff_t long_run = 64;
    for (auto at = scan.begin(); (at = std::search_n(at, scan.end(), long_run, 0)) != scan.end();) {
        at = std::find_if(at, scan.end(), [](std::uint8_t byte) { return byte != 0; });
        if (scan.end() - at > 1 && (at[0] != 0xff || at[1] == 0)) {
            return true;
        }
    }
    return false;
}

class Decompressor {
public:
    explicit Decompressor(const Input& input) : input_(input) {
        jpeg_.err = jpeg_std_error(&errors_);
        jpeg_.client_data = this;
        errors_.error_exit = [](j_common_ptr jpeg) { of(jpeg).give_up(); };
        errors_.emit_message = [](j_common_ptr jpeg, int level) {
            if (level < 0 && !of(jpeg).warning_is_harmless()) {
                of(jpeg).give_up();
            }
        };
        progress_.progress_monitor = [](j_common_ptr jpeg) {
            if (of(jpeg).has_too_many_scans()) {
                of(jpeg).give_up();
            }
        };
    }
    Decompressor(const Decompressor&) = delete;
    Decompressor& operator=(const Decompressor&) = delete;
    ~Decompressor() { jpeg_destroy_decompress(&jpeg_); }

    Page read_header() {
        guarded([this] {
            jpeg_create_decompress(&jpeg_);
            jpeg_.progress = &progress_;
            jpeg_mem_src(&jpeg_, input_.bytes().data(), input_.bytes().size());
            jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
            jpeg_save_markers(&jpeg_, JPEG_APP0 + 2, 0xffff);
            jpeg_read_header(&jpeg_, TRUE);
        });
        input_.expect_first_frame(frames_of(jpeg_));
        return {.shape = {jpeg_.image_height, jpeg_.image_width, jpeg_.num_components},
                .encoding = jpeg_.out_color_space == JCS_CMYK ? Encoding::inverted_cmyk : Encoding::plain,
                .orientation = orientation_of(jpeg_)};
    }

    void decode_into(const AnyView& pixels) {
        const std::uint8_t* scan = jpeg_.src->next_input_byte;
        bool zeros_are_damage = false;
        guarded([&] {
            jpeg_start_decompress(&jpeg_);
            zeros_are_damage = !zeros_can_be_data();
            while (jpeg_.output_scanline < jpeg_.output_height) {
                JSAMPROW row = row_of(pixels, jpeg_.output_scanline);
                jpeg_read_scanlines(&jpeg_, &row, 1);
            }
            jpeg_finish_decompress(&jpeg_);
        });
        if (zeros_are_damage && has_hole({scan, jpeg_.src->next_input_byte})) {
            input_.fail_damaged("part of its data is zeroed");
        }
    }

private:
    /// Encoders write about ten. Each is a pass over the whole image, and may take only a few bytes of the file.
    static constexpr int max_scans = 500;

    static Decompressor& of(j_common_ptr jpeg) { return *static_cast<Decompressor*>(jpeg->client_data); }

    [[nodiscard]] bool has_too_many_scans() const { return jpeg_.input_scan_number > max_scans; }

    /// libjpeg leaves by `longjmp`, so `calls` may hold nothing that has a destructor.
    template <class Calls>
    void guarded(const Calls& calls) {
        if (setjmp(escape_) == 0) {
            calls();
            return;
        }
        if (has_too_many_scans()) {
            input_.fail("has more than {} scans, which is the limit for a progressive JPEG", max_scans);
        }
        if (errors_.msg_code == JWRN_JPEG_EOF) {
            input_.fail_truncated();
        }
        if (errors_.msg_code == JERR_OUT_OF_MEMORY) {
            throw std::bad_alloc();
        }
        char reason[JMSG_LENGTH_MAX];
        errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), reason);
        input_.fail("is damaged or not supported: {}", static_cast<const char*>(reason));
    }

    [[noreturn]] void give_up() { std::longjmp(escape_, 1); }

    /// Zero bits repeat the shortest code. Unless that ends a block, they make all 63 of its coefficients equal, block
    /// after block, which no picture does. A lossless scan, which libjpeg-turbo 3 reads, has no coefficients.
    [[nodiscard]] bool zeros_can_be_data() {
        return jpeg_has_multiple_scans(&jpeg_) != 0 || jpeg_.arith_code != 0 || jpeg_.Se == 0 ||
               jpeg_.ac_huff_tbl_ptrs[jpeg_.cur_comp_info[0]->ac_tbl_no]->huffval[0] == 0;
    }

    [[nodiscard]] bool warning_is_harmless() const {
        const int code = errors_.msg_code;
        if (code != JWRN_EXTRANEOUS_DATA) {
            return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
        }
        if (jpeg_.input_scan_number == 0) {
            return true;
        }
        // A damaged scan ends early and leaves coded data behind, whereas padding repeats one byte.
        const std::uint8_t* end = jpeg_.src->next_input_byte;
        const std::uint8_t* start = end - std::min<std::ptrdiff_t>(errors_.msg_parm.i[0], end - input_.bytes().data());
        return std::adjacent_find(start, end, std::not_equal_to{}) == end;
    }

    const Input& input_;
    jpeg_decompress_struct jpeg_{};
    jpeg_error_mgr errors_{};
    jpeg_progress_mgr progress_{};
    std::jmp_buf escape_{};
};

}  // namespace

Decoded decode_jpeg(const Input& input) {
    Decompressor decompressor(input);
    Decoded decoded = input.allocate(decompressor.read_header());
    decompressor.decode_into(decoded.pixels.view());
    decoded.is_lossy = true;
    return decoded;
}

}  // namespace pixfuse::io
