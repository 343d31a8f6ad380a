#pragma once

// What lies past the edge of an image. Both back ends compile this file, so it includes nothing.

namespace pixfuse::ir {

/// The first five are those of `pixfuse::Border`. With `inner`, even the outermost pixels stand for those next to them.
enum class Border : unsigned char { reflect, symmetric, edge, wrap, constant, inner };

/// The index that stands for `index` on an axis of `length` pixels, or -1 for the constant.
constexpr long long source_index(Border border, long long index, long long length) {
    const int inset = border == Border::inner && length > 2 ? 1 : 0;
    if (index >= inset && index < length - inset) {
        return index;
    }
    if (border == Border::constant) {
        return -1;
    }
    if (border == Border::edge || border == Border::inner || length == 1) {
        return index < inset ? inset : length - 1 - inset;
    }
    // A GPU divides 32 bits in far fewer instructions than 64.
    const auto count = static_cast<unsigned>(length);
    if (border == Border::wrap) {
        return index < 0 ? count - 1 - static_cast<unsigned>(-index - 1) % count : static_cast<unsigned>(index) % count;
    }
    const unsigned repeats = border == Border::symmetric ? 1 : 0;
    const unsigned period = 2 * (count - 1 + repeats);
    const unsigned phase = static_cast<unsigned>(index < 0 ? -index - repeats : index) % period;
    return phase < count ? phase : period - repeats - phase;
}

constexpr long long reflect(long long index, long long length) { return source_index(Border::reflect, index, length); }

/// The same for a sample in a row of `length` samples, whose pixels each have `channels` side by side.
constexpr long long source_sample(Border border, long long index, long long length, int channels) {
    const long long channel = (index % channels + channels) % channels;
    const long long pixel = source_index(border, (index - channel) / channels, length / channels);
    return pixel < 0 ? pixel : pixel * channels + channel;
}

}  // namespace pixfuse::ir
