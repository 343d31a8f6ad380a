// OME-XML gives each image a size along Z, C and T, and maps runs of the planes onto the directories of some files.

#include <expat.h>

#include <array>
#include <charconv>
#include <map>
#include <set>

#include "tiff/stack.hpp"

namespace pixfuse::io {
namespace {

struct Element {
    std::string name;  ///< Without a namespace.
    std::map<std::string, std::string, std::less<>> attributes;
    std::string text;

    [[nodiscard]] std::string_view attribute(std::string_view key) const {
        const auto found = attributes.find(key);
        return found == attributes.end() ? std::string_view() : found->second;
    }

    [[nodiscard]] std::uint64_t number(std::string_view key, std::uint32_t fallback) const {
        const std::string_view value = attribute(key);
        std::from_chars(value.data(), value.data() + value.size(), fallback);
        return fallback;
    }
};

/// The elements that place planes, in the order of the document.
std::vector<Element> elements_of(const Input& input, std::string_view xml) {
    struct State {
        std::vector<Element> elements;
        bool in_uuid = false;
    } state;
    // Only ASCII is needed, and every byte is valid in this encoding, whatever the writer used for its units.
    const auto parser = owned(XML_ParserCreate("ISO-8859-1"), XML_ParserFree);
    const auto start = [](void* data, const char* tag, const char** attributes) {
        State& found = *static_cast<State*>(data);
        const std::string_view name = std::string_view(tag).substr(std::string_view(tag).find(':') + 1);
        found.in_uuid = name == "UUID";
        if (name == "OME" || name == "Pixels" || name == "TiffData" || found.in_uuid) {
            Element& element = found.elements.emplace_back(Element{std::string(name), {}, {}});
            for (; *attributes != nullptr; attributes += 2) {
                element.attributes.emplace(attributes[0], attributes[1]);
            }
        }
    };
    XML_SetUserData(parser.get(), &state);
    XML_SetElementHandler(parser.get(), start,
                          [](void* data, const char*) { static_cast<State*>(data)->in_uuid = false; });
    XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* text, int size) {
        if (State& found = *static_cast<State*>(data); found.in_uuid) {
            found.elements.back().text.append(text, size);
        }
    });
    xml.remove_prefix(std::min(xml.find('<'), xml.size()));
    const bool is_parsed = XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), XML_TRUE) == XML_STATUS_OK;
    if (!is_parsed && !input.options().page) {
        input.fail("has damaged OME-XML ({}), so its channels are not known: ask for one plane (--page)",
                   XML_ErrorString(XML_GetErrorCode(parser.get())));
    }
    return is_parsed ? std::move(state.elements) : std::vector<Element>();
}

/// The order and lengths of an image's three axes, of which the first varies fastest.
class PlaneOrder {
public:
    PlaneOrder(const Element& pixels, int samples_per_plane) {
        const std::string_view stated = pixels.attribute("DimensionOrder");
        order_ =
            stated.size() == 5 && std::ranges::is_permutation(stated.substr(2), order_) ? stated.substr(2) : order_;
        for (std::size_t i = 0; i < 3; ++i) {
            const std::uint64_t size = pixels.number(fmt::format("Size{}", order_[i]), 1);
            constexpr std::uint64_t longest = 1 << 21;  // So that the product fits.
            sizes_[i] = std::clamp<std::uint64_t>(order_[i] == 'C' ? size / samples_per_plane : size, 1, longest);
        }
    }

    [[nodiscard]] std::uint64_t planes() const { return sizes_[0] * sizes_[1] * sizes_[2]; }

    /// The index of the first plane of a run.
    [[nodiscard]] std::uint64_t start_of(const Element& run) const {
        std::uint64_t index = 0;
        for (std::size_t i = 3; i-- > 0;) {
            index = index * sizes_[i] + run.number(fmt::format("First{}", order_[i]), 0);
        }
        return index;
    }

    /// The index of the same page's plane in channel 0, and the plane's own channel.
    [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> place_of(std::uint64_t index) const {
        const std::size_t axis = order_.find('C');
        const std::uint64_t step = (axis > 0 ? sizes_[0] : 1) * (axis > 1 ? sizes_[1] : 1);
        const std::uint64_t channel = index / step % sizes_[axis];
        return {index - channel * step, channel};
    }

private:
    std::string_view order_ = "CZT";
    std::array<std::uint64_t, 3> sizes_{};
};

/// Whether the UUID element of a run names this file.
bool is_this_file(const Input& input, const Element& root, const Element& uuid, bool names_one_file) {
    if (const std::string_view own = root.attribute("UUID"); !own.empty() && !names_one_file) {
        return uuid.text.find(own) != std::string::npos;
    }
    return names_one_file || uuid.attribute("FileName") == input.path().filename().native();
}

}  // namespace

Stack ome_stack(const Input& input, std::string_view xml, std::uint64_t directories, int samples_per_plane) {
    const std::vector<Element> elements = elements_of(input, xml);
    std::set<std::string_view> files;
    for (const Element& element : elements) {
        if (element.name == "UUID") {
            files.insert(element.text);
        }
    }
    Stack stack;
    std::optional<PlaneOrder> axes;
    std::size_t image = 0;
    std::map<std::pair<std::size_t, std::uint64_t>, std::map<std::uint64_t, std::uint64_t>> channels_by_page;
    for (std::size_t i = 0; i < elements.size(); ++i) {
        const Element& element = elements[i];
        if (element.name == "Pixels") {
            axes.emplace(element, std::max(samples_per_plane, 1));
            image = i;
        }
        const bool is_elsewhere = i + 1 < elements.size() && elements[i + 1].name == "UUID" &&
                                  !is_this_file(input, elements.front(), elements[i + 1], files.size() == 1);
        if (element.name != "TiffData" || !axes || is_elsewhere) {
            continue;
        }
        const std::uint64_t start = std::min(axes->start_of(element), axes->planes());
        const std::uint64_t directory = element.number("IFD", 0);
        const std::uint32_t by_default = element.attributes.contains("IFD") ? 1 : UINT32_MAX;
        std::uint64_t count = std::min(element.number("PlaneCount", by_default), axes->planes() - start);
        if (files.size() > 1 && !element.attributes.contains("PlaneCount")) {
            count = std::min(count, directories);
        }
        stack.planes += count;
        if (stack.planes > directories || (count > 0 && directory + count > directories)) {
            stack.planes = std::max(stack.planes, directory + count);
            continue;
        }
        for (std::uint64_t k = 0; k < count; ++k) {
            const auto [page, channel] = axes->place_of(start + k);
            channels_by_page[{image, page}][channel] = directory + k;
        }
    }
    for (const auto& [page, channels] : channels_by_page) {
        std::vector<std::uint64_t>& planes = stack.listed_pages.emplace_back();
        for (const auto& [channel, directory] : channels) {
            planes.push_back(directory);
        }
    }
    return stack;
}

}  // namespace pixfuse::io
