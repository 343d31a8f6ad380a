#include "stats/summary_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/channels.hpp"
#include "common/options.hpp"
#include "common/words.hpp"
#include "stats/plot.hpp"

namespace pixfuse::cli {
namespace {

Json kind_json(const Totals& totals) {
    return {{"images", totals.images},
            {"pixels", totals.pixels},
            {"dtype", name_of(totals.dtype)},
            {"channels", totals.channels.size()}};
}

Json figures_json(const Totals& totals, const ReportOptions& options) {
    Json json = kind_json(totals);
    json.update({{"mean", totals.mean()}, {"std", totals.std()}, {"min", totals.min()}, {"max", totals.max()}});
    json["percentiles"] = Json::object();
    for (const double percent : options.percentiles) {
        json["percentiles"][fmt::format("{}", percent)] = totals.percentile(percent);
    }
    return json;
}

std::string figures_table(const Totals& totals, const ReportOptions& options) {
    std::vector<std::pair<std::string, std::vector<double>>> columns{
        {"mean", totals.mean()}, {"std", totals.std()}, {"min", totals.min()}, {"max", totals.max()}};
    for (const double percent : options.percentiles) {
        columns.emplace_back(fmt::format("{}%", percent), totals.percentile(percent));
    }
    const auto count = static_cast<int>(totals.channels.size());
    std::vector<std::string> lines{"  channel"};
    for (int c = 0; c < count; ++c) {
        lines.push_back(fmt::format("  {:<7}", channel_name(c, count)));
    }
    for (const auto& [heading, values] : columns) {
        std::vector<std::string> cells{heading};
        std::ranges::transform(values, std::back_inserter(cells), readable);
        const std::size_t width = 3 + std::ranges::max(cells, {}, &std::string::size).size();
        for (std::size_t line = 0; line < lines.size(); ++line) {
            lines[line] += fmt::format("{:>{}}", cells[line], width);
        }
    }
    return fmt::format("{}\n", fmt::join(lines, "\n"));
}

/// What pooling `groups` into `channels` did, as a clause.
std::string pooling_note(const std::vector<Totals>& groups, std::size_t channels, std::optional<DType> dtype) {
    bool repeats = false, drops = false;
    for (const Totals& group : groups) {
        const std::size_t count = group.channels.size();
        if (dtype.value_or(group.dtype) == group.dtype && count != channels && std::max(count, channels) <= 4) {
            repeats = repeats || count < channels;
            drops = drops || has_alpha(std::ssize(group.channels));
        }
    }
    return fmt::format("{}{}", repeats ? ", grey as R = G = B" : "", drops ? ", without alpha" : "");
}

std::string findings(const Summary& summary) {
    const FileLog& log = summary.files;
    std::string text =
        fmt::format("{}, {}; {} ignored, {} failed\n", counted(summary.images(), "image"),
                    counted(summary.pixels(), "pixel"), counted(std::ssize(log.ignored), "file"), log.failed.size());
    for (const Totals& group : summary.groups()) {
        text += fmt::format("  {} with {} of {}\n", group.images, counted(std::ssize(group.channels), "channel"),
                            name_of(group.dtype));
    }
    return text;
}

std::string unit_text(const Summary& summary, const std::vector<Totals>& depths, const ReportOptions& options) {
    if (!summary.channels_pool()) {
        return "\nThese channel counts cannot be pooled.\n";
    }
    std::vector<std::string> scales;
    std::string hint;
    for (const Totals& depth : depths) {
        const double scale = full_scale(depth.dtype, options.data_range);
        const double largest = std::ranges::max(depth.max());
        scales.push_back(fmt::format("{} / {}", name_of(depth.dtype), readable(scale)));
        if (!options.data_range && size_of(depth.dtype) > 1 && (largest < scale / 4 || largest > scale)) {
            hint += fmt::format("  The largest {} sample is {}: --data-range says which value is 1.\n",
                                name_of(depth.dtype), readable(largest));
        }
    }
    const auto [mean, deviation] = summary.unit(options.data_range);
    return fmt::format("\nOn the 0..1 scale ({}{}):\n  mean = [{:.6g}]\n  std = [{:.6g}]\n{}", fmt::join(scales, ", "),
                       depths.size() > 1 ? pooling_note(summary.groups(), mean.size(), {}) : "", fmt::join(mean, ", "),
                       fmt::join(deviation, ", "), hint);
}

std::vector<std::string> shard_names(const FileLog& log) {
    std::vector<std::string> names;
    for (const auto& [index, count] : log.shards) {
        names.push_back(fmt::format("{}/{}", index, count));
    }
    return names;
}

std::string shortfalls(const FileLog& log) {
    std::string text;
    if (!log.shards.empty()) {
        text += fmt::format("\nThis is not the whole data set, only shard {}.\n", fmt::join(shard_names(log), ", "));
    }
    if (log.pending > 0) {
        text += fmt::format("\nUnfinished: a run has {} to go; --resume continues it.\n", counted(log.pending, "file"));
    }
    text += log.failed.empty() ? "" : "\nFailed:\n";
    for (const auto& [real, failure] : log.failed) {
        const bool is_named = failure.error.find('\'' + failure.path + '\'') != std::string::npos;
        text +=
            is_named ? fmt::format("  {}\n", failure.error) : fmt::format("  '{}': {}\n", failure.path, failure.error);
    }
    return text;
}

std::string summary_text(const Summary& summary, const std::vector<Totals>& depths, const ReportOptions& options,
                         const std::optional<Picture>& lone) {
    std::string text = lone ? fmt::format("{}: {}\n", lone->path, lone->summary()) : findings(summary);
    for (const Totals& depth : depths) {
        if (!lone) {
            text += fmt::format("\n{}{}:\n", name_of(depth.dtype),
                                pooling_note(summary.groups(), depth.channels.size(), depth.dtype));
        }
        text += figures_table(depth, options);
    }
    if (lone && summary.pixels() != lone->pages.shape().samples() / lone->pages.channels()) {
        text += fmt::format("  over the {} that the mask selects\n", counted(summary.pixels(), "pixel"));
    }
    return text + (summary.pixels() > 0 ? unit_text(summary, depths, options) : "") + shortfalls(summary.files);
}

Json summary_json(const Summary& summary, const std::vector<Totals>& depths, const ReportOptions& options) {
    Json json = figures_json(depths.size() == 1 ? depths.front() : Totals{}, options);
    if (depths.size() != 1) {
        for (Json& value : json) {
            value = nullptr;
        }
    }
    const FileLog& log = summary.files;
    json.update({{"images", summary.images()},
                 {"pixels", summary.pixels()},
                 {"unit", nullptr},
                 {"depths", Json::array()},
                 {"groups", Json::array()},
                 {"ignored", log.ignored.size()},
                 {"failed", Json::array()},
                 {"pending", log.pending},
                 {"shards", shard_names(log)}});
    if (!depths.empty() && summary.channels_pool()) {
        const auto [mean, deviation] = summary.unit(options.data_range);
        json["unit"] = {{"mean", mean}, {"std", deviation}};
    }
    for (const Totals& depth : depths) {
        json["depths"].push_back(figures_json(depth, options));
        json["depths"].back()["full_scale"] = full_scale(depth.dtype, options.data_range);
    }
    for (const Totals& group : summary.groups()) {
        json["groups"].push_back(figures_json(group, options));
    }
    for (const auto& [real, failure] : log.failed) {
        json["failed"].push_back({{"path", failure.path}, {"error", failure.error}});
    }
    return json;
}

}  // namespace

void ReportOptions::add_to(CLI::App& command) {
    const auto is_percent = [](const std::string& text) -> std::string {
        const double value = number_in(text).value_or(NAN);
        return value >= 0 && value <= 100 ? "" : fmt::format("'{}' is not a number from 0 to 100", text);
    };
    add_number_list(command, "--percentiles", percentiles, "The percentiles to report (default: 1,50,99)",
                    {is_percent, ""})
        ->option_text("P,...");
    command.add_option("--data-range", data_range, "The value that is 1 in images that are not u8, such as 4095")
        ->check(at_least(0, false))
        ->option_text("R");
    command.add_option("--plot", plot, "Draw the histograms into a picture")
        ->check(output_picture())
        ->option_text("FILE.png");
}

Report report_summary(const Summary& summary, const ReportOptions& options, const std::optional<Picture>& lone) {
    const std::vector<Totals> depths = summary.depths();
    if (options.plot) {
        write(*options.plot, plot_histograms(depths));
    }
    Json json = summary_json(summary, depths, options);
    if (lone) {
        const Image& pages = lone->pages;
        json.update(
            {{"path", lone->path}, {"width", pages.width()}, {"height", pages.height()}, {"pages", pages.batch()}});
    }
    const bool is_complete = summary.files.failed.empty() && summary.files.pending == 0;
    return {json, summary_text(summary, depths, options, lone), is_complete ? ExitStatus::fine : ExitStatus::different};
}

}  // namespace pixfuse::cli
