#pragma once

// The kernel parameters and memory layouts that the host and the device share. Both compile this file, so it includes
// nothing.

namespace pixfuse::gpu {

/// How a thread reads and writes its group: the neighbouring pixels that it processes together.
enum class Mode {
    samples,  ///< One sample at a time, by run-time strides.
    aligned,  ///< In chunks, which the host has found to be aligned.
    shifted,  ///< In the aligned chunks that cover the group, wherever it starts.
    spaced,   ///< One sample at a time, from pixels 32 apart, so that a warp's accesses are coalesced.
};

/// One image in device memory, with its strides in bytes.
struct Plane {
    char* data;
    long long row, pixel, channel, batch;
    /// One past the last byte of the view.
    const char* end;
};

/// The sizes and the grid of a launch. A kernel's parameter is this, its planes (loads and then outputs), and its
/// scalars. Each kind of stage reads only the fields that it needs.
struct Geometry {
    char* scratch;
    unsigned* tickets;
    unsigned height, width, place_width;
    /// How many blocks share an item, or a strip of its columns.
    unsigned blocks;
    /// The whole groups in a row, and the stride of a grid-stride loop over them, as whole rows and a remainder.
    unsigned groups, step_outer, step_inner;
    /// Projections: log2 of a block's threads along a row, and the strips of columns that an image is cut into.
    unsigned lane_bits, strips;
    /// Histograms: the counters of a channel, log2 of the copies of each, and the slices that they are cut into to fit
    /// shared memory.
    unsigned bins, copy_bits, slices, slice_counters;
    /// Integrals and stencils: the rows of a band, the bands of an image, and the channels of the whole batch.
    unsigned band_rows, bands, items;
};

/// How a stencil's threads share a row. Each has a group, and the `halo_lanes` at either end of a warp only compute
/// what their neighbours need. If the width is no multiple of a group, the row ends with groups that are aligned to its
/// end, so that a border always starts between two groups.
constexpr unsigned stencil_groups(unsigned width, unsigned group, unsigned halo_lanes, bool wraps) {
    return width / group + (width % group != 0 ? 2 * halo_lanes + 1 : 0) + (wraps ? 2 * halo_lanes : 0);
}

/// A stencil whose rows are too short for that takes a whole row in each block, of this many threads.
inline constexpr int narrow_stencil_threads = 128;

/// The groups in a row whose last group overlaps the one before it. A row that is shorter than a group has none.
constexpr unsigned overlapping_groups(unsigned width, unsigned group) {
    return width < group ? 0 : (width + group - 1) / group;
}

/// The slot of a histogram's counter in shared memory. The padding puts multiples of a power of two in different banks,
/// because 10- and 12-bit samples at the top of 16 bits have no other values.
constexpr unsigned padded_slot(unsigned counter) { return counter + (counter >> 5) + (counter >> 10); }

/// How many sums one channel of an integral keeps in scratch: one for each column of each band but the last and, if a
/// row takes several strips, one for each row. The count is even, so that 8-byte sums can follow 4-byte ones.
constexpr unsigned long long carry_count(const Geometry& geometry) {
    return ((geometry.bands - 1ULL) * geometry.width + (geometry.strips > 1 ? geometry.height : 0) + 1) / 2 * 2;
}

/// The bytes that hold a group of pixels, in each plane of an image. For example, 16 interleaved RGB pixels of u8 are
/// 48 bytes, which move as three chunks of 16. The first four arguments describe an `ir::Access`.
struct GroupLayout {
    constexpr GroupLayout(int sample_bytes, int channels, int step, int channel_step, int pixels)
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

    /// The offset of a sample from the group's first byte in its plane, in samples.
    [[nodiscard]] constexpr int index(int pixel, int channel) const {
        return pixel * step + channel * channel_step - first;
    }

    /// Whether the group moves as chunks of whole words, rather than sample by sample.
    [[nodiscard]] constexpr bool chunked() const { return step != 0 && chunk >= 4; }

    /// Whether neighbouring lanes' chunks lie so far apart that a warp's store would fill only parts of sectors.
    [[nodiscard]] constexpr bool scatters() const { return bytes >= 3 * chunk && bytes > 16; }

    int planes, step, channel_step;
    /// The offset of the first byte from channel 0 of the group's first pixel, in samples and in bytes.
    int first, start;
    /// The group's size, and the bytes up to the end of its last sample.
    int bytes, used;
    /// The widest vector access that divides the size.
    int chunk;
    /// Whether every byte belongs to this image, with no gaps between samples.
    bool dense;
};

}  // namespace pixfuse::gpu
