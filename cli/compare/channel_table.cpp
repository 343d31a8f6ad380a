#include "compare/channel_table.hpp"

#include <fmt/format.h>

#include "common/channels.hpp"
#include "common/words.hpp"

namespace pixfuse::cli {
namespace {

/// Channels are named by their index, unless they are grey or RGB with optional alpha.
std::string name_of_channel(const Picture& picture, int index) {
    const int count = picture.pages.channels();
    return picture.has_alpha == has_alpha(count) ? channel_name(index, count) : std::to_string(index);
}

}  // namespace

ChannelStatistics<StatExpr> channel_statistics(const Expr& pixels, const Expr& mask) {
    return {mean_std(pixels, {.mask = mask}), min_max(pixels, {.mask = mask})};
}

Json channel_json(const Picture& picture, const ChannelStatistics<Statistic>& statistics) {
    const auto& [moments, extremes] = statistics;
    const Image& pages = picture.pages;
    return {{"path", picture.path},          {"width", pages.width()},      {"height", pages.height()},
            {"channels", pages.channels()},  {"pages", pages.batch()},      {"dtype", name_of(pages.dtype())},
            {"mean", moments.mean.values()}, {"std", moments.std.values()}, {"min", extremes.min.values()},
            {"max", extremes.max.values()}};
}

std::string channel_table(const Picture& picture, const ChannelStatistics<Statistic>& statistics) {
    const auto& [moments, extremes] = statistics;
    const auto row = [](std::string_view name, const auto&... cells) {
        return fmt::format("  {:<8}{:>14}{:>14}{:>14}{:>14}\n", name, cells...);
    };
    std::string table = fmt::format("{}: {}\n", picture.path, picture.summary());
    table += row("channel", "mean", "std", "min", "max");
    for (int c = 0; c < picture.pages.channels(); ++c) {
        table += row(name_of_channel(picture, c), readable(moments.mean.value(c)), readable(moments.std.value(c)),
                     readable(extremes.min.value(c)), readable(extremes.max.value(c)));
    }
    return table;
}

}  // namespace pixfuse::cli
