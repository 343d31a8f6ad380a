#pragma once

// What cameras and video decoders deliver, as expressions: the pixels are decoded wherever they are read, and never
// stored. Planes are images or views, each with its own pitch, and may be batches.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// For an H x W frame, with h and w their halves, rounded up. A frame of even sides in one buffer, as OpenCV keeps it,
/// may also be given as one plane of 3 H / 2 x W.
enum class YuvFormat : std::uint8_t {
    nv12,  ///< u8: Y of H x W, and UV of h x w x 2 or h x 2 w.
    i420,  ///< u8: Y of H x W, and U and V of h x w.
    yuyv,  ///< u8: only ever one plane, of H x W x 2 or H x 2 W, where W is even.
    p010,  ///< As `nv12` in u16, of which the high 10 bits count.
    nv21,  ///< As `nv12`, with V before U.
    yv12,  ///< As `i420`, with V before U.
    uyvy,  ///< As `yuyv`, with each chroma sample before its Y.
    i444,  ///< u8: Y, U and V of H x W. In one plane it is 3 H x W.
    i010,  ///< As `i420` in u16, of which the low 10 bits count: FFmpeg's yuv420p10le.
};

enum class YuvMatrix : std::uint8_t { bt601, bt709, bt2020 };

/// In 8 bits, limited is 16 to 235 for Y and 16 to 240 for U and V.
enum class YuvRange : std::uint8_t { limited, full };

/// RGB from 0 to 255 as u8, or from 0 to 1023 as u16 for `p010` and `i010`. A float `dtype` keeps the fractions, and is
/// clamped to the same range. Each chroma sample is repeated over the pixels that share it.
Expr yuv(std::span<const Expr> planes, YuvFormat format, YuvMatrix matrix, YuvRange range,
         std::optional<DType> dtype = {});

inline Expr yuv(std::initializer_list<Expr> planes, YuvFormat format, YuvMatrix matrix, YuvRange range,
                std::optional<DType> dtype = {}) {
    return yuv(std::span(planes.begin(), planes.size()), format, matrix, range, dtype);
}

/// The planes of a frame, from RGB as `yuv` gives it: u8, or u16 up to 1023 for `p010` and `i010`. Alpha is left out.
/// Each chroma sample is that of the mean of its pixels. Evaluated together, the planes take one pass. A plane of UV is
/// h x w x 2, and that of `yuyv` or `uyvy` is H x W x 2.
std::vector<Expr> to_yuv(const Expr& rgb, YuvFormat format, YuvMatrix matrix, YuvRange range);

/// Two 12-bit pixels in three bytes.
enum class PackedFormat : std::uint8_t {
    mono12p,        ///< GenICam's: the low bits come first.
    mono12_packed,  ///< GigE Vision's: the outer bytes hold the high bits, and the middle one the low bits of both.
};

/// u16 from 0 to 4095. `bytes` is one channel of u8, with a row of at least `(3 * width + 1) / 2` for each row of
/// pixels.
Expr unpack(const Expr& bytes, PackedFormat format, std::int64_t width);

}  // namespace pixfuse
