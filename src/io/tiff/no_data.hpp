#pragma once

#include <optional>
#include <string_view>

#include "pixfuse/expr.hpp"

namespace pixfuse::io {

/// The sample value that marks missing data, as GDAL's tag spells it.
class NoData {
public:
    /// Nothing if the text is not a number, or no sample of `dtype` can hold it.
    static std::optional<NoData> parse(std::string_view text, DType dtype);

    /// The same value, after samples from 0 to `largest` were scaled to u8.
    [[nodiscard]] NoData scaled_from(int largest) const;

    [[nodiscard]] const Expr& value() const { return value_; }

    /// Whether each sample has this value.
    [[nodiscard]] Expr marks(const Expr& samples) const;

private:
    NoData(Expr value, double number) : value_(std::move(value)), number_(number) {}

    Expr value_;  ///< Exact, even for 64-bit integers. A u64 has its bits as s64.
    double number_;
};

}  // namespace pixfuse::io
