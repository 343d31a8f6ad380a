#include "stats/rows.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>

#include "common/channels.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::cli {
namespace {

/// The channels that are not alpha.
std::size_t colours_of(const Totals& totals) {
    const std::size_t count = totals.channels.size();
    return has_alpha(std::ssize(totals.channels)) ? count - 1 : count;
}

/// The colour samples as one channel.
Totals colours_together(const Totals& totals) {
    Totals all{totals.dtype, 1, totals.pixels * static_cast<std::int64_t>(colours_of(totals)), {{}}};
    ChannelTotals& together = all.channels.front();
    for (std::size_t c = 0; c < colours_of(totals); ++c) {
        const ChannelTotals& channel = totals.channels[c];
        together.sum += channel.sum;
        together.sqr_sum += channel.sqr_sum;
        together.min = std::isnan(channel.min) ? channel.min : std::min(together.min, channel.min);
        together.max = std::isnan(channel.max) ? channel.max : std::max(together.max, channel.max);
    }
    return all;
}

/// The share of the colour samples that are at the dtype's lowest value, or at full scale or above.
double clipped_share(const Totals& totals, std::optional<double> data_range) {
    if (!has_exact_bins(totals.dtype)) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const double top = full_scale(totals.dtype, data_range);
    std::int64_t clipped = 0;
    for (std::size_t c = 0; c < colours_of(totals); ++c) {
        const std::vector<std::int64_t>& counts = totals.channels[c].counts;
        clipped += counts.front();
        for (int bin = static_cast<int>(counts.size()) - 1; bin > 0 && bin_value(totals.dtype, bin) >= top; --bin) {
            clipped += counts[bin];
        }
    }
    return static_cast<double>(clipped) / static_cast<double>(totals.pixels * colours_of(totals));
}

Json fields_of(const Row& row, std::optional<double> data_range) {
    const Totals colours = colours_together(row.totals);
    return {{"path", row.path},
            {"page", row.page},
            {"width", row.shape.width},
            {"height", row.shape.height},
            {"channels", row.shape.channels},
            {"dtype", name_of(row.totals.dtype)},
            {"pixels", row.totals.pixels},
            {"mean", colours.mean().front()},
            {"std", colours.std().front()},
            {"min", colours.min().front()},
            {"max", colours.max().front()},
            {"clipped", clipped_share(row.totals, data_range)},
            {"sharpness", row.sharpness},
            {"channel_mean", row.totals.mean()},
            {"channel_std", row.totals.std()}};
}

std::string csv_cell(const Json& value) {
    if (value.is_number_float()) {
        return std::isfinite(value.get<double>()) ? fmt::format("{}", value.get<double>()) : "";
    }
    if (value.is_number()) {
        return value.dump();
    }
    const std::string text = value.is_string() ? as_utf8(value) : json_text(value);
    // A spreadsheet would run such a name as a formula, even in quotes. With "./" it is still the file's path.
    std::string cell = text.find_first_of("=+-@\t\r\n ") == 0 ? "\"./" : "\"";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell + '"';
}

template <class Cell>
std::string csv_line(const Json& fields, const Cell& cell) {
    std::string line;
    for (const auto& field : fields.items()) {
        line += cell(field) + ',';
    }
    line.back() = '\n';
    return line;
}

}  // namespace

double sharpness_of(const Stream& stream, const Image& image, const Expr& mask) {
    if (image.width() < 3 || image.height() < 3) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const Image grey = eval(stream, image.channels() > 4 ? channel(image, 0) : gray(image));
    const auto at = [&](const Expr& x, int right, int down) {
        return crop(x, {1 + right, 1 + down, image.width() - 2, image.height() - 2});
    };
    const Expr laplacian = at(grey, -1, 0) + at(grey, 1, 0) + at(grey, 0, -1) + at(grey, 0, 1) - at(grey, 0, 0) * 4;
    return std::pow(eval(stream, mean_std(laplacian, {mask.has_value() ? at(mask, 0, 0) : Expr()}).std).value(), 2);
}

RowFile::RowFile(std::filesystem::path path, std::int64_t kept, std::optional<double> data_range)
    : path_(std::move(path)),
      bytes_(kept),
      data_range_(data_range),
      is_csv_(extension_of(path_) == ".csv"),
      file_(std::fopen(path_.c_str(), "ae"), std::fclose) {
    expect(file_ != nullptr && ftruncate(fileno(file_.get()), kept) == 0);
    if (is_csv_ && kept == 0) {
        const Totals nothing{.channels = {{.sum = {}, .sqr_sum = {}, .counts = {0}}}};
        append(csv_line(fields_of({"", 0, {}, nothing, 0}, {}), [](const auto& field) { return field.key(); }));
    }
}

std::string RowFile::format(const Row& row) const {
    const Json fields = fields_of(row, data_range_);
    return is_csv_ ? csv_line(fields, [](const auto& field) { return csv_cell(field.value()); })
                   : json_text(fields) + '\n';
}

void RowFile::append(std::string_view lines) {
    expect(std::fwrite(lines.data(), 1, lines.size(), file_.get()) == lines.size());
    bytes_ += std::ssize(lines);
}

std::int64_t RowFile::flush() {
    expect(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0);
    return bytes_;
}

void RowFile::expect(bool succeeded) const {
    if (!succeeded) {
        throw FileError(
            fmt::format("'{}' cannot be written: {}", path_.string(), std::generic_category().message(errno)));
    }
}

}  // namespace pixfuse::cli
