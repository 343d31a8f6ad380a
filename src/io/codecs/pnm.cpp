// PBM, PGM, PPM and PFM. libvips fills a short text or bitmap file with zeros, misreads a PBM without spaces, stops
// after the first image and turns PFM upside down, and checking for all that is as much work as reading them.

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "codecs/row_reader.hpp"
#include "codecs/software.hpp"
#include "formats.hpp"

namespace pixfuse::io {
namespace {

/// Reads the words of a header or of a text raster.
class Scanner {
public:
    Scanner(const Input& input, std::size_t at) : input_(input), at_(at) {}

    [[nodiscard]] std::size_t position() const { return at_; }

    /// The start of what follows any spaces and comments, long enough for any word.
    std::string_view rest() {
        constexpr std::size_t longest_word = 512;
        for (bool in_comment = false;; ++at_, ahead_.remove_prefix(1)) {
            if (ahead_.size() < longest_word) {
                ahead_ = text_of(input_.up_to(at_, 8 * longest_word));
            }
            if (ahead_.empty() || !(in_comment || is_space(ahead_[0]) || ahead_[0] == '#')) {
                return ahead_;
            }
            in_comment = ahead_[0] == '#' || (in_comment && ahead_[0] != '\r' && ahead_[0] != '\n');
        }
    }

    /// The next number, which ends after `width` characters at the latest.
    template <class T>
    T number(T low, T high, std::size_t width = std::string_view::npos) {
        const std::string_view word = rest().substr(0, width);
        if (word.empty()) {
            input_.fail_truncated();
        }
        T value{};
        const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
        if (error != std::errc{} || !(value >= low && value <= high)) {
            input_.fail_damaged(fmt::format("byte {} should start a number from {} to {}", at_, low, high));
        }
        skip(end - word.data());
        return value;
    }

    /// Passes the single space that ends a header, and the binary rows after it. Returns where those start.
    std::size_t skip_raster(std::uint64_t row_bytes, std::uint64_t rows) {
        const std::size_t start = at_ + 1;
        if (start > input_.size() || rows > (input_.size() - start) / row_bytes) {
            input_.fail_truncated();
        }
        skip(1 + rows * row_bytes);
        return start;
    }

    void skip(std::size_t count) {
        at_ += count;
        ahead_.remove_prefix(std::min(count, ahead_.size()));
    }

private:
    static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

    const Input& input_;
    std::size_t at_;
    std::string_view ahead_;  ///< Some of the bytes from `at_` on.
};

struct Raster {
    Page page;
    char kind = 0;
    int largest = 1;
    std::endian order = std::endian::big;
    std::size_t start = 0;

