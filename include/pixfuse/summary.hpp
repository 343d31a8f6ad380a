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

/// Whether a summary always has a bin for each value of this dtype: bool, and integers of up to 16 bits.
constexpr bool has_exact_bins(DType dtype) { return !is_float(dtype) && size_of(dtype) <= 2; }

/// The sample value that is 1 on the 0..1 scale: 255 for u8 and 1 for bool. For the other dtypes it is `data_range`,
/// and by default an integer's largest value, or 1 for floats.
double full_scale(DType dtype, std::optional<double> data_range = {});

/// A histogram that stores only its occupied bins. A sample's key is an integer that rises with its value, and its
/// bin is that key without the lowest `shift` bits of its magnitude. The shift is the least that leaves at most
/// `max_bins` occupied, so the bins depend on the samples alone, and not on the order in which they were added.
class SparseHistogram {
public:
    static constexpr std::size_t max_bins = 65536;

    struct Bin {
        std::int64_t key;
        std::int64_t count;
    };

    struct Bins {
        std::vector<Bin> bins;
        int shift = 0;
    };

    SparseHistogram() = default;

    /// The bins may come in any order, and repeat.
    explicit SparseHistogram(Bins bins);

    /// Over many calls, the cost follows the bins of `other`, however many this one has.
    SparseHistogram& operator+=(const SparseHistogram& other);

    /// The occupied bins in rising order, with at least `min_shift` bits dropped.
    [[nodiscard]] Bins occupied(int min_shift = 0) const;

    /// No more than the shift of `occupied()`, and known without any work.
    [[nodiscard]] int least_shift() const { return sorted_.shift; }

private:
    Bins sorted_;
    std::vector<Bin> unsorted_;  ///< Small additions wait here until they are worth a merge.
};

/// A saved summary of version 1 kept the samples of floats and wider integers only to this share of their values.
inline constexpr double version_1_rounding = 0.0014;

struct ChannelTotals {
    ExactSum sum;
    ExactSum sqr_sum;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    SparseHistogram histogram{};
    /// Whether some samples come from such a summary.
    bool has_rounded_samples = false;
};

/// What is known of images beyond their dtype and channel count. Images that differ in it are totalled apart.
struct SampleMeaning {
    /// The value that is 1 on the 0..1 scale, if the images declare one, as a PGM file or 12-bit packing does.
    std::optional<double> data_range{};
    /// The last of 2 or 4 channels is a band, such as near infrared, and not alpha.
    bool bands = false;

    friend bool operator==(const SampleMeaning&, const SampleMeaning&) = default;
};

/// The histograms of all the channels, over the bins that any of them occupies.
struct ChannelHistograms {
    std::vector<Interval> bins;  ///< The lowest and highest value of each, in rising order. NaN's comes last.
    std::vector<std::vector<std::int64_t>> counts;  ///< By channel, and then by bin.
};

/// The totals of images of one dtype. Figures are by channel, in sample units, and NaN when no pixel was selected or a
/// sample was NaN.
struct Totals {
    DType dtype = DType::u8;
    std::int64_t images = 0;
    std::int64_t pixels = 0;  ///< Those that were selected.
    std::vector<ChannelTotals> channels;
    SampleMeaning meaning{};

    [[nodiscard]] std::vector<double> mean() const;

    /// The deviation of all the pixels as one population. It does not cancel.
    [[nodiscard]] std::vector<double> std() const;
    [[nodiscard]] std::vector<double> min() const;
    [[nodiscard]] std::vector<double> max() const;

    /// NumPy's `percentile`, for `percent` from 0 to 100. It is exact while a channel has at most 65,536 distinct
    /// values.
    [[nodiscard]] std::vector<double> percentile(double percent) const;

    /// The most by which `percentile` can be off.
    [[nodiscard]] std::vector<double> percentile_error(double percent) const;

    [[nodiscard]] ChannelHistograms histograms() const;

    /// The value that is 1 on the 0..1 scale: `data_range` unless the dtype is u8, or else the declared range, or else
    /// the dtype's.
    [[nodiscard]] double full_scale(std::optional<double> data_range = {}) const;

    /// Whether the channels are grey or RGB, and then alpha if there is any.
    [[nodiscard]] bool is_picture() const { return channels.size() <= 4 && !meaning.bands; }
    [[nodiscard]] bool has_alpha() const { return is_picture() && channels.size() % 2 == 0; }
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
    /// A fingerprint of the list of files that `shards` are parts of, which is the same under any mount point. It is
    /// empty if that list is not known.
    std::string listing{};
    std::set<std::string> whole_listings{};  ///< The fingerprints of the lists that are covered in full.
};

/// Counts, moments, extremes and histograms of any number of images, of any sizes, dtypes and channel counts.
/// It is a value, like a vector: give each thread its own, and merge them.
class Summary {
public:
    /// Adds an image or a batch, on either device, and waits for the result. An error leaves the summary as it was.
    /// It takes a mask, and refuses regions.
    void add(const Stream& stream, const Expr& x, const Selection& selection = {}, SampleMeaning meaning = {});

    /// Adds the images of another. Refuses one that counted some of the same files or the same shard, one with
    /// other settings, and a shard of another list of files.
    void merge(const Summary& other);

    /// A summary of no images, to be filled on another thread and then merged into this one. It starts with bins as
    /// wide as this one's have become, which makes adding floats several times faster than to a new summary.
    [[nodiscard]] Summary new_part() const;

    /// The totals of each dtype, meaning and channel count that was added.
    [[nodiscard]] const std::vector<Totals>& groups() const { return groups_; }

    /// The groups of each dtype and declared range, pooled. Where their channel counts differ, grey counts as
    /// R = G = B, alpha is left out, and a group of bands, as any of more than 4 channels is, pools with no other.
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
    [[nodiscard]] std::vector<double> percentile_error(double percent) const {
        return pooled().percentile_error(percent);
    }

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
    /// Where the histograms of one group start.
    struct Shifts {
        DType dtype;
        SampleMeaning meaning;
        std::vector<int> by_channel;
    };

    void absorb(Totals totals);

    std::vector<Totals> groups_;
    std::vector<Shifts> inherited_;
};

}  // namespace pixfuse
