#pragma once

// Operations on the bits of samples, of floats too. A scalar is first converted to the matrix's depth.

#include <bit>
#include <cstdint>

#include "pixfuse/compat/opencv/operands.hpp"

namespace pixfuse::cvcompat {
namespace detail {

/// The same memory as integers of the samples' size.
inline Image as_bits(const Image& image) {
    AnyView view = image.view();
    const int size = size_of(view.dtype);
    view.dtype = size == 1 ? DType::u8 : size == 2 ? DType::u16 : size == 4 ? DType::u32 : DType::s64;
    return image.share(view);
}

/// What `as_bits` would read from a sample of this value.
inline std::int64_t bits_of(double value, DType dtype) {
    static_assert(std::endian::native == std::endian::little);
    std::int64_t bits = 0;
    cv::Mat(1, 1, CV_64F, &value).convertTo(cv::Mat(1, 1, type_for(dtype, 1), &bits), type_for(dtype, 1));
    return bits;
}

inline void write_bits(const Call& call, Out dst, const Expr& bits, const Image& like, In mask) {
    const Expr selected = call.read_mask(mask, like.shape());
    Target target = call.open(dst, like.shape(), like.dtype());
    eval_into(call.stream, as_bits(target.image), call.masked(bits, selected, as_bits(target.existing)));
    call.close(target);
}

/// `apply` is commutative, so a scalar can always be its second operand.
inline void bitwise(const char* function, In src1, In src2, Out dst, In mask, const Stream& stream,
                    Expr (*apply)(const Expr&, const Expr&)) {
    run(function, stream, [&](const Call& call) {
        if (is_scalar(src1) || is_scalar(src2)) {
            const Image x = matrix_beside_scalar(call, src1, src2);
            const Expr scalar = per_channel(call, scalar_of(call, is_scalar(src1) ? src1 : src2), x.channels(),
                                            [&](double value) { return Expr(bits_of(value, x.dtype())); });
            write_bits(call, dst, apply(as_bits(x), scalar), x, mask);
            return;
        }
        const Image a = call.read(src1, "src1");
        const Image b = call.read(src2, "src2");
        call.require_same(a, b);
        write_bits(call, dst, apply(as_bits(a), as_bits(b)), a, mask);
    });
}

}  // namespace detail

inline void bitwise_not(detail::In src, detail::Out dst, detail::In mask = {}, Stream& stream = Stream::Null()) {
    detail::run("bitwise_not", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        detail::write_bits(call, dst, ~detail::as_bits(x), x, mask);
    });
}

inline void bitwise_and(detail::In src1, detail::In src2, detail::Out dst, detail::In mask = {},
                        Stream& stream = Stream::Null()) {
    detail::bitwise("bitwise_and", src1, src2, dst, mask, stream, [](const Expr& a, const Expr& b) { return a & b; });
}

inline void bitwise_or(detail::In src1, detail::In src2, detail::Out dst, detail::In mask = {},
                       Stream& stream = Stream::Null()) {
    detail::bitwise("bitwise_or", src1, src2, dst, mask, stream, [](const Expr& a, const Expr& b) { return a | b; });
}

inline void bitwise_xor(detail::In src1, detail::In src2, detail::Out dst, detail::In mask = {},
                        Stream& stream = Stream::Null()) {
    detail::bitwise("bitwise_xor", src1, src2, dst, mask, stream, [](const Expr& a, const Expr& b) { return a ^ b; });
}

}  // namespace pixfuse::cvcompat
