#include "stats/survey.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <csignal>
#include <iostream>
#include <mutex>

#include "common/memory_budget.hpp"
#include "common/ordered_pool.hpp"
#include "common/outputs.hpp"
#include "common/progress.hpp"
#include "common/stop_signal.hpp"
#include "pixfuse/pointwise.hpp"
#include "stats/fingerprint.hpp"
#include "stats/resume.hpp"
#include "stats/rows.hpp"

namespace pixfuse::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// What became of one file. With neither a stamp nor an error, it is not an image.
struct Outcome {
    Summary summary;
    std::string rows;
    std::optional<FileLog::Stamp> stamp;
    std::string error;
};

std::string settings_of(const ReadOptions& options, const std::optional<Picture>& mask) {
    std::string words = options.page ? fmt::format("page {}", *options.page) : "every page";
    words += options.palette_indices ? " with palettes as indices" : "";
    if (mask) {
        const Image dense(Stream::cpu(), mask->pages.shape(), DType::boolean);
        copy(Stream::cpu(), dense, mask->pages);
        const std::string_view bytes(static_cast<const char*>(dense.view().data), dense.shape().samples());
        words += fmt::format(" under a mask of {} x {} ({:016x})", dense.width(), dense.height(), stable_hash(bytes));
    }
    return words;
}

/// Whether a file holds anything but a summary of no pixels.
bool holds_results(const std::string& path) {
    try {
        return has_contents(path) && Summary::load(path).pixels() > 0;
    } catch (const FileError&) {
        return true;
    }
}

class Surveyor {
public:
    Surveyor(const SurveyOptions& options, OutputLock& lock)
        : options_(options), lock_(lock), is_lone_(options.input_paths.is_lone_file()) {
        if (options.inputs.mask) {
            mask_ = options.inputs.read_mask();
        }
        result_.device = options.inputs.new_stream().device();
    }

    Survey run() {
        open_summary();
        Listing listing(options_.input_paths);
        const Shard shard = options_.shard;
        log_shard(log(), shard, options_.summary ? fingerprint_of(listing.entries) : "");
        std::erase_if(listing.entries,
                      [&](const Entry& entry) { return static_cast<int>(entry.key % shard.count) != shard.index; });
        const std::string warning = skip_counted(log(), listing.entries, options_.input_paths.paths, options_.force);
        if (!warning.empty()) {
            std::cerr << "pixfuse: " << warning << '\n';
        }
        prepare_rows();
        if (!log().counted.empty()) {
            start_writing();
        }
        read_all(listing.entries);
        if (log().counted.empty() && log().failed.empty() && log().pending == 0 && log().shards.empty()) {
            throw FileError(fmt::format("found no images, and ignored {} other file(s)", log().ignored.size()));
        }
        result_.kept_earlier_files = !is_writing_ && ((options_.summary && holds_results(*options_.summary)) ||
                                                      (rows_ && rows_->has_earlier_rows()));
        if (!result_.kept_earlier_files) {
            start_writing();
            save();
        }
        if (stop_signal != 0) {
            std::cerr << fmt::format("pixfuse: stopped with {} files to go{}\n", log().pending,
                                     is_writing_ ? "; --resume continues" : "");
            std::raise(stop_signal);
        }
        return std::move(result_);
    }

private:
    FileLog& log() { return result_.summary.files; }

    void open_summary() {
        const std::string settings = settings_of(options_.inputs.read, mask_);
        if (options_.resume && stamp_of(*options_.summary)) {
            result_.summary = Summary::load(*options_.summary);
            if (log().counted.empty() && result_.summary.images() > 0) {
                throw FileError(fmt::format("'{}' does not say which files it counted, so it cannot be resumed",
                                            *options_.summary));
            }
            if (!log().counted.empty() && log().settings != settings) {
                throw FileError(fmt::format("'{}' counted {}, but this run would count {}", *options_.summary,
                                            log().settings, settings));
            }
        }
        log().settings = settings;
    }

    void prepare_rows() {
        if (!options_.rows) {
            return;
        }
        const std::string name = std::filesystem::path(*options_.rows).filename();
        const std::int64_t kept = log().counted.empty() ? 0 : log().rows_bytes;
        const std::int64_t present = stamp_of(*options_.rows).value_or(FileLog::Stamp{}).bytes;
        if (!log().counted.empty() && (log().rows_name != name || present < kept)) {
            throw FileError(
                fmt::format("'{}' lacks the rows of files that '{}' has counted: resume without --rows, or "
                            "start again",
                            *options_.rows, *options_.summary));
        }
        log().rows_name = name;
        rows_.emplace(*options_.rows, kept, options_.data_range);
    }

    /// The outputs of an earlier run are not touched until this run has counted a pixel.
    void start_writing() {
        if (!std::exchange(is_writing_, true) && rows_) {
            lock_.while_writing([&] { rows_->open(); });
        }
    }

