// pixfuse tensor PATH... -o batch.npy

#include <fmt/format.h>

#include <charconv>
#include <memory>

#include "common/options.hpp"
#include "common/outputs.hpp"
#include "tensor/items.hpp"
#include "tensor/tensor_file.hpp"

namespace pixfuse::cli {
namespace {

struct TensorArguments {
    InputPaths input_paths;
    bool force = false;
    TensorJob job;
};

Size parse_size(const std::string& text) {
    Size size;
    const char* end = text.data() + text.size();
    const char* rest = std::from_chars(text.data(), end, size.height).ptr;
    size.width = size.height;
    if (*rest == 'x') {
        size.width = 0;
        rest = std::from_chars(rest + 1, end, size.width).ptr;
    }
    if (rest != end || size.height < 1 || size.width < 1) {
        throw CLI::ValidationError(
            "--size", fmt::format("'{}' is not a side or HEIGHTxWIDTH of at least 1, such as 224 or 384x640", text));
    }
    return size;
}

/// An option whose value is one of a few words.
template <class Value, class Target>
void add_choice(CLI::App& command, const std::string& name, Target& target,
                const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::string words;
    for (const auto& choice : choices) {
        words += (words.empty() ? "" : ", ") + choice.first;
    }
    const auto choose = [=, &target](const std::string& word) {
        const auto found = std::ranges::find(choices, word, &std::pair<std::string, Value>::first);
        if (found == choices.end()) {
            throw CLI::ValidationError(name, fmt::format("'{}' is not one of {}", word, words));
        }
        target = found->second;
    };
    command.add_option_function<std::string>(name, choose, fmt::format("{} ({})", words, help))->option_text("NAME");
}

void add_geometry_options(CLI::App& command, TensorSettings& settings) {
    command.add_option("--preset", settings.preset, "imagenet, clip or yolo; the other options change it")
        ->option_text("NAME");
    command
        .add_option_function<std::string>(
            "--size", [&settings](const std::string& text) { settings.size = parse_size(text); },
            "One side, or the height and then the width")
        ->option_text("N|HxW");
    add_choice<Fit>(command, "--fit", settings.fit,
                    {{"stretch", Fit::stretch}, {"crop", Fit::crop}, {"letterbox", Fit::letterbox}},
                    "default: stretch");
    command.add_option("--short-side", settings.short_side, "What crop resizes the short side to")
        ->transform(whole_number(1))
        ->option_text("N");
    command.add_option("--pad", settings.pad, "The padding (default: 114 for letterbox, otherwise 0)")
        ->option_text("V");
    add_choice<Filter>(command, "--filter", settings.filter,
                       {{"nearest", Filter::nearest},
                        {"box", Filter::box},
                        {"bilinear", Filter::bilinear},
                        {"bicubic", Filter::bicubic},
                        {"lanczos", Filter::lanczos},
                        {"area", Filter::area}},
                       "default: bilinear");
    add_choice<Like>(command, "--like", settings.like,
                     {{"pillow", Like::pillow},
                      {"pillow12", Like::pillow12},
                      {"pillow13", Like::pillow13},
                      {"opencv", Like::opencv},
                      {"torch", Like::torch}},
                     "default: opencv for letterbox, otherwise pillow");
    command.add_flag("--antialias", settings.antialias, "PyTorch's argument of that name, with --like torch");
}

void add_value_options(CLI::App& command, TensorJob& job) {
    TensorSettings& settings = job.settings;
    for (const auto& [name, values, help] : {std::tuple{"--mean", &settings.mean, "Subtracted from x / data range"},
                                             std::tuple{"--std", &settings.std, "What that is then divided by"}}) {
        add_number_list(command, name, *values, help)->option_text("V|R,G,B");
    }
    command
        .add_option("--data-range", settings.data_range,
                    "The value of white (default: what a file declares, or 255 for u8)")
        ->check(at_least(0, false))
        ->option_text("R");
    command.add_flag("--swap-rb", settings.swap_rb, "Store blue first, and give --mean and --std in that order");
    command.add_flag("--gray", job.gray, "Store one channel (default: three, with grey repeated)");
    add_choice<DType>(command, "--dtype", settings.dtype,
                      {{"float32", DType::f32}, {"float16", DType::f16}, {"uint8", DType::u8}}, "default: float32");
    add_choice<bool>(command, "--layout", job.channels_last, {{"NCHW", false}, {"NHWC", true}}, "default: NCHW");
}

Report make_tensor(TensorArguments& arguments) {
    TensorJob& job = arguments.job;
    if (!job.settings.size && !job.settings.preset) {
        throw InvalidArgument("tensor needs --size or --preset");
    }
    arguments.input_paths.left_out = {real_path(job.output), real_path(job.preview.value_or(job.output))};
    job.paths = item_paths(arguments.input_paths);
    OptionalPaths inputs(job.paths.begin(), job.paths.end());
    inputs.push_back(arguments.input_paths.list);
    check_outputs({{job.output, OutputKind::tensor}, {job.preview, OutputKind::preview}}, inputs, arguments.force);
    const TensorFile file = write_tensor_file(job);

    Json items = Json::array();
    for (std::size_t i = 0; i < job.paths.size(); ++i) {
        const Placement& at = file.placements[i];
        items.push_back(
            {{"path", job.paths[i]},
             {"width", at.source.width},
             {"height", at.source.height},
             {"placement",
              {{"x", at.left}, {"y", at.top}, {"width", at.resized.width}, {"height", at.resized.height}}}});
    }
    const std::string_view layout = job.channels_last ? "NHWC" : "NCHW";
    const std::string_view dtype = name_of(job.settings.dtype);
    std::string text = fmt::format("{}: {} of {} ({})\n", job.output, fmt::join(file.shape, " x "), dtype, layout);
    if (job.preview) {
        text += fmt::format("{}: {} of {} items\n", *job.preview, std::min(job.paths.size(), max_previewed),
                            job.paths.size());
    }
    return {{{"output", job.output},
             {"shape", file.shape},
             {"dtype", dtype},
             {"layout", layout},
             {"preview", job.preview ? Json(*job.preview) : Json()},
             {"items", items},
             {"device", name_of(file.device)}},
            text};
}

}  // namespace

Action define_tensor(CLI::App& command) {
    const auto arguments = std::make_shared<TensorArguments>();
    TensorJob* const job = &arguments->job;
    command.description("Turn image files into a network's input, resized exactly as in training");
    command.add_option("PATH", arguments->input_paths.paths, "Files in the order of the items, or folders to search")
        ->check(not_a_stray_number())
        ->option_text("...");
    command
        .add_option("--files-from", arguments->input_paths.list, "Read paths from this file, one a line; - is stdin")
        ->option_text("LIST");
    command.add_option("-o,--output", job->output, "The tensor, for numpy.load")
        ->required()
        ->check(output_file({".npy"}))
        ->option_text("FILE.npy");
    command.add_option("--preview", job->preview, "Draw what the network will see, for the first 64 files")
        ->check(output_picture())
        ->option_text("FILE.png");
    add_force_option(command, arguments->force);
    add_geometry_options(command, job->settings);
    add_value_options(command, *job);
    job->inputs.add_to(command);
    command.remove_option(command.get_option("--mask"));
    command.get_option("--page")->description("The page or frame of each file, counted from 0");
    command.footer(
        "Each value is (resized / data range - mean) / std. If any file fails, nothing is written.\n\n"
        "Examples:\n"
        "  pixfuse tensor photos -o batch.npy --preset imagenet --preview seen.png\n"
        "  pixfuse tensor frame.png -o batch.npy --preset yolo --size 384x640 --dtype float16 --json");
    return [arguments] { return make_tensor(*arguments); };
}

}  // namespace pixfuse::cli
