// The saved form of a summary, which docs/reference/summary-format.md specifies. Users keep these files: a change of
// meaning needs a new version, and every earlier one must still be read.

#include <fmt/ranges.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "bins.hpp"
#include "totals.hpp"

namespace pixfuse {
namespace {

using Json = nlohmann::json;

constexpr std::string_view format_name = "pixfuse-summary";
constexpr int format_version = 2;
constexpr std::string_view checksum_key = "\"checksum\"";

/// 64-bit FNV-1a. It skips white space, so that other line ends or indentation do no harm.
std::string checksum_of(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : text) {
        hash = byte <= ' ' ? hash : (hash ^ byte) * 0x100000001b3;
    }
    return fmt::format("{:016x}", hash);
}

/// JSON cannot hold bytes that are not UTF-8. No path starts with NUL, so that marks their hexadecimal form.
std::string quote(const std::string& text) {
    try {
        return Json(text).dump();
    } catch (const Json::type_error&) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
        return fmt::format(R"("\u0000{:02x}")", fmt::join(bytes, bytes + text.size(), ""));
    }
}

std::string text_of(double value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }

std::string text_of(const ExactSum& sum, DType dtype) {
    if (has_exact_sums(dtype)) {
        return fmt::format("{}", sum.integer());
    }
    return std::isnan(sum.value()) ? "nan" : fmt::format("{}", fmt::join(sum.terms(), " "));
}

/// Appends the items, one to a line. A tree of a million names would take several times the memory of their text.
template <class Items, class Write>
void write_lines(std::string& out, const Items& items, const Write& write) {
    const char* separator = "\n";
    for (const auto& item : items) {
        out += std::exchange(separator, ",\n");
        write(item);
    }
}

void write_group(std::string& out, const Totals& group) {
    out += fmt::format(R"(  {{"dtype": "{}", )", name_of(group.dtype));
    out += group.meaning.data_range ? fmt::format(R"("data_range": "{}", )", *group.meaning.data_range) : "";
    out += group.meaning.bands ? R"("bands": true, )" : "";
    out += fmt::format(R"("images": {}, "pixels": {}, "channels": [)", group.images, group.pixels);
    write_lines(out, group.channels, [&](const ChannelTotals& channel) {
        const auto [bins, shift] = channel.histogram.occupied();
        // Steps are much shorter than keys. They have no sign, since one may span more than half of s64.
        std::vector<std::uint64_t> steps;
        std::vector<std::int64_t> counts;
        const std::int64_t first = bins.empty() ? 0 : bins.front().key;
        std::uint64_t last = first;
        for (const auto [key, count] : bins) {
            steps.push_back(key - std::exchange(last, key));
            counts.push_back(count);
        }
        out += fmt::format(R"(    {{"sum": "{}", "sqr_sum": "{}", "min": "{}", "max": "{}", )",
                           text_of(channel.sum, group.dtype), text_of(channel.sqr_sum, group.dtype),
                           text_of(channel.min), text_of(channel.max));
        out += channel.has_rounded_samples ? R"("rounded": true, )" : "";
        out += fmt::format(R"("shift": {}, "first_bin": "{}", "steps": [{}], "counts": [{}]}})", shift, first,
                           fmt::join(steps, ","), fmt::join(counts, ","));
    });
    out += "]}";
}

void write_log(std::string& out, const FileLog& log) {
    out += fmt::format(R"(  "settings": {}, "shards": {}, "pending": {}, "rows_name": {}, "rows_bytes": {},)",
                       quote(log.settings), Json(log.shards).dump(), log.pending, quote(log.rows_name), log.rows_bytes);
    out += fmt::format("\n  \"listing\": {}, \"whole_listings\": [", quote(log.listing));
    write_lines(out, log.whole_listings, [&](const std::string& listing) { out += "    " + quote(listing); });
    out += "],\n  \"counted\": [";
    write_lines(out, log.counted, [&](const auto& file) {
        fmt::format_to(std::back_inserter(out), "    [{}, {}, {}]", quote(file.first), file.second.bytes,
                       file.second.modified);
    });
    out += "],\n  \"failed\": [";
    write_lines(out, log.failed, [&](const auto& file) {
        out += fmt::format("    [{}, {}, {}]", quote(file.first), quote(file.second.path), quote(file.second.error));
    });
    out += "],\n  \"ignored\": [";
    write_lines(out, log.ignored, [&](const std::string& path) { out += "    " + quote(path); });
    out += "]";
}

/// What is wrong with a summary that is valid JSON.
struct Damage : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void require(bool holds, const char* otherwise) {
    if (!holds) {
        throw Damage(otherwise);
    }
}

