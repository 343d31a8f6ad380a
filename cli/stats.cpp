// pixfuse stats FILE

#include <fmt/format.h>

#include <memory>

#include "channel_table.hpp"
#include "pixfuse/eval.hpp"

namespace pixfuse::cli {
namespace {

struct StatsArguments {
    std::string path;
    InputOptions inputs;
};

Report measure_file(const StatsArguments& arguments) {
    const auto [stream, pictures, mask] = load({arguments.path}, arguments.inputs);
    const Picture& picture = pictures.front();
    const Image pixels = picture.stacked(stream);

    ChannelStatistics<Statistic> statistics;
    std::int64_t selected = pixels.width() * pixels.height();
    if (mask.has_value()) {
        Statistic count;
        std::tie(statistics, count) = eval(stream, channel_statistics(pixels, mask), count_nonzero(mask));
        selected = static_cast<std::int64_t>(count.value());
    } else {
        statistics = eval(stream, channel_statistics(pixels, mask));
    }

    Json json{{"images", picture.pages.batch()}, {"pixels", selected}, {"failed", Json::array()}};
    json.update(channel_json(picture, statistics));
    json["device"] = name_of(stream.device());
    const std::string note =
        mask.has_value() ? fmt::format("  over the {} pixels that the mask selects\n", selected) : "";
    return {json, channel_table(picture, statistics) + note};
}

}  // namespace

Action define_stats(CLI::App& command) {
    const auto arguments = std::make_shared<StatsArguments>();
    command.description("Print an image's mean, deviation, minimum and maximum, by channel");
    command.add_option("FILE", arguments->path, "A PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP file")
        ->required()
        ->option_text(" ");
    arguments->inputs.add_to(command);
    command.footer(
        "Values are in the file's own sample units, and the deviation is the population's.\n\n"
        "Examples:\n"
        "  pixfuse stats photo.jpg\n"
        "  pixfuse stats scan.tif --mask tissue.png --json");
    return [arguments] { return measure_file(*arguments); };
}

}  // namespace pixfuse::cli
