// pixfuse merge SUMMARY...

#include <fmt/format.h>

#include <memory>

#include "common/options.hpp"
#include "common/paths.hpp"
#include "stats/resume.hpp"
#include "stats/summary_report.hpp"

namespace pixfuse::cli {
namespace {

struct MergeArguments {
    std::vector<std::string> paths;
    std::optional<std::string> summary;
    ReportOptions report;
};

Report merge_summaries(const MergeArguments& arguments) {
    Summary merged;
    // Summaries that were made from arrays list no files, so only their own paths can show an overlap.
    std::set<std::filesystem::path> seen;
    for (const std::string& path : arguments.paths) {
        const Summary part = Summary::load(path);
        try {
            if (!seen.insert(real_folder(path)).second) {
                throw InvalidArgument("the summaries overlap: it is given twice");
            }
            merged.merge(part);
        } catch (const InvalidArgument& error) {
            throw InvalidArgument(fmt::format("'{}' cannot be merged with those before it: {}", path, error.cause()));
        }
    }
    if (arguments.summary) {
        check_replaceable(*arguments.summary);
        merged.save(*arguments.summary);
    }
    return report_summary(merged, arguments.report);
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
    command.footer(
        "Summaries that counted the same file are refused.\n"
        "Exit status: 0 fine, 1 some files failed or a run is unfinished, 2 an error.\n\n"
        "Example:\n"
        "  pixfuse merge part*.json --summary train.json");
    return [arguments] { return merge_summaries(*arguments); };
}

}  // namespace pixfuse::cli
