#pragma once

// Statistics of a whole data set. Totals add without rounding, so any order, thread count or sharding gives one answer.

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixfuse/exact_sum.hpp"
#include "pixfuse/file.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse {

/// Whether a summary's sums of this dtype are exact: bool, and integers of up to 32 bits. The others have each image's
/// moments taken in f64, and only then add without rounding.
constexpr bool has_exact_sums(DType dtype) { return !is_float(dtype) && size_of(dtype) <= 4; }

/// Whether a summary has a bin for each value of this dtype: bool, and integers of up to 16 bits. The others have 256
/// bins to each power of two, for magnitudes from 2^-64 to 2^64.
constexpr bool has_exact_bins(DType dtype) { return !is_float(dtype) && size_of(dtype) <= 2; }

/// The sample value at the middle of a summary's bin. Values rise with the bin; where bins are not exact, bin 0 is NaN.
double bin_value(DType dtype, int bin);

/// The sample value that is 1 on the 0..1 scale: 255 for u8 and 1 for bool. For the other dtypes it is `data_range`,
/// and by default an integer's largest value, or 1 for floats.
double full_scale(DType dtype, std::optional<double> data_range = {});

struct ChannelTotals {
    ExactSum sum;
    ExactSum sqr_sum;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    std::vector<std::int64_t> counts;  ///< The samples in each bin.
};

/// The totals of images of one dtype. Figures are by channel, in sample units, and NaN when no pixel was selected or a
/// sample was NaN.
struct Totals {
    DType dtype = DType::u8;
    std::int64_t images = 0;
    std::int64_t pixels = 0;  ///< Those that were selected.
    std::vector<ChannelTotals> channels;

    [[nodiscard]] std::vector<double> mean() const;

    /// The deviation of all the pixels as one population. It does not cancel.
    [[nodiscard]] std::vector<double> std() const;
    [[nodiscard]] std::vector<double> min() const;
    [[nodiscard]] std::vector<double> max() const;

    /// NumPy's `percentile`, for `percent` from 0 to 100. Where bins are not exact, each sample is off by up to 0.14%.
    [[nodiscard]] std::vector<double> percentile(double percent) const;
};

/// Which files are behind a summary, so that none is counted twice. `pixfuse stats` keeps it, by absolute path.
struct FileLog {
    struct Stamp {
        std::int64_t bytes = 0;
        std::int64_t modified = 0;  ///< Microseconds since 1970.

        friend bool operator==(const Stamp&, const Stamp&) = default;
    };

    struct Failure {
        std::string path;  ///< As the user gave it.
        std::string error;
    };

    std::map<std::string, Stamp> counted;
    std::map<std::string, Failure> failed;
    std::set<std::string> ignored;
    std::int64_t pending = 0;              ///< The files that a run had still to read when it saved this.
    std::string settings;                  ///< The options that chose the pixels, in words.
    std::set<std::pair<int, int>> shards;  ///< The I and N of each shard, until all N are merged.
    std::string rows_name;                 ///< The file with a row for each counted image, if there is one.
    std::int64_t rows_bytes = 0;
};

/// Counts, moments, extremes and histograms of any number of images, of any sizes, dtypes and channel counts.
/// It is a value, like a vector: give each thread its own, and merge them.
class Summary {
public:
    /// Adds an image or a batch, on either device, and waits for the result. An error leaves the summary as it was.
    /// It takes a mask, and refuses regions.
    void add(const Stream& stream, const Expr& x, const Selection& selection = {});

    /// Adds the images of another. Refuses one that counted some of the same files, or with other settings.
    void merge(const Summary& other);

    /// The totals of each dtype and channel count that was added, in that order.
    [[nodiscard]] const std::vector<Totals>& groups() const { return groups_; }

    /// The groups of each dtype, pooled. Where their channel counts differ, grey counts as R = G = B and alpha is left
    /// out. A group of more than 4 channels pools with no other.
    [[nodiscard]] std::vector<Totals> depths() const;

    /// The only one of `depths()`, which has no channels if nothing was added. Refuses several.
    [[nodiscard]] Totals pooled() const;

    [[nodiscard]] std::int64_t images() const;
    [[nodiscard]] std::int64_t pixels() const;
    [[nodiscard]] std::vector<double> mean() const { return pooled().mean(); }
    [[nodiscard]] std::vector<double> std() const { return pooled().std(); }
    [[nodiscard]] std::vector<double> min() const { return pooled().min(); }
    [[nodiscard]] std::vector<double> max() const { return pooled().max(); }
    [[nodiscard]] std::vector<double> percentile(double percent) const { return pooled().percentile(percent); }

    /// Whether all the groups' channels pool, whatever their dtypes.
    [[nodiscard]] bool channels_pool() const;

    /// The figures of all depths together on the 0..1 scale, each divided by its `full_scale`. Refuses channels that do
    /// not pool.
    [[nodiscard]] MeanStd<std::vector<double>> unit(std::optional<double> data_range = {}) const;

    /// Versioned JSON, which every later release reads. Equal summaries give equal text.
    [[nodiscard]] std::string to_json() const;

    /// Refuses text that is damaged or from a newer release, and calls it `name`.
    static Summary from_json(std::string_view text, std::string_view name = "the text");

    /// The file appears whole or not at all. These two throw `FileError`, which names it.
    void save(const std::filesystem::path& path) const { replace_file(path, to_json()); }
    static Summary load(const std::filesystem::path& path);

    FileLog files;

private:
    void absorb(Totals totals);

    std::vector<Totals> groups_;
};

}  // namespace pixfuse
