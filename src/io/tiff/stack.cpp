#include "tiff/stack.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

namespace pixfuse::io {
namespace {

/// ImageJ has a "key=value" on each line, and its channels vary fastest.
Stack imagej_stack(std::string_view description) {
    const auto count = [&](std::string_view key) -> std::uint64_t {
        std::uint32_t value = 1;
        if (const std::size_t at = description.find(fmt::format("\n{}=", key)); at != std::string_view::npos) {
            std::from_chars(description.data() + at + key.size() + 2, description.data() + description.size(), value);
        }
        return std::max(value, 1U);
    };
    const std::uint64_t planes = count("images"), channels = count("channels");
    return {.planes = planes, .is_contiguous = true, .channels = planes % channels == 0 ? channels : 1};
}

/// tifffile has the shape of the array as JSON, and may name its axes.
Stack tifffile_stack(std::string_view description, const Shape& plane) {
    const auto json = nlohmann::json::parse(description, nullptr, false);
    if (!json.is_object() || !json.contains("shape") || !json["shape"].is_array()) {
        return {};
    }
    const nlohmann::json& shape = json["shape"];
    const std::string axes = json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
    const double plane_samples = static_cast<double>(plane.height) * plane.width * plane.channels;
    Stack stack;
    double samples = 1;
    for (std::size_t i = shape.size(); i-- > 0;) {
        const double length = shape[i].is_number_unsigned() ? shape[i].get<double>() : 0;
        if (!(length >= 1 && samples * length / plane_samples <= INT32_MAX)) {
            return {};
        }
        if (axes.size() == shape.size() && axes[i] == 'C' && samples >= plane_samples) {
            stack.channels = static_cast<std::uint64_t>(length);
            stack.channel_step = static_cast<std::uint64_t>(samples / plane_samples);
        }
        samples *= length;
    }
    // Other programs copy the description to single pages that they save, so only this flag tells of unlisted planes.
    stack.is_contiguous = json.contains("truncated") && json["truncated"] == true;
    stack.planes = stack.is_contiguous ? static_cast<std::uint64_t>(samples / plane_samples) : 0;
    return stack;
}

}  // namespace

PlanesByPage Stack::pages(std::uint64_t count) const {
    PlanesByPage pages = listed_pages;
    std::vector<bool> is_placed(count);
    for (const auto& page : pages) {
        std::ranges::for_each(page, [&](std::uint64_t plane) { is_placed[plane] = true; });
    }
    const std::uint64_t group = count % (channels * channel_step) == 0 ? channels : 1;
    for (std::uint64_t first = 0; first < count; ++first) {
        if (!is_placed[first] && first / channel_step % group == 0) {
            std::vector<std::uint64_t>& page = pages.emplace_back();
            for (std::uint64_t c = 0; c < group; ++c) {
                page.push_back(first + c * channel_step);
            }
        }
    }
    std::ranges::sort(pages);
    return pages;
}

Stack stack_described(const Input& input, const TiffFile& tiff, std::uint64_t directories) {
    constexpr std::uint32_t metamorph_planes_tag = 33629;
    const std::string_view description = tiff.text(TIFFTAG_IMAGEDESCRIPTION);
    if (const std::uint32_t planes = tiff.count_of_private(metamorph_planes_tag); planes > 1) {
        return {.planes = planes, .is_contiguous = true};
    }
    if (description.starts_with("ImageJ=")) {
        return imagej_stack(description);
    }
    if (description.starts_with('{')) {
        return tifffile_stack(description, tiff.stored_shape());
    }
    if (description.find("OME>") != std::string_view::npos) {
        return ome_stack(input, description, directories, tiff.stored_shape().channels);
    }
    return {};
}

}  // namespace pixfuse::io
