#include "common/inputs.hpp"

#include <fmt/format.h>

#include "common/options.hpp"
#include "common/words.hpp"

namespace pixfuse::cli {
namespace {

std::string extent_of(const Image& pages) {
    const std::string size = fmt::format("{} x {}", pages.width(), pages.height());
    return pages.batch() == 1 ? size : fmt::format("{} pages of {}", pages.batch(), size);
}

Image chosen_pages(const Image& pages, std::optional<int> page) {
    return page && pages.batch() > 1 && *page < pages.batch() ? pages.item(*page) : pages;
}

}  // namespace

void InputOptions::add_to(CLI::App& command) {
    command.add_option("--mask", mask, "Count only the pixels where this image is visible and not black")
        ->option_text("FILE");
    command.add_option("--page", read.page, "Read one page or frame, counted from 0 (default: all, as one image)")
        ->transform(whole_number(0))
        ->option_text("N");
    command.add_flag("--palette-indices", read.palette_indices,
                     "Read a file with a palette as its indices, such as labels, and not as colours");
    command.add_option("--max-pixels", read.max_pixels, "Refuse a file with more pixels (default: 2^30)")
        ->transform(whole_number(1, std::int64_t{1} << 46))
        ->option_text("N");
    // The files are decoded on the CPU, and for a few files the CPU finishes before CUDA has started.
    command.add_option("--device", device, "Where to compute (default: cpu, which for a few files is the quickest)")
        ->check([](const std::string& name) -> std::string {
            return device_named(name) ? "" : fmt::format("'{}' is not cpu, cuda or cuda:N", name);
        })
        ->option_text("cpu|cuda[:N]");
}

Stream InputOptions::new_stream() const {
    const Device chosen = device_named(device).value();
    return chosen.is_cuda() ? Stream::cuda(chosen.index) : Stream::cpu();
}

std::vector<Stream> InputOptions::worker_streams(std::size_t files, int cores) const {
    cores = cores > 0 ? cores : cpu_info().threads;
    const auto threads = static_cast<int>(std::clamp<std::size_t>(files, 1, cores));
    // An image is measured by the thread that decoded it, while it is still in that core's cache.
    set_num_threads(cores / threads);
    std::vector<Stream> streams;
    while (std::ssize(streams) < threads) {
        streams.push_back(new_stream());
    }
    return streams;
}

Picture InputOptions::read_picture(const std::string& path,
                                   const std::function<void(std::int64_t)>& before_allocating) const {
    ReadOptions options = read;
    options.before_allocating = before_allocating;
    const ImageFile file = read_file(path, options);
    return {path, file.pixels, file.valid, file.valid_samples, file.data_range, file.has_alpha};
}

Picture InputOptions::read_mask() const {
    const ReadOptions options{.max_pixels = read.max_pixels, .palette_indices = read.palette_indices};
    return {mask.value(), chosen_pages(pixfuse::read_mask(*mask, options), read.page)};
}

Picture InputOptions::read_companion(const std::string& path) const {
    return {path, chosen_pages(pixfuse::read(path, {.max_pixels = read.max_pixels}), read.page)};
}

void expect_same_extent(const Picture& a, const Picture& b, bool any_page_count) {
    if (a.pages.width() != b.pages.width() || a.pages.height() != b.pages.height() ||
        (a.pages.batch() != b.pages.batch() && !any_page_count)) {
        throw InvalidArgument(fmt::format("the sizes differ: '{}' is {}, and '{}' is {}", a.path, extent_of(a.pages),
                                          b.path, extent_of(b.pages)));
    }
}

void expect_mask_fits(const Picture& picture, const Picture& mask) {
    expect_same_extent(picture, mask, mask.pages.batch() == 1);
}

Image pages_for(const Picture& picture, const Picture& companion, const Stream& stream) {
    expect_mask_fits(picture, companion);
    if (companion.pages.batch() == picture.pages.batch()) {
        return companion.pages.to(stream);
    }
    AnyView repeated = companion.pages.view();
    repeated.shape.batch = picture.pages.batch();
    repeated.strides.batch = 0;
    return Image::copy_of(Stream::cpu(), repeated).to(stream);
}

Image stacked(const Image& pages) {
    AnyView tall = pages.view();
    tall.shape.height *= std::exchange(tall.shape.batch, 1);
    return pages.share(tall);
}

std::string Picture::summary() const {
    return fmt::format("{}, {} of {}", extent_of(pages), counted(pages.channels(), "channel"), name_of(pages.dtype()));
}

}  // namespace pixfuse::cli
