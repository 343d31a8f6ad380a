#include "stats/rows.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <utility>

#include "common/paths.hpp"
#include "common/words.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/filters/linear.hpp"
#include "pixfuse/filters/morphology.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::cli {
namespace {

/// The channels that are not alpha.
std::size_t colour_count(const Totals& totals) { return totals.channels.size() - (totals.has_alpha() ? 1 : 0); }

/// The sums and extremes of all colour samples, as one channel. The histograms are not needed, and are not merged.
Totals colours_together(const Totals& totals) {
    Totals all{totals.dtype, 1, totals.pixels * static_cast<std::int64_t>(colour_count(totals)), {{}}};
    ChannelTotals& together = all.channels.front();
    for (std::size_t c = 0; c < colour_count(totals); ++c) {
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
    const double top = totals.full_scale(data_range);
    const double bottom = is_signed_integer(totals.dtype) ? -full_scale(totals.dtype) - 1 : 0;
    const auto [bins, counts] = totals.histograms();
    std::int64_t clipped = 0;
    for (std::size_t c = 0; c < colour_count(totals); ++c) {
        for (std::size_t bin = 0; bin < bins.size(); ++bin) {
            clipped += bins[bin].low == bottom || bins[bin].low >= top ? counts[c][bin] : 0;
        }
    }
    return static_cast<double>(clipped) / static_cast<double>(totals.pixels * colour_count(totals));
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

double sharpness_of(const Stream& stream, const Image& image, bool is_picture, const Expr& mask, const Expr& valid) {
    if (image.width() < 3 || image.height() < 3) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const Box inside{1, 1, image.width() - 2, image.height() - 2};
    Expr selected = mask.has_value() ? crop(mask, inside) : Expr();
    if (valid.has_value()) {
        const Expr known = crop(erode(valid, Matrix{{0, 1, 0}, {1, 1, 1}, {0, 1, 0}}), inside);
        selected = selected.has_value() ? selected & known : known;
    }
    const Expr curvature = crop(laplacian(is_picture ? gray(image) : channel(image, 0)), inside);
    return std::pow(eval(stream, mean_std(curvature, {selected}).std).value(), 2);
}

RowFile::RowFile(std::filesystem::path path, std::int64_t kept, std::optional<double> data_range)
    : path_(std::move(path)), bytes_(kept), data_range_(data_range), is_csv_(extension_of(path_) == ".csv") {
    if (is_csv_ && kept == 0) {
        const Totals nothing{.channels = std::vector<ChannelTotals>(1)};
        append(csv_line(fields_of({"", 0, {}, nothing, 0}, {}), [](const auto& field) { return field.key(); }));
        header_bytes_ = std::ssize(waiting_);
    }
}

bool RowFile::has_earlier_rows() const {
    std::error_code error;
    return std::cmp_greater(std::filesystem::file_size(path_, error), bytes_ + header_bytes_) && !error;
}

void RowFile::open() {
    file_.reset(std::fopen(path_.c_str(), "ae"));
    expect(file_ != nullptr && ftruncate(fileno(file_.get()), bytes_) == 0);
    append(std::exchange(waiting_, {}));
}

std::string RowFile::format(const Row& row) const {
    const Json fields = fields_of(row, data_range_);
    return is_csv_ ? csv_line(fields, [](const auto& field) { return csv_cell(field.value()); })
                   : json_text(fields) + '\n';
}

void RowFile::append(std::string_view lines) {
    if (file_ == nullptr) {
        waiting_ += lines;
        return;
    }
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
