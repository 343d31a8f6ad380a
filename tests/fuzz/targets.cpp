#include "targets.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "cuda/jit/disk_cache.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/io.hpp"
#include "pixfuse/summary.hpp"

namespace pixfuse::fuzz {
namespace {

namespace fs = std::filesystem;

void require(bool holds, const char* otherwise) {
    if (!holds) {
        throw std::logic_error(otherwise);
    }
}

const fs::path& folder() {
    static const struct Folder {
        Folder() { fs::create_directories(path); }
        ~Folder() { fs::remove_all(path); }
        fs::path path = fs::temp_directory_path() / ("pixfuse-fuzz-" + std::to_string(getpid()));
    } made;
    return made.path;
}

void put(const fs::path& path, std::string_view bytes) {
    // Some file systems flush a file that is truncated.
    fs::remove(path);
    std::ofstream(path, std::ios::binary) << bytes;
}

std::string contents_of(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> summary_seeds() {
    const std::array<double, 6> samples{0, 1, 1, 7, 200, -3.5e30};
    std::vector<std::string> seeds;
    for (const DType dtype : {DType::boolean, DType::u8, DType::s8, DType::s32, DType::s64, DType::f32}) {
        Summary summary;
        for (const int channels : {1, 3}) {
            const Image image(Stream::cpu(), {1, 6 / channels, channels}, dtype);
            eval_into(Stream::cpu(), image, AnyView::interleaved(samples.data(), DType::f64, image.shape()));
            summary.add(Stream::cpu(), image);
        }
        summary.files = {.counted = {{"/a.png", {10, 20}}, {"/\xff.png", {1, -2}}},
                         .failed = {{"/b.png", {"b.png", "is truncated"}}},
                         .ignored = {"/notes.txt"},
                         .pending = 2,
                         .settings = "every pixel",
                         .shards = {{0, 2}},
                         .rows_name = "rows.csv",
                         .rows_bytes = 99};
        const std::string text = summary.to_json();
        seeds.push_back(text);
        // The checksum is optional, and with it no mutation would reach the fields.
        seeds.push_back(text.substr(0, text.rfind(',')) + "}");
    }
    return seeds;
}

/// `pixfuse stats --resume` reads the same file.
bool read_summary(std::string_view bytes) {
    Summary summary;
    try {
        summary = Summary::from_json(bytes);
    } catch (const InvalidArgument&) {
        return false;
    }
    const std::string saved = summary.to_json();
    require(Summary::from_json(saved).to_json() == saved, "a summary changes when it is saved and loaded");
    for (const Totals& totals : summary.depths()) {
        static_cast<void>(totals.std());
        const std::vector<double> medians = totals.percentile(50);
        for (std::size_t c = 0; c < medians.size(); ++c) {
            require(!(medians[c] < totals.min()[c] || medians[c] > totals.max()[c]), "a median is out of range");
        }
    }
    if (summary.channels_pool()) {
        static_cast<void>(summary.unit());
    }
    Summary twice = summary;
    twice.files.counted.clear();
    try {
        twice.merge(summary);
    } catch (const InvalidArgument&) {
        return true;
    }
    require(Summary::from_json(twice.to_json()).pixels() == 2 * summary.pixels(), "a merged summary is wrong");
    return true;
}

constexpr std::string_view cache_key = "NVRTC 13.0 --gpu-architecture=sm_90\nthe source";

/// The file of an entry that was just stored.
fs::path stored_entry(std::string_view binary) {
    cuda::DiskCache(folder() / "cache").store(cache_key, binary);
    return fs::directory_iterator(folder() / "cache")->path();
}

std::vector<std::string> cache_seeds() {
    return {contents_of(stored_entry("")), contents_of(stored_entry(std::string("machine\0code", 12)))};
}

bool read_cache_entry(std::string_view bytes) {
    static const fs::path entry = stored_entry("");
    put(entry, bytes);
    const std::optional<std::string> binary = cuda::DiskCache(entry.parent_path()).find(cache_key);
    require(!binary || contents_of(stored_entry(*binary)) == bytes, "an entry that was never stored is a hit");
    return binary.has_value();
}

bool read_image(std::string_view bytes) {
    constexpr std::int64_t max_pixels = 1 << 16;
    const fs::path path = folder() / "picture";
    put(path, bytes);
    static_cast<void>(read_software(path));
    try {
        const Image image = read(path, {.max_pixels = max_pixels});
        const Shape shape = image.shape();
        require(shape.samples() > 0 && shape.samples() / shape.channels <= max_pixels, "an image is past the limit");
        require(read(path, {.max_pixels = max_pixels, .page = 0}).height() == shape.height, "page 0 has another size");
        const Image indices = read(path, {.max_pixels = max_pixels, .palette_indices = true});
        require(indices.height() == shape.height && indices.width() == shape.width, "the indices have another size");
        return true;
    } catch (const FileError& error) {
        require(std::string_view(error.what()).find(path.native()) != std::string_view::npos, "an error names no file");
        return false;
    }
}

}  // namespace

const std::vector<Target>& targets() {
    static const std::vector<Target> all{{"summary", summary_seeds, read_summary},
                                         {"kernel_cache", cache_seeds, read_cache_entry},
                                         {"bmp", bmp_seeds, read_image},
                                         {"pnm", pnm_seeds, read_image},
                                         {"containers", container_seeds, read_image}};
    return all;
}

}  // namespace pixfuse::fuzz
