#pragma once

// What the host and the kernels must agree on. Both compile this file, so it includes nothing.

namespace pixfuse::gpu {

/// How a thread reads and writes its group of pixels.
enum class Mode {
    samples,  ///< One sample at a time, by run-time strides.
    aligned,  ///< In chunks, which the host has found to be aligned.
    shifted,  ///< In the aligned chunks that cover the window, wherever it starts.
    spaced,   ///< One sample at a time, of pixels a warp's width apart, so that lanes read neighbours.
};

struct Plane {
    char* data;
    long long row, pixel, channel, batch;
    /// One past the last byte of the view.
    const char* end;
};

/// A kernel's parameter is this, its planes (loads and then outputs), and its scalars.
struct Geometry {
    char* scratch;
    unsigned* tickets;
    unsigned height, width, place_width;
    /// How many blocks share an item, or a strip of its columns.
    unsigned blocks;
    /// Whole groups in a row, and a grid's worth of them as whole rows and what is left over.
    unsigned groups, step_outer, step_inner;
    /// Columns: a block's threads along a row, as a power of two, and how many such strips a row has.
    unsigned lane_bits, strips;
    /// Histograms: a channel's counters, the copies of each as a power of two, and how they are cut to fit shared
    /// memory.
    unsigned bins, copy_bits, slices, slice_counters;
    /// Integrals.
    unsigned band_rows, bands, items;
};

/// The groups of a row whose last one moves back to end with it. A row that is shorter than one has none.
constexpr unsigned overlapping_groups(unsigned width, unsigned group) {
    return width < group ? 0 : (width + group - 1) / group;
}

/// Where a histogram's counter is kept. The gaps put multiples of a power of two in different banks: those are all the
/// values that 10- and 12-bit samples have, at the top of 16 bits.
constexpr unsigned spread_counter(unsigned counter) { return counter + (counter >> 5) + (counter >> 10); }

/// The sums in scratch for one channel of one integral: of each column of each band but the last and, if a row takes
/// several strips, of each row. It is even, so that 8-byte sums can follow 4-byte ones.
constexpr unsigned long long carry_count(const Geometry& geometry) {
    return ((geometry.bands - 1ULL) * geometry.width + (geometry.strips > 1 ? geometry.height : 0) + 1) / 2 * 2;
}

/// The bytes that hold a group of neighbouring pixels, in each plane of an operand. The arguments are `ir::Access`'s.
struct Window {
    constexpr Window(int sample_bytes, int channels, int step, int channel_step, int pixels)
        : planes(channel_step == 0 ? channels : 1),
          step(step),
          channel_step(channel_step),
          first((step < 0 ? (pixels - 1) * step : 0) + (channel_step < 0 ? (channels - 1) * channel_step : 0)),
          start(first * sample_bytes),
          bytes(pixels * magnitude(step) * sample_bytes),
          used(((pixels - 1) * magnitude(step) + (channels - 1) * magnitude(channel_step) + 1) * sample_bytes),
          chunk((bytes | 16) & -(bytes | 16)),
          dense(magnitude(step) * planes == channels) {}

    static constexpr int magnitude(int value) { return value < 0 ? -value : value; }

    /// Where a sample is in its plane's window, in samples.
    [[nodiscard]] constexpr int index(int pixel, int channel) const {
        return pixel * step + channel * channel_step - first;
    }

    /// Whether it moves as chunks of whole words, rather than sample by sample.
    [[nodiscard]] constexpr bool chunked() const { return step != 0 && chunk >= 4; }

    /// Whether neighbouring lanes' chunks lie so far apart that a warp's store would fill only parts of sectors.
    [[nodiscard]] constexpr bool scatters() const { return bytes >= 3 * chunk && bytes > 16; }

    int planes, step, channel_step;
    /// The window's offset from channel 0 of the group's first pixel, in samples and in bytes.
    int first, start;
    /// Its size, and how far into it the samples reach.
    int bytes, used;
    /// The widest access that divides it.
    int chunk;
    /// Whether all of its bytes are the operand's.
    bool dense;
};

}  // namespace pixfuse::gpu