const Json::array_t& list_in(const Json& object, const char* key) {
    return object.at(key).get_ref<const Json::array_t&>();
}

std::int64_t read_count(const Json& value, std::int64_t most = dataset::max_count) {
    require(value.is_number_unsigned() && most >= 0 && value.get<std::uint64_t>() <= static_cast<std::uint64_t>(most),
            "a count is out of range");
    return value.get<std::int64_t>();
}

template <class T, class... Base>
T read_number(std::string_view text, Base... base) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    require(error == std::errc{} && end == text.data() + text.size(), "a number cannot be read");
    return value;
}

std::string read_name(const Json& value) {
    auto text = value.get<std::string>();
    if (!text.starts_with('\0')) {
        return text;
    }
    std::string bytes;
    for (std::size_t at = 1; at < text.size(); at += 2) {
        bytes += static_cast<char>(read_number<unsigned char>(text.substr(at, 2), 16));
    }
    return bytes;
}

ExactSum read_sum(const Json& value, DType dtype) {
    const auto text = value.get<std::string>();
    ExactSum sum;
    if (!has_exact_sums(dtype)) {
        std::istringstream terms(text);
        for (std::string term; terms >> term;) {
            sum += ExactSum(read_number<double>(term));
        }
        return sum;
    }
    const bool is_negative = text.starts_with('-');
    for (std::size_t at = is_negative ? 1 : 0; at < text.size(); ++at) {
        sum = sum * ExactSum(10);
        sum += ExactSum(read_number<unsigned char>(text.substr(at, 1)));
    }
    require(!text.empty() && sum.value() <= 0x1p126, "a sum is out of range");
    return sum * ExactSum(is_negative ? -1 : 1);
}

/// The bins of version 2, with no counts yet.
SparseHistogram::Bins read_bins(const Json& json, DType dtype) {
    SparseHistogram::Bins read{{}, static_cast<int>(read_count(json.at("shift"), dataset::max_shift(dtype)))};
    Int128 key = read_number<std::int64_t>(json.at("first_bin").get<std::string>());
    for (const Json& step : list_in(json, "steps")) {
        require(step.is_number_unsigned(), "a bin is out of range");
        key += step.get<std::uint64_t>();
        require(dataset::is_bin(dtype, key, read.shift), "a bin is out of range");
        read.bins.push_back({static_cast<std::int64_t>(key), 0});
    }
    return read;
}

/// The same of version 1, whose samples are all taken to lie at the middle of their bins.
SparseHistogram::Bins read_version_1_bins(const Json& json, DType dtype, const ChannelTotals& channel) {
    SparseHistogram::Bins read;
    for (const Json& number : list_in(json, "bins")) {
        const int bin = static_cast<int>(read_count(number, dataset::value_count(dtype) - 1));
        read.bins.push_back({dataset::key_of_version_1_bin(dtype, bin, {channel.min, channel.max}), 0});
    }
    return read;
}

ChannelTotals read_channel(const Json& json, const Totals& group, std::int64_t version) {
    const DType dtype = group.dtype;
    ChannelTotals channel{read_sum(json.at("sum"), dtype), read_sum(json.at("sqr_sum"), dtype),
                          read_number<double>(json.at("min").get<std::string>()),
                          read_number<double>(json.at("max").get<std::string>())};
    require(group.pixels == 0 || !(channel.min > channel.max), "a minimum is above its maximum");
    SparseHistogram::Bins read = version == 1 ? read_version_1_bins(json, dtype, channel) : read_bins(json, dtype);
    channel.has_rounded_samples =
        !has_exact_bins(dtype) && group.pixels > 0 && (version == 1 || json.value("rounded", false));
    const Json::array_t& counts = list_in(json, "counts");
    require(read.bins.size() == counts.size(), "a histogram's bins and counts differ in number");
    std::int64_t left = group.pixels;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        read.bins[i].count = read_count(counts[i], left);
        left -= read.bins[i].count;
    }
    require(left == 0, "a histogram does not add up to the pixels");
    channel.histogram = SparseHistogram(std::move(read));
    if (has_exact_bins(dtype)) {
        const ChannelTotals implied = dataset::totals_of_counts(channel.histogram);
        require(implied.sum.integer() == channel.sum.integer() &&
                    implied.sqr_sum.integer() == channel.sqr_sum.integer() && implied.min == channel.min &&
                    implied.max == channel.max,
                "a channel's totals are not those of its histogram");
    }
    return channel;
}

