// pixfuse stats PATH...

#include <fmt/format.h>

#include <charconv>
#include <memory>

#include "common/options.hpp"
#include "common/outputs.hpp"
#include "stats/summary_report.hpp"
#include "stats/survey.hpp"

namespace pixfuse::cli {
namespace {

struct StatsArguments {
    SurveyOptions survey;
    ReportOptions report;
};

Shard parse_shard(const std::string& text) {
    Shard shard{-1, 0};
    const char* end = text.data() + text.size();
    const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
    if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end || shard.index < 0 ||
        shard.index >= shard.count) {
        throw CLI::ValidationError("--shard", fmt::format("'{}' is not I/N with I from 0 to N - 1, such as 0/4", text));
    }
    return shard;
}

/// The run's own files are not part of the data set, even if they lie in its folder or a `*` names them.
void set_own_files_apart(StatsArguments& arguments) {
    SurveyOptions& options = arguments.survey;
    const bool is_lone = options.input_paths.is_lone_file();
    check_outputs({{options.summary, OutputKind::summary, options.resume},
                   {options.rows, OutputKind::rows},
                   {arguments.report.plot, OutputKind::plot}},
                  {options.input_paths.list, options.inputs.mask,
                   is_lone ? std::optional(options.input_paths.paths.front()) : std::nullopt},
                  options.force);
    for (const auto& path : {options.summary, options.rows, arguments.report.plot, options.inputs.mask}) {
        if (path && !is_lone) {
            options.input_paths.left_out.insert(real_path(*path));
        }
    }
}

Report measure_files(StatsArguments& arguments) {
    SurveyOptions& options = arguments.survey;
    if (options.input_paths.paths.empty() && !options.input_paths.list) {
        throw InvalidArgument("stats needs a PATH, or --files-from");
    }
    options.data_range = arguments.report.data_range;
    OutputLock lock({options.summary, options.rows});
    set_own_files_apart(arguments);
    const Survey found = survey(options, lock);
    constexpr const char* nothing_replaced =
        "no pixel was counted, so the files of the earlier run are left as they are";
    if (found.kept_earlier_files && found.summary.files.failed.empty()) {
        throw FileError(nothing_replaced);
    }
    // A resumed summary may hold more than the one file that this run read.
    const bool is_alone = found.summary.files.counted.size() == 1;
    Report report = report_summary(found.summary, arguments.report, is_alone ? found.lone : std::nullopt);
    report.json["device"] = name_of(found.device);
    report.text += found.kept_earlier_files ? fmt::format("\nNote: {}.\n", nothing_replaced) : "";
    return report;
}

}  // namespace

Action define_stats(CLI::App& command) {
    const auto arguments = std::make_shared<StatsArguments>();
    SurveyOptions& options = arguments->survey;
    command.description("Print the mean, deviation, extremes and percentiles of an image or a data set");
    command.add_option("PATH", options.input_paths.paths, "Image files, or folders to search")
        ->check(not_a_stray_number())
        ->option_text("...");
    command.add_option("--files-from", options.input_paths.list, "Read paths from this file, one a line; - is stdin")
        ->option_text("LIST");
    arguments->report.add_to(command);
    command.add_option("--rows", options.rows, "Write a row about each image, as .csv or .jsonl")
        ->check(output_file({".csv", ".jsonl"}))
        ->option_text("FILE");
    CLI::Option* summary = command.add_option("--summary", options.summary, "Save the totals there as the run goes")
                               ->check(output_file())
                               ->option_text("FILE");
    command.add_flag("--resume", options.resume, "Add only the files that the summary lacks")
        ->needs(summary)
        ->option_text(" ");
    command
        .add_option_function<std::string>(
            "--shard", [&options](const std::string& text) { options.shard = parse_shard(text); },
            "Take part I, from 0, of N parts of the files; 'pixfuse merge' joins them")
        ->option_text("I/N");
    command.add_option("--threads", options.threads, "How many files to decode at once (default: one a core)")
        ->transform(whole_number(1, 1024))
        ->option_text("N");
    add_force_option(command, options.force);
    options.inputs.add_to(command);
    command.footer(
        "Values are in the files' own sample units, and the deviation is that of all the pixels together.\n"
        "Percentiles are exact up to 65,536 distinct values in a channel; past that, they show their certain digits.\n"
        "Exit status: 0 fine, 1 some files failed and were skipped, 2 an error.\n\n"
        "Examples:\n"
        "  pixfuse stats scan.tif --mask tissue.png --json\n"
        "  pixfuse stats train --rows rows.csv --plot histogram.png\n"
        "  pixfuse stats train --shard 0/4 --summary part0.json --resume");
    return [arguments] { return measure_files(*arguments); };
}

}  // namespace pixfuse::cli