    [[nodiscard]] bool is_text() const { return kind <= '3'; }
    [[nodiscard]] bool is_bitmap() const { return kind == '1' || kind == '4'; }
    [[nodiscard]] std::size_t row_samples() const { return page.shape.width * page.shape.channels; }
    [[nodiscard]] std::size_t row_bytes() const {
        return is_bitmap() ? (row_samples() + 7) / 8 : row_samples() * size_of(page.dtype);
    }
};

Raster read_header(Scanner& scanner) {
    Raster raster{.page = {}, .kind = scanner.rest()[1]};
    scanner.skip(2);
    Shape& shape = raster.page.shape;
    shape.width = scanner.number(1, INT32_MAX);
    shape.height = scanner.number(1, INT32_MAX);
    shape.channels = raster.kind == '3' || raster.kind == '6' || raster.kind == 'F' ? 3 : 1;
    if (raster.kind == 'f' || raster.kind == 'F') {
        raster.page.dtype = DType::f32;
        raster.order = scanner.number(-1e300, 1e300) < 0 ? std::endian::little : std::endian::big;
    } else if (!raster.is_bitmap()) {
        raster.largest = scanner.number(1, 65535);
        raster.page.dtype = raster.largest > 255 ? DType::u16 : DType::u8;
        raster.page.data_range = raster.largest;
    }
    raster.start = raster.is_text() ? scanner.position() : scanner.skip_raster(raster.row_bytes(), shape.height);
    return raster;
}

void decode_text(const Input& input, const Raster& raster, const AnyView& pixels) {
    Scanner scanner(input, raster.start);
    for (std::int64_t i = 0; i < pixels.shape.samples(); ++i) {
        if (raster.is_bitmap()) {
            static_cast<std::uint8_t*>(pixels.data)[i] = scanner.number(0, 1, 1) == 0 ? 255 : 0;
        } else if (pixels.dtype == DType::u8) {
            static_cast<std::uint8_t*>(pixels.data)[i] = scanner.number(0, raster.largest);
        } else {
            static_cast<std::uint16_t*>(pixels.data)[i] = scanner.number(0, raster.largest);
        }
    }
    if (starts_with_pnm_magic(scanner.rest())) {
        input.fail_damaged("a second image follows, which only the binary forms allow");
    }
}

/// PFM alone stores its bottom row first.
std::uint8_t* stored_row(const AnyView& pixels, std::int64_t index) {
    return row_of(pixels, pixels.dtype == DType::f32 ? pixels.shape.height - 1 - index : index);
}

void decode_binary(const Input& input, const Raster& raster, const AnyView& pixels) {
    const std::size_t samples = raster.row_samples();
    RowReader rows(input, raster.start, raster.row_bytes(), pixels.shape.height);
    for (std::int64_t y = 0; y < pixels.shape.height; ++y) {
        const std::uint8_t* from = rows.next();
        std::uint8_t* to = stored_row(pixels, y);
        if (raster.is_bitmap()) {
            for (std::size_t x = 0; x < samples; ++x) {
                to[x] = packed_sample(from, x, 1) == 0 ? 255 : 0;
            }
        } else {
            copy_samples(to, from, samples, size_of(pixels.dtype), raster.order);
        }
    }
}

}  // namespace

bool starts_with_pnm_magic(std::string_view text) {
    return text.size() > 2 && text[0] == 'P' && std::string_view("123456fF").find(text[1]) != std::string_view::npos;
}

Decoded decode_pnm(const Input& input) {
    Scanner scanner(input, 0);
    std::vector<Raster> rasters;
    do {
        rasters.push_back(read_header(scanner));
    } while (!rasters.back().is_text() && starts_with_pnm_magic(scanner.rest()));

    const auto [first, count] = input.choose_pages(static_cast<int>(rasters.size()));
    const std::span chosen = std::span(rasters).subspan(first, count);
    std::vector<Page> pages(count);
    std::ranges::transform(chosen, pages.begin(), &Raster::page);
    Decoded decoded = input.allocate(pages);
    for (int i = 0; i < count; ++i) {
        (chosen[i].is_text() ? decode_text : decode_binary)(input, chosen[i], decoded.pixels.view().item(i));
    }
    return decoded;
}

void encode_pnm(const Image& image, const WriteOptions& options, const AppendBytes& append) {
    constexpr std::size_t part_bytes = 1 << 18;
    const bool floats = image.dtype() == DType::f32;
    const int size = size_of(image.dtype());
    const char kind = (floats ? "fF" : "56")[image.channels() == 3 ? 1 : 0];
    const std::string comment =
        floats || options.software.empty() ? "" : fmt::format("{}{}\n", pnm_software_prefix, options.software);
    std::string part = fmt::format("P{}\n{}{} {}\n{}\n", kind, comment, image.width(), image.height(),
                                   floats ? "-1.0" : std::to_string((1 << 8 * size) - 1));
    const std::size_t samples = image.width() * image.channels();
    for (std::int64_t y = 0; y < image.height(); ++y) {
        part.resize(part.size() + samples * size);
        copy_samples(reinterpret_cast<std::uint8_t*>(&part[part.size() - samples * size]), stored_row(image.view(), y),
                     samples, size, floats ? std::endian::little : std::endian::big);
        if (part.size() >= part_bytes || y + 1 == image.height()) {
            append(part);
            part.clear();
        }
    }
}

}  // namespace pixfuse::io