    void read_all(const std::vector<Entry>& entries) {
        const std::vector<Stream> streams = options_.inputs.worker_streams(entries.size(), options_.threads);
        if (options_.summary) {
            catch_stop_signals();
        }
        // Otherwise malloc returns each image's pages to the system, and the next one faults them in again.
        mallopt(M_MMAP_THRESHOLD, 32 << 20);
        mallopt(M_TRIM_THRESHOLD, 64 << 20);
        log().pending = std::ssize(entries);
        stamps_.reserve(entries.size());
        ProgressLine progress(entries.size());
        run_in_order(
            entries.size(), streams.size(),
            [&](std::size_t index, std::size_t thread) { return examine(entries[index], streams[thread]); },
            [&](std::size_t index, const Outcome& outcome) { record(entries[index], outcome); },
            [&] {
                log_names(entries);
                progress.show(stamps_.size(), log().failed.size());
                if (options_.summary && is_writing_ && Clock::now() >= next_save_) {
                    save();
                }
                return stop_signal == 0;
            });
        log_names(entries);
    }

    Outcome examine(const Entry& entry, const Stream& stream) {
        const auto failure = [&](const Error& error) {
            if (is_lone_) {
                throw;
            }
            return Outcome{{}, {}, {}, std::string(error.cause())};
        };
        try {
            return entry.guess == Guess::other ? Outcome{} : measure(entry.shown(), stream);
        } catch (const NotAnImage& error) {
            return entry.guess == Guess::unknown ? Outcome{} : failure(error);
        } catch (const FileError& error) {
            return failure(error);
        } catch (const InvalidArgument& error) {
            return failure(error);
        } catch (const OutOfMemory& error) {
            return failure(error);
        }
    }

    Summary new_part() {
        const std::scoped_lock lock(blank_mutex_);
        return blank_;
    }

    Outcome measure(const std::string& path, const Stream& stream) {
        Outcome outcome;
        outcome.summary = new_part();
        outcome.stamp = stamp_of(path).value_or(FileLog::Stamp{});
        MemoryBudget::Lease lease(budget_);
        const Picture picture = options_.inputs.read_picture(path, [&](std::int64_t bytes) { lease.take(bytes); });
        if (mask_) {
            expect_mask_fits(picture, *mask_);
        }
        const auto page_of = [&](const Image& pages, std::int64_t page) {
            return pages.item(page % pages.batch()).to(stream);
        };
        for (std::int64_t page = 0; page < picture.pages.batch(); ++page) {
            const Image pixels = page_of(picture.pages, page);
            const Expr mask = mask_ ? page_of(mask_->pages, page) : Expr();
            const Expr valid = picture.valid ? page_of(*picture.valid, page) : Expr();
            const Expr selected = mask_ && picture.valid ? mask & valid : (mask_ ? mask : valid);
            Summary one = outcome.summary.new_part();
            one.add(stream, pixels, {selected}, {.data_range = picture.data_range, .bands = !picture.has_alpha});
            if (rows_) {
                const Totals& totals = one.groups().front();
                outcome.rows += rows_->format({path, options_.inputs.read.page.value_or(page), pixels.shape(), totals,
                                               sharpness_of(stream, pixels, totals.is_picture(), mask, valid)});
            }
            if (page == 0) {
                outcome.summary = std::move(one);
            } else {
                outcome.summary.merge(one);
            }
        }
        if (is_lone_) {
            result_.lone = picture;
        }
        return outcome;
    }

    void record(const Entry& entry, const Outcome& outcome) {
        stamps_.push_back(outcome.stamp);
        if (!outcome.error.empty()) {
            log().failed[entry.real()] = {entry.shown(), outcome.error};
        } else if (outcome.stamp) {
            result_.summary.merge(outcome.summary);
            {
                const std::scoped_lock lock(blank_mutex_);
                blank_ = result_.summary.new_part();
            }
            if (outcome.summary.pixels() > 0) {
                start_writing();
            }
            if (rows_) {
                rows_->append(outcome.rows);
            } else {
                log().rows_name.clear();
            }
        }
    }

    /// The main thread allocates the names, which last for the whole run. On a worker they would fragment the heap.
    void log_names(const std::vector<Entry>& entries) {
        for (std::size_t index = entries.size() - log().pending; index < stamps_.size(); ++index, --log().pending) {
            std::string real = entries[index].real();
            if (stamps_[index]) {
                log().counted.emplace_hint(log().counted.end(), std::move(real), *stamps_[index]);
            } else if (!log().failed.contains(real)) {
                log().ignored.insert(std::move(real));
            }
        }
    }

    /// The rows reach the disk first, so that a summary never claims rows that a kill has lost.
    void save() {
        const Clock::time_point start = Clock::now();
        if (rows_) {
            log().rows_bytes = rows_->flush();
        }
        if (options_.summary) {
            lock_.while_writing([&] { result_.summary.save(*options_.summary); });
        }
        // Saves become slower as the list of names grows, so they are spaced to take at most 2% of the run.
        next_save_ = start + std::max<Clock::duration>(std::chrono::seconds(1), 50 * (Clock::now() - start));
    }

    const SurveyOptions& options_;
    OutputLock& lock_;
    bool is_lone_;
    bool is_writing_ = false;
    std::optional<Picture> mask_;
    MemoryBudget budget_{decoded_bytes_at_once};
    std::optional<RowFile> rows_;
    std::vector<std::optional<FileLog::Stamp>> stamps_;  ///< Of the entries that are done.
    Clock::time_point next_save_ = Clock::now();
    Survey result_;
    std::mutex blank_mutex_;
    Summary blank_;  ///< What each file's summary starts from. Workers cannot read the run's own while it changes.
};

}  // namespace

Survey survey(const SurveyOptions& options, OutputLock& lock) { return Surveyor(options, lock).run(); }

}  // namespace pixfuse::cli