Totals read_group(const Json& json, const Summary& so_far, std::int64_t version) {
    auto dtype = DType::boolean;
    while (name_of(dtype) != json.at("dtype").get<std::string>()) {
        require(dtype != DType::f64, "a dtype is unknown");
        dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
    }
    Totals group{dtype,
                 read_count(json.at("images"), dataset::max_count - so_far.images()),
                 read_count(json.at("pixels"), dataset::max_count - so_far.pixels()),
                 {}};
    const Json::array_t& channels = list_in(json, "channels");
    require(!channels.empty() && channels.size() <= max_channels, "a group has no channels, or too many");
    for (const Json& channel : channels) {
        group.channels.push_back(read_channel(channel, group, version));
    }
    SampleMeaning meaning{.bands = json.value("bands", false)};
    if (json.contains("data_range")) {
        meaning.data_range = read_number<double>(json["data_range"].get<std::string>());
        require(*meaning.data_range > 0 && std::isfinite(*meaning.data_range), "a data range is out of range");
    }
    group.meaning = dataset::checked(meaning, group);
    return group;
}

FileLog read_log(const Json& json, std::int64_t version) {
    FileLog log;
    for (const Json& file : list_in(json, "counted")) {
        log.counted[read_name(file.at(0))] = {read_count(file.at(1)), file.at(2).get<std::int64_t>()};
    }
    for (const Json& file : list_in(json, "failed")) {
        log.failed[read_name(file.at(0))] = {read_name(file.at(1)), read_name(file.at(2))};
    }
    for (const Json& path : list_in(json, "ignored")) {
        log.ignored.insert(read_name(path));
    }
    for (const Json& shard : list_in(json, "shards")) {
        const std::int64_t count = read_count(shard.at(1), INT32_MAX);
        log.shards.emplace(read_count(shard.at(0), count - 1), count);
    }
    log.pending = read_count(json.at("pending"));
    log.settings = read_name(json.at("settings"));
    log.rows_name = read_name(json.at("rows_name"));
    log.rows_bytes = read_count(json.at("rows_bytes"));
    if (version > 1) {
        log.listing = read_name(json.at("listing"));
        for (const Json& listing : list_in(json, "whole_listings")) {
            log.whole_listings.insert(read_name(listing));
        }
    }
    return log;
}

}  // namespace

std::string Summary::to_json() const {
    std::string out = fmt::format("{{\"format\": \"{}\", \"version\": {},\n\"groups\": [", format_name, format_version);
    write_lines(out, groups_, [&](const Totals& group) { write_group(out, group); });
    out += "],\n\"files\": {\n";
    write_log(out, files);
    out += "},\n";
    out += fmt::format("{}: \"{}\"}}\n", checksum_key, checksum_of(out));
    return out;
}

Summary Summary::from_json(std::string_view text, std::string_view name) {
    const auto refusal = [&](std::string_view why) {
        return InvalidArgument(fmt::format("[Summary.load] {} {}", name, why));
    };
    try {
        const Json json = Json::parse(text);
        if (!json.contains("format") || json["format"] != std::string(format_name)) {
            throw refusal("is not a pixfuse summary; `pixfuse stats --summary FILE` writes one");
        }
        const std::int64_t version = read_count(json.at("version"));
        if (version > format_version) {
            throw refusal(
                fmt::format("is a summary of version {}, and this release reads up to version {}: use a newer "
                            "pixfuse",
                            version, format_version));
        }
        require(version > 0, "its version is 0");
        require(!json.contains("checksum") || json["checksum"] == checksum_of(text.substr(0, text.rfind(checksum_key))),
                "its checksum does not match");
        Summary summary;
        for (const Json& group : list_in(json, "groups")) {
            summary.absorb(read_group(group, summary, version));
        }
        summary.files = read_log(json.at("files"), version);
        return summary;
    } catch (const Json::parse_error& error) {
        throw refusal(fmt::format("is damaged, or not a summary: it stops being JSON at byte {}", error.byte));
    } catch (const Json::exception& error) {
        const std::string_view cause = error.what();
        throw refusal(fmt::format("is damaged:{}", cause.substr(cause.find(']') + 1)));
    } catch (const Damage& damage) {
        throw refusal(fmt::format("is damaged: {}", damage.what()));
    }
}

Summary Summary::load(const std::filesystem::path& path) {
    try {
        std::ifstream file;
        file.exceptions(std::ios::failbit);
        file.open(path, std::ios::binary);
        return from_json(std::string(std::istreambuf_iterator<char>(file), {}), fmt::format("'{}'", path.string()));
    } catch (const std::ios::failure&) {
        throw FileError(fmt::format("[Summary.load] '{}' cannot be read: {}", path.string(),
                                    std::generic_category().message(errno)));
    } catch (const InvalidArgument& error) {
        throw FileError(error.what());
    }
}

}  // namespace pixfuse
