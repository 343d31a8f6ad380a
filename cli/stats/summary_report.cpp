#include "stats/summary_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/options.hpp"
#include "common/outputs.hpp"
#include "common/words.hpp"
#include "stats/plot.hpp"

namespace pixfuse::cli {
namespace {

/// Such as "u8", or "u16 up to 4095" if the files declare that range.
std::string depth_name(const Totals& totals) {
    const std::optional<double> range = totals.meaning.data_range;
    return fmt::format("{}{}", name_of(totals.dtype), range ? " up to " + readable(*range) : "");
}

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
    json["percentile_errors"] = Json::object();
    for (const double percent : options.percentiles) {
        json["percentiles"][fmt::format("{}", percent)] = totals.percentile(percent);
        json["percentile_errors"][fmt::format("{}", percent)] = totals.percentile_error(percent);
    }
    return json;
}

std::string figures_table(const Totals& totals, const ReportOptions& options) {
    struct Column {
        std::string heading;
        std::vector<double> values;
        std::vector<double> errors;
    };
    const auto count = static_cast<int>(totals.channels.size());
    const std::vector<double> deviations = totals.std(), exact(count);
    std::vector<Column> columns{{"mean", totals.mean(), exact},
                                {"std", deviations, exact},
                                {"min", totals.min(), exact},
                                {"max", totals.max(), exact}};
    for (const double percent : options.percentiles) {
        columns.push_back({fmt::format("{}%", percent), totals.percentile(percent), totals.percentile_error(percent)});
    }
    std::vector<std::string> lines{"  channel"};
    for (int c = 0; c < count; ++c) {
        lines.push_back(fmt::format("  {:<7}", channel_name(c, count, totals.meaning.bands)));
    }
    for (const auto& [heading, values, errors] : columns) {
        std::vector<std::string> cells{heading};
        for (int c = 0; c < count; ++c) {
            cells.push_back(readable_figure(values[c], deviations[c], errors[c]));
        }
        const std::size_t width = 3 + std::ranges::max(cells, {}, &std::string::size).size();
        for (std::size_t line = 0; line < lines.size(); ++line) {
            lines[line] += fmt::format("{:>{}}", cells[line], width);
        }
    }
    if (std::ranges::any_of(totals.channels, &ChannelTotals::has_rounded_samples)) {
        lines.emplace_back("  The percentiles rest on a summary of version 1, which kept each sample only to 0.14%.");
    }
    return fmt::format("{}\n", fmt::join(lines, "\n"));
}

/// A note such as ", without alpha" on how `groups`, or those of one `depth`, were combined into `channels`.
std::string pooling_note(const std::vector<Totals>& groups, std::size_t channels, const Totals* depth) {
    bool repeats = false, drops = false;
    for (const Totals& group : groups) {
        const bool is_pooled =
            depth == nullptr || (depth->dtype == group.dtype && depth->meaning == group.meaning && depth->is_picture());
        if (is_pooled && group.is_picture() && group.channels.size() != channels) {
            repeats = repeats || group.channels.size() < channels;
            drops = drops || group.has_alpha();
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
        text += fmt::format("  {} with {} of {}\n", group.images,
                            counted(std::ssize(group.channels), group.meaning.bands ? "band" : "channel"),
                            depth_name(group));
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
        const double scale = depth.full_scale(options.data_range);
        const double largest = std::ranges::max(depth.max());
        scales.push_back(fmt::format("{} / {}", name_of(depth.dtype), readable(scale)));
        if (!options.data_range && !depth.meaning.data_range && size_of(depth.dtype) > 1 &&
            (largest < scale / 4 || largest > scale)) {
            hint += fmt::format("  The largest {} sample is {}: --data-range says which value is 1.\n",
                                name_of(depth.dtype), readable(largest));
        }
    }
    const auto [mean, deviation] = summary.unit(options.data_range);
    return fmt::format("\nOn the 0..1 scale ({}{}):\n  mean = [{:.6g}]\n  std = [{:.6g}]\n{}", fmt::join(scales, ", "),
                       depths.size() > 1 ? pooling_note(summary.groups(), mean.size(), nullptr) : "",
                       fmt::join(mean, ", "), fmt::join(deviation, ", "), hint);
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
            text += fmt::format("\n{}{}:\n", depth_name(depth),
                                pooling_note(summary.groups(), depth.channels.size(), &depth));
        }
        text += figures_table(depth, options);
    }
    if (lone && summary.pixels() != lone->pages.shape().samples() / lone->pages.channels()) {
        text += fmt::format("  over the {} that {}\n", counted(summary.pixels(), "pixel"),
                            lone->valid ? "are selected and hold data" : "the mask selects");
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
        json["depths"].back()["full_scale"] = depth.full_scale(options.data_range);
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
    if (options.plot && (summary.pixels() > 0 || !has_contents(*options.plot))) {
        write_picture(*options.plot, plot_histograms(depths), OutputKind::plot);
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
