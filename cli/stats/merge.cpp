// pixfuse merge SUMMARY...

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "common/options.hpp"
#include "common/outputs.hpp"
#include "stats/output_lock.hpp"
#include "stats/summary_report.hpp"

namespace pixfuse::cli {
namespace {

struct MergeArguments {
    std::vector<std::string> paths;
    std::optional<std::string> summary;
    bool force = false;
    ReportOptions report;
};

void merge_named(Summary& merged, const Summary& part, const std::string& path) {
    try {
        merged.merge(part);
    } catch (const InvalidArgument& error) {
        throw InvalidArgument(fmt::format("'{}' cannot be merged with those before it: {}", path, error.cause()));
    }
}

Summary merge_files(const std::vector<std::string>& paths) {
    // The shards of each list of files are joined first, so that those of several data sets may come in any order.
    struct Joined {
        std::string first_path;
        Summary summary;
    };
    std::vector<Joined> lists;
    std::map<std::string, std::size_t> places;
    // Summaries that were made from arrays list no files, so only their own paths can show an overlap.
    std::set<std::string> seen;
    for (const std::string& path : paths) {
        const Summary part = Summary::load(path);
        if (!seen.insert(real_folder(path)).second) {
            throw InvalidArgument(fmt::format("'{}' is given twice, and would be counted twice", path));
        }
        const auto [place, is_new] = places.try_emplace(part.files.listing, lists.size());
        if (is_new) {
            lists.push_back({path, {}});
        }
        merge_named(lists[place->second].summary, part, path);
    }
    Summary merged = std::move(lists.front().summary);
    for (std::size_t i = 1; i < lists.size(); ++i) {
        merge_named(merged, lists[i].summary, lists[i].first_path);
    }
    return merged;
}

/// What `earlier` has that `merged` lacks, or nothing.
std::string lost_from(const Summary& earlier, const Summary& merged) {
    const FileLog &then = earlier.files, &now = merged.files;
    for (const auto& [path, stamp] : then.counted) {
        if (!now.counted.contains(path)) {
            return fmt::format("counted '{}'", path);
        }
    }
    for (const auto& [index, count] : then.shards) {
        const auto is_sibling = [&, n = count](const auto& shard) { return shard.second == n; };
        if (!now.shards.contains({index, count}) && std::ranges::any_of(now.shards, is_sibling)) {
            return fmt::format("holds shard {}/{}", index, count);
        }
    }
    // A summary of arrays lists no files, so it is known to be included only if the totals are identical.
    const bool is_unlisted = then.counted.empty() && earlier.images() > 0 && earlier.to_json() != merged.to_json();
    return is_unlisted || (merged.pixels() == 0 && earlier.pixels() > 0) ? "holds totals" : "";
}

void check_nothing_is_lost(const std::string& path, const Summary& merged) {
    std::string objection;
    try {
        const std::string lost = lost_from(Summary::load(path), merged);
        objection = lost.empty() ? "" : fmt::format("'{}' {}, which the summaries to merge may lack", path, lost);
    } catch (const FileError& error) {
        objection = error.cause();
    }
    if (!objection.empty()) {
        refuse_to_replace(objection, OutputKind::summary);
    }
}

Report merge_summaries(const MergeArguments& arguments) {
    OutputLock lock({arguments.summary});
    check_outputs({{arguments.summary, OutputKind::summary, true}, {arguments.report.plot, OutputKind::plot}},
                  OptionalPaths(arguments.paths.begin(), arguments.paths.end()), arguments.force);
    const Summary merged = merge_files(arguments.paths);
    if (arguments.summary) {
        if (!arguments.force && has_contents(*arguments.summary)) {
            check_nothing_is_lost(*arguments.summary, merged);
        }
        lock.while_writing([&] { merged.save(*arguments.summary); });
    }
    Report report = report_summary(merged, arguments.report);
    if (arguments.paths.size() > 1 && !merged.files.shards.empty()) {
        report.status = ExitStatus::different;
    }
    return report;
}

}  // namespace

Action define_merge(CLI::App& command) {
    const auto arguments = std::make_shared<MergeArguments>();
    command.description("Join saved summaries, and report them as 'stats' would have");
    command.add_option("SUMMARY", arguments->paths, "Files that 'stats --summary' or Summary.save wrote")
        ->required()
        ->check(not_a_stray_number())
        ->option_text("...");
    arguments->report.add_to(command);
    command.add_option("-o,--summary", arguments->summary, "Save the merged totals there")
        ->check(output_file())
        ->option_text("FILE");
    add_force_option(command, arguments->force);
    command.footer(
        "Summaries that counted the same file, and shards of different lists of files, are refused.\n"
        "Exit status: 0 fine, 1 some files failed, a run is unfinished or a shard is missing, 2 an error.\n\n"
        "Example:\n"
        "  pixfuse merge part*.json --summary train.json");
    return [arguments] { return merge_summaries(*arguments); };
}

}  // namespace pixfuse::cli
