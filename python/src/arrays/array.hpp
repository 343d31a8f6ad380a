#pragma once

// Python's arrays of up to four dimensions, and what their axes mean.

#include <array>
#include <cstdint>
#include <string>

#include "argument.hpp"
#include "pixfuse/view.hpp"

namespace pixfuse::python {

inline constexpr int max_rank = 4;

using Extents = std::array<std::int64_t, max_rank>;

/// Strided memory. Entries past `rank` are 0.
struct Array {
    void* data = nullptr;
    DType dtype = DType::u8;
    Device device{};
    bool read_only = false;
    int rank = 0;
    Extents shape{};
    Extents strides{};  ///< In bytes.

    /// Sets the strides of row-major memory with no gaps, and returns its size in bytes.
    std::int64_t make_contiguous();

    [[nodiscard]] nb::tuple shape_tuple() const;

    friend bool operator==(const Array&, const Array&) = default;
};

nb::tuple tuple_of(const Extents& values, int count, std::int64_t unit = 1);

/// How to read arrays of three and four dimensions.
enum class AxisOrder : std::uint8_t { unstated, channels_last, channels_first, no_channels };

/// The meaning of `layout=`.
struct Layout {
    AxisOrder order = AxisOrder::unstated;
    int rank = max_rank;
};

Layout read_layout(nb::handle name, const char* operation);

/// Which axes an expression has as an array. In the engine, expressions always have N, H, W and C.
struct Axes {
    /// The result of combining operands has the highest of their kinds.
    enum class Kind : std::uint8_t { number, statistic, histogram, image };

    Kind kind = Kind::number;
    AxisOrder order = AxisOrder::unstated;
    bool batch = false;
    bool channels = false;
    bool one_column = false;  ///< An image that has no width axis, as (K, 4) boxes.
    bool regions = false;     ///< An axis after the batch's. The engine flattens the two into its batch.
    std::int32_t region_count = 0;
    /// With regions, the length of the batch axis.
    std::int32_t image_count = 1;
};

/// The axes of an operand. Arrays of 0 and 1 dimensions are statistics.
Axes axes_of(const Array& array, Layout layout, Argument argument);

/// An array with no memory yet, of the shape that Python sees.
Array shaped(Axes axes, const Shape& shape);

AnyView view_of(const Array& array, Axes axes);

}  // namespace pixfuse::python
