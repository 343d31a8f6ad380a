// JPEG, on libjpeg. Damage inside a scan shows only as a warning, often at the very end, and libvips drops those.

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>

// Which messages this declares depends on the configuration that jpeglib.h reads.
#include <jerror.h>

#include "formats.hpp"
#include "tiff/directory.hpp"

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
    return static_cast<int>(directory_in(jpeg, JPEG_APP0 + 1, exif_signature).value(0x0112));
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

class Decompressor {
public:
    explicit Decompressor(const Input& input) : input_(input), file_(input.bytes()) {
        jpeg_.err = jpeg_std_error(&errors_);
        jpeg_.client_data = this;
        errors_.error_exit = [](j_common_ptr jpeg) { of(jpeg).give_up(); };
        errors_.emit_message = [](j_common_ptr jpeg, int level) {
            if (level < 0 && !of(jpeg).accept_warning()) {
                of(jpeg).give_up();
            }
        };
        progress_.progress_monitor = [](j_common_ptr jpeg) {
            if (of(jpeg).has_too_many_scans()) {
                of(jpeg).give_up();
            }
            of(jpeg).follow_scans();
        };
    }
    Decompressor(const Decompressor&) = delete;
    Decompressor& operator=(const Decompressor&) = delete;
    ~Decompressor() { jpeg_destroy_decompress(&jpeg_); }

    Page read_header() {
        guarded([this] {
            jpeg_create_decompress(&jpeg_);
            jpeg_.progress = &progress_;
            jpeg_mem_src(&jpeg_, file_.data(), file_.size());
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
        bool is_complete = true;
        guarded([&] {
            follow_scans();
            jpeg_start_decompress(&jpeg_);
            while (jpeg_.output_scanline < jpeg_.output_height) {
                JSAMPROW row = row_of(pixels, jpeg_.output_scanline);
                jpeg_read_scanlines(&jpeg_, &row, 1);
            }
            if (jpeg_has_multiple_scans(&jpeg_) == 0) {
                inspect_coded_data(position());
            }
            is_complete = has_every_scan();
            jpeg_finish_decompress(&jpeg_);
        });
        // Without the end marker, only the data can show that the file is whole. An arithmetic decoder goes on
        // without data and does not warn, and a download that stopped may have left zeros in its place.
        if (reached_end_ && (!is_complete || jpeg_.arith_code != 0 || ends_in_zeros_)) {
            input_.fail_truncated();
        }
        if (has_hole_) {
            input_.fail_damaged("part of its data is zeroed");
        }
    }

private:
    /// Encoders write about ten scans. Each is a pass over the whole image, and may take only a few bytes of the file.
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
        if (reached_end_) {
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

    /// How far libjpeg has read.
    [[nodiscard]] const std::uint8_t* position() const {
        return reached_end_ ? file_.data() + file_.size() : jpeg_.src->next_input_byte;
    }

    void follow_scans() {
        if (std::exchange(scan_, jpeg_.input_scan_number) != jpeg_.input_scan_number) {
            inspected_ = position();
        }
    }

    /// Whether the scans so far have given every bit of every coefficient.
    [[nodiscard]] bool has_every_scan() const {
        for (int c = 0; c < jpeg_.num_components; ++c) {
            if (jpeg_.comp_info[c].quant_table == nullptr ||
                (jpeg_.coef_bits != nullptr && std::ranges::count(jpeg_.coef_bits[c], 0) != DCTSIZE2)) {
                return false;
            }
        }
        return true;
    }

    /// Zero bits repeat the shortest code. Unless that ends a block, they make all 63 of its coefficients equal, block
    /// after block, which no picture does. A progressive scan ends many blocks with one code, and a lossless one, which
    /// libjpeg-turbo 3 reads, has no coefficients.
    [[nodiscard]] bool zeros_can_be_data() const {
        if (jpeg_.arith_code != 0 || jpeg_.Se == 0) {
            return true;
        }
        return jpeg_.progressive_mode == 0 &&
               jpeg_.ac_huff_tbl_ptrs[jpeg_.cur_comp_info[0]->ac_tbl_no]->huffval[0] == 0;
    }

    /// Looks for zeroed parts in what the current scan has used, up to `end`.
    void inspect_coded_data(const std::uint8_t* end) {
        constexpr std::ptrdiff_t long_run = 64, past_look_ahead = 12;
        if (end > inspected_) {
            has_hole_ = has_hole_ || (!zeros_can_be_data() && std::search_n(inspected_, end, long_run, 0) != end);
            ends_in_zeros_ =
                end - inspected_ >= past_look_ahead && std::count(end - past_look_ahead, end, 0) == past_look_ahead;
            inspected_ = end;
        }
    }

    /// Whether decoding may go on. libjpeg has another warning for a block that lacks data.
    bool accept_warning() {
        const int code = errors_.msg_code;
        if (code == JWRN_JPEG_EOF) {
            return !std::exchange(reached_end_, true) && scan_ > 0;
        }
        if (code == JWRN_EXTRANEOUS_DATA && scan_ > 0) {
            inspect_coded_data(position() - std::min<std::ptrdiff_t>(errors_.msg_parm.i[0], position() - inspected_));
            inspected_ = position();
        }
        return code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
               code == JWRN_NOT_SEQUENTIAL;
    }

    const Input& input_;
    Bytes file_;
    int scan_ = 0;
    const std::uint8_t* inspected_ = nullptr;
    bool reached_end_ = false;  ///< Of the file, before any end marker.
    bool has_hole_ = false;
    bool ends_in_zeros_ = false;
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
