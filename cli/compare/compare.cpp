// pixfuse compare A B

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <iostream>
#include <memory>

#include "common/options.hpp"
#include "common/outputs.hpp"
#include "compare/folder_pairs.hpp"
#include "compare/heatmap.hpp"
#include "compare/report_page.hpp"

namespace pixfuse::cli {
namespace {

namespace fs = std::filesystem;

/// A heat map or report that cannot be written is an error, but the verdict is still printed.
void draw_or_complain(Report& report, const std::string& path, const std::function<void()>& draw) {
    const auto complain = [&](std::string_view cause) {
        std::cerr << fmt::format("pixfuse: '{}' was not written: {}\n", path, cause);
        report.status = ExitStatus::error;
    };
    try {
        draw();
    } catch (const Error& error) {
        complain(error.cause());
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    }
}

Judgement judge_files(const CompareArguments& arguments) {
    // The files are decoded in parallel, while CUDA starts.
    const auto reading = [&](const std::string& path) {
        return std::async(in_parallel_if_possible, [&] { return arguments.inputs.read_picture(path); });
    };
    std::future<Picture> first = reading(arguments.a);
    std::future<Picture> second = reading(arguments.b);
    const Judge judge(arguments);
    const Stream stream = arguments.inputs.new_stream();
    const Picture a = first.get();
    return judge(stream, a, second.get());
}

Report report_on_files(const CompareArguments& arguments) {
    std::optional<Judgement> judgement = judge_files(arguments);
    Report report{judgement->json, judgement->text,
                  judgement->json["passed"].get<bool>() ? ExitStatus::fine : ExitStatus::different};
    if (arguments.report) {
        draw_or_complain(report, *arguments.report, [&] {
            PairResult pair{judgement->json, illustrate(*judgement)};
            pair.json["name"] = arguments.a;
            replace_file(*arguments.report, report_page(arguments, {{pair}, {}, {}}));
        });
    }
    if (arguments.heatmap) {
        draw_or_complain(report, *arguments.heatmap, [&] {
            const Image picture = draw_heat_map(judgement->evidence, shown_span(judgement->evidence)).picture;
            judgement.reset();  // Frees the two pictures before the encoder allocates.
            write_picture(*arguments.heatmap, picture, OutputKind::heat_map);
        });
    }
    return report;
}

Report report_on_folders(const CompareArguments& arguments) {
    if (arguments.heatmap) {
        throw InvalidArgument("--heatmap is for two files: for folders, --report holds the heat maps");
    }
    const Comparisons found = compare_folders(arguments);
    Json pairs = Json::array();
    std::string text = found.headline() + '\n';
    for (const PairResult& pair : found.pairs) {
        pairs.push_back(pair.json);
        if (!pair.json["passed"].get<bool>()) {
            text += fmt::format("  {}: {}\n", pair.json["name"].get<std::string>(), pair.grounds());
        }
    }
    const auto list_unpaired = [&](const std::vector<std::string>& names, const std::string& folder) {
        for (const std::string& name : names) {
            text += fmt::format("  {}: only in {}\n", name, folder);
        }
    };
    list_unpaired(found.only_in_a, arguments.a);
    list_unpaired(found.only_in_b, arguments.b);
    Report report{
        {{"passed", found.passed()}, {"only_in_a", found.only_in_a}, {"only_in_b", found.only_in_b}, {"pairs", pairs}},
        text,
        found.passed() ? ExitStatus::fine : ExitStatus::different};
    if (arguments.report) {
        draw_or_complain(report, *arguments.report,
                         [&] { replace_file(*arguments.report, report_page(arguments, found)); });
    }
    return report;
}

Report run_compare(const CompareArguments& arguments) {
    check_outputs({{arguments.heatmap, OutputKind::heat_map}, {arguments.report, OutputKind::report}},
                  {arguments.a, arguments.b, arguments.inputs.mask, arguments.tolerance}, arguments.force);
    std::error_code error;
    const bool are_folders = fs::is_directory(arguments.a, error);
    if (are_folders != fs::is_directory(arguments.b, error)) {
        const std::string& other = are_folders ? arguments.b : arguments.a;
        throw InvalidArgument(fs::exists(other, error)
                                  ? fmt::format("'{}' is a folder, but '{}' is not: compare two files, or two folders",
                                                are_folders ? arguments.a : arguments.b, other)
                                  : fmt::format("the folder '{}' does not exist", other));
    }
    return are_folders ? report_on_folders(arguments) : report_on_files(arguments);
}

std::string check_tolerance(std::string& text) {
    if (number_in(text)) {
        return at_least(0)(text);
    }
    std::error_code error;
    return fs::exists(text, error) ? "" : fmt::format("'{}' is neither a number nor a file", text);
}

std::string check_max_differing(const std::string& text) {
    const bool is_share = text.ends_with('%');
    const double value = number_in(text.substr(0, text.size() - (is_share ? 1 : 0))).value_or(NAN);
    const bool fits = value >= 0 && (is_share ? value <= 100 : std::isfinite(value) && value == std::trunc(value));
    return fits ? "" : fmt::format("'{}' is neither a count nor a percentage, such as 20 or 0.1%", text);
}

std::string check_min_ssim(const std::string& text) {
    return std::abs(number_in(text).value_or(NAN)) <= 1 ? "" : fmt::format("'{}' is not a number from -1 to 1", text);
}

}  // namespace

Action define_compare(CLI::App& command) {
    const auto arguments = std::make_shared<CompareArguments>();
    const auto option = [&](const char* name, const char* text, auto& value, const char* help) {
        return command.add_option(name, value, help)->option_text(text);
    };
    command.description("Measure and judge the difference between two images, or between two folders of them");
    option("A", " ", arguments->a, "A PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP file, or a folder")->required();
    option("B", " ", arguments->b, "The reference: a file of the same size and depth, or a folder")->required();
    option("--tolerance", "T|FILE", arguments->tolerance,
           "The largest difference that passes, or an image of it (default: 0)")
        ->check(CLI::Validator(check_tolerance, ""));
    option("--max-differing", "N|P%", arguments->max_differing, "How many pixels may differ (default: 0)")
        ->check(check_max_differing);
    option("--min-psnr", "DB", arguments->min_psnr, "The lowest PSNR that passes")->check(at_least(0));
    option("--min-ssim", "S", arguments->min_ssim, "The lowest SSIM that passes")->check(check_min_ssim);
    option("--data-range", "R", arguments->data_range,
           "The span of values, for PSNR and SSIM (default: what the files declare, or 255 for u8)")
        ->check(at_least(0, false));
    command.add_flag("--ignore-alpha", arguments->ignore_alpha, "Compare only the colours");
    option("--heatmap", "FILE", arguments->heatmap, "Draw the pixels that differ over B, with a ring about the worst")
        ->check(output_picture());
    option("--report", "FILE.html", arguments->report, "Write one page with the pictures and heat maps, worst first")
        ->check(output_file({".html", ".htm"}));
    add_force_option(command, arguments->force);
    arguments->inputs.add_to(command);
    command.footer(
        "Every limit that is given must be met. With only --min-psnr or --min-ssim, any pixels may differ.\n"
        "The same picture saved as grey, RGB or opaque RGBA is equal. The files of two folders are paired by name.\n"
        "Exit status: 0 passed, 1 failed (as an empty mask and a file with no partner do), 2 an error.\n\n"
        "Examples:\n"
        "  pixfuse compare part.png golden.png --mask lit.png --tolerance 8 --heatmap heat.png\n"
        "  pixfuse compare a.tif b.tif --data-range 4095 --json\n"
        "  pixfuse compare renders/ references/ --min-ssim 0.98 --report report.html");
    return [arguments] { return run_compare(*arguments); };
}

}  // namespace pixfuse::cli
