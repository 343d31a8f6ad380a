#include "count_samples.hpp"

#include <algorithm>
#include <exception>
#include <numeric>

#include "bins.hpp"
#include "cpu/threads.hpp"
#include "key_counters.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::dataset {
namespace {

/// Dense pixels on the CPU, and an optional bool mask. A mask of one image serves the whole batch.
struct Strip {
    Image samples;
    std::optional<Image> mask;
};

/// Calls `use` on the selected samples of one channel, at every `step`th pixel from `first` up to `end`.
template <class Sample, class Use>
void each_selected(const Strip& strip, int channel, std::int64_t first, std::int64_t end, std::int64_t step,
                   const Use& use) {
    const auto* samples = static_cast<const Sample*>(strip.samples.view().data) + channel;
    const std::int64_t channels = strip.samples.channels();
    const auto* mask = strip.mask ? static_cast<const bool*>(strip.mask->view().data) : nullptr;
    const std::int64_t period = strip.mask ? strip.mask->shape().samples() : end;
    for (std::int64_t pixel = first; pixel < end;) {
        const std::int64_t origin = pixel - pixel % period;
        for (const std::int64_t stop = std::min(end, origin + period); pixel < stop; pixel += step) {
            if (mask == nullptr || mask[pixel - origin]) {
                use(samples[pixel * channels]);
            }
        }
    }
}

template <class Sample>
SparseHistogram count_block(const Strip& strip, int channel, std::int64_t first, std::int64_t end, int shift) {
    HashedCounter hashed(shift);
    // With no shift, the samples have few distinct values so far, and those lie far apart.
    if (shift == 0 || shift > DenseCounter::most_shift || end - first < DenseCounter::least_samples) {
        each_selected<Sample>(strip, channel, first, end, 1, [&](Sample sample) {
            hashed.add(std::is_integral_v<Sample> ? static_cast<std::int64_t>(sample) : key_of(sample));
        });
        return std::move(hashed).histogram();
    }
    std::vector<double> some;
    each_selected<Sample>(strip, channel, first, end, (end - first) / 512 | 1,
                          [&](Sample sample) { some.push_back(sample); });
    DenseCounter dense(some, shift);
    each_selected<Sample>(strip, channel, first, end, 1, [&](Sample sample) {
        if (!dense.add(sample)) [[unlikely]] {
            hashed.add(key_of(sample));
        }
    });
    SparseHistogram counted = dense.histogram();
    counted += std::move(hashed).histogram();
    return counted;
}

/// While the shift is still rising, blocks are short, so that the later ones are counted with a better one.
template <class Sample>
SparseHistogram count_pixels(const Strip& strip, int channel, std::int64_t first, std::int64_t end, int shift) {
    std::int64_t length = shift == 0 ? 1 << 17 : 1 << 21;
    SparseHistogram total = count_block<Sample>(strip, channel, first, std::min(first + length, end), shift);
    for (first += length; first < end; first += length) {
        length = std::min<std::int64_t>(4 * length, DenseCounter::most_samples);
        total += count_block<Sample>(strip, channel, first, std::min(first + length, end), total.least_shift());
    }
    return total;
}

void count_strip(const Strip& strip, std::vector<SparseHistogram>& histograms) {
    const int channels = strip.samples.channels();
    const std::int64_t pixels = strip.samples.shape().samples() / channels;
    // Each part has bins of its own to merge, so it gets at least this many pixels.
    constexpr std::int64_t least_pixels = 1 << 19;
    const std::int64_t parts = std::clamp<std::int64_t>(pixels / least_pixels, 1,
                                                        cpu::thread_count() / std::gcd(cpu::thread_count(), channels));
    const DType dtype = strip.samples.dtype();
    const auto count = dtype == DType::s32   ? count_pixels<std::int32_t>
                       : dtype == DType::f32 ? count_pixels<float>
                                             : count_pixels<double>;
    std::vector<SparseHistogram> found(parts * channels);
    std::vector<std::exception_ptr> failures(found.size());
    cpu::parallel(parts * channels, 2.0 * static_cast<double>(pixels * channels), [&](cpu::Worker& worker) {
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const int channel = static_cast<int>(task % channels);
            const std::int64_t first = task / channels * pixels / parts, end = (task / channels + 1) * pixels / parts;
            try {
                found[task] = count(strip, channel, first, end, histograms[channel].least_shift());
            } catch (const std::bad_alloc&) {
                failures[task] = std::current_exception();
            }
        }
    });
    for (std::size_t task = 0; task < found.size(); ++task) {
        if (failures[task]) {
            std::rethrow_exception(failures[task]);
        }
        histograms[task % channels] += found[task];
    }
}

/// A dtype that holds every sample of `dtype`, or for s64 its nearest f64.
DType counted_as(DType dtype) {
    if (has_exact_bins(dtype)) {
        return DType::s32;
    }
    return is_float(dtype) && size_of(dtype) <= 4 ? DType::f32 : DType::f64;
}

Image on_the_cpu(const Stream& stream, const Expr& x, DType dtype) {
    const Image dense(stream, x.shape(), dtype);
    eval_into(stream, dense, x);
    return dense.to(Stream::cpu());
}

}  // namespace

std::vector<SparseHistogram> count_samples(const Stream& stream, const Expr& x, const Expr& mask,
                                           const std::vector<int>& shifts) {
    constexpr std::int64_t strip_bytes = std::int64_t{16} << 20;
    const Shape shape = x.shape();
    const DType dtype = counted_as(x.dtype());
    std::vector<SparseHistogram> histograms(shape.channels);
    std::ranges::transform(shifts, histograms.begin(), [](int shift) { return SparseHistogram({{}, shift}); });
    if (shape.samples() == 0) {
        return histograms;
    }
    const std::int64_t row_bytes = shape.samples() / shape.height * size_of(dtype);
    const std::int64_t rows = std::max<std::int64_t>(strip_bytes * cpu::thread_count() / row_bytes, 1);
    for (std::int64_t top = 0; top < shape.height; top += rows) {
        const auto rows_of = [&](const Expr& whole) {
            return rows >= shape.height ? whole
                                        : crop(whole, {0, top, shape.width, std::min(rows, shape.height - top)});
        };
        Strip strip{on_the_cpu(stream, rows_of(x), dtype), {}};
        if (mask.has_value()) {
            strip.mask = on_the_cpu(stream, rows_of(mask) != 0, DType::boolean);
        }
        count_strip(strip, histograms);
    }
    return histograms;
}

}  // namespace pixfuse::dataset
