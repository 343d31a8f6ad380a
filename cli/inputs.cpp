#include "inputs.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <future>

namespace pixfuse::cli {
namespace {

std::optional<Device> parse_device(std::string_view name) {
    if (name == "cpu" || name == "cuda") {
        return name == "cpu" ? Device::cpu() : Device::cuda();
    }
    constexpr std::string_view prefix = "cuda:";
    if (!name.starts_with(prefix)) {
        return std::nullopt;
    }
    int index = -1;
    const char* end = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index).ptr;
    return index >= 0 && end == name.data() + name.size() ? std::optional(Device::cuda(index)) : std::nullopt;
}

std::string extent_of(const Image& pages) {
    const std::string size = fmt::format("{} x {}", pages.width(), pages.height());
    return pages.batch() == 1 ? size : fmt::format("{} pages of {}", pages.batch(), size);
}

void expect_same_extent(const Picture& a, const Picture& b, bool any_page_count) {
    if (a.pages.width() != b.pages.width() || a.pages.height() != b.pages.height() ||
        (a.pages.batch() != b.pages.batch() && !any_page_count)) {
        throw InvalidArgument(fmt::format("the sizes differ: '{}' is {}, and '{}' is {}", a.path, extent_of(a.pages),
                                          b.path, extent_of(b.pages)));
    }
}

/// A mask of one page serves every page.
Image mask_for(const Picture& picture, Picture mask, const Stream& stream) {
    expect_mask_fits(picture, mask);
    if (mask.pages.batch() != picture.pages.batch()) {
        AnyView repeated = mask.pages.view();
        repeated.shape.batch = picture.pages.batch();
        repeated.strides.batch = 0;
        mask.pages = Image::copy_of(Stream::cpu(), repeated);
    }
    return mask.stacked(stream);
}

}  // namespace

void InputOptions::add_to(CLI::App& command) {
    command.add_option("--mask", mask, "Count only the pixels where this image is visible and not black")
        ->option_text("FILE");
    command.add_option("--page", read.page, "Read one page or frame, counted from 0 (default: all, as one image)")
        ->check(at_least(0))
        ->option_text("N");
    command.add_option("--max-pixels", read.max_pixels, "Refuse a file with more pixels (default: 2^30)")
        ->check(at_least(1))
        ->option_text("N");
    // The files are decoded on the CPU, which has measured them long before a GPU has started.
    command.add_option("--device", device, "Where to compute (default: cpu, which for a few files is the quickest)")
        ->check([](const std::string& name) -> std::string {
            return parse_device(name) ? "" : fmt::format("'{}' is not cpu, cuda or cuda:N", name);
        })
        ->option_text("cpu|cuda[:N]");
}

Stream InputOptions::new_stream() const {
    const Device chosen = parse_device(device).value();
    return chosen.is_cuda() ? Stream::cuda(chosen.index) : Stream::cpu();
}

Picture InputOptions::read_mask() const {
    const Image pages = pixfuse::read_mask(mask.value(), {.max_pixels = read.max_pixels});
    const bool picks = read.page && pages.batch() > 1 && *read.page < pages.batch();
    return {*mask, picks ? pages.share(pages.view().item(*read.page)) : pages};
}

void expect_mask_fits(const Picture& picture, const Picture& mask) {
    expect_same_extent(picture, mask, mask.pages.batch() == 1);
}

Image Picture::stacked(const Stream& stream) const {
    AnyView tall = pages.view();
    tall.shape.height *= std::exchange(tall.shape.batch, 1);
    return pages.share(tall).to(stream);
}

std::string Picture::summary() const {
    return fmt::format("{}, {} channel{} of {}", extent_of(pages), pages.channels(), pages.channels() == 1 ? "" : "s",
                       name_of(pages.dtype()));
}

Inputs load(const std::vector<std::string>& paths, const InputOptions& options) {
    // With both policies, a read for which no thread can be had runs on this one.
    constexpr auto policy = std::launch::async | std::launch::deferred;
    std::vector<std::future<Image>> reads;
    reads.reserve(paths.size());
    for (const std::string& path : paths) {
        reads.push_back(std::async(policy, [&] { return read(path, options.read); }));
    }
    std::future<Picture> mask;
    if (options.mask) {
        mask = std::async(policy, [&] { return options.read_mask(); });
    }

    Inputs inputs{options.new_stream(), {}, {}};
    for (std::size_t i = 0; i < paths.size(); ++i) {
        inputs.pictures.push_back({paths[i], reads[i].get()});
        expect_same_extent(inputs.pictures.front(), inputs.pictures.back(), false);
    }
    if (options.mask) {
        inputs.mask = mask_for(inputs.pictures.front(), mask.get(), inputs.stream);
    }
    return inputs;
}

CLI::Validator at_least(double lowest, bool inclusive) {
    const auto check = [=](const std::string& text) -> std::string {
        char* end = nullptr;
        const double value = std::strtod(text.c_str(), &end);
        if (!text.empty() && *end == '\0' && std::isfinite(value) && (inclusive ? value >= lowest : value > lowest)) {
            return {};
        }
        return fmt::format("'{}' is not a number {} {}", text, inclusive ? "of at least" : "above", lowest);
    };
    return {check, ""};
}

}  // namespace pixfuse::cli
