#pragma once

// The members of `GpuMat` that move pixels. An empty source gives an empty destination.

#include "pixfuse/compat/opencv/operands.hpp"

namespace pixfuse::cvcompat {
namespace detail {

inline void clear(Out dst) {
    if (dst.resizable != nullptr) {
        dst.resizable->release();
    } else if (dst.ours == nullptr) {
        dst.theirs.release();
    }
}

/// Between any two devices, in one copy.
inline void transfer(const char* function, In src, Out dst, const Stream& stream) {
    if (!src.number && is_empty(src)) {
        clear(dst);
        return;
    }
    run(function, stream, [&](const Call& call) {
        const Image source = call.borrow(src);
        Target target = call.inspect(dst, source.shape(), source.dtype());
        const bool allocates = dst.ours != nullptr && !target.fits();
        target.image = allocates ? Image(call.stream, source.shape(), source.dtype()) : source;
        if (allocates) {
            pixfuse::copy(call.stream, target.image, source);
        }
        call.close(target);
    });
}

}  // namespace detail

inline void GpuMat::upload(detail::In src, Stream& stream) { detail::transfer("upload", src, *this, stream); }

inline void GpuMat::download(detail::Out dst, Stream& stream) const {
    detail::transfer("download", *this, dst, stream);
}

inline void GpuMat::copyTo(detail::Out dst, Stream& stream) const { detail::transfer("copyTo", *this, dst, stream); }

inline GpuMat::operator cv::Mat() const {
    cv::Mat host;
    download(host);
    return host;
}

inline GpuMat GpuMat::clone() const {
    GpuMat copy;
    copyTo(copy);
    return copy;
}

inline void GpuMat::copyTo(detail::Out dst, detail::In mask, Stream& stream) const {
    if (empty()) {
        detail::clear(dst);
        return;
    }
    detail::run("copyTo", stream, [&](const detail::Call& call) {
        const Image x = call.read(*this);
        call.write(dst, x, x.dtype(), call.read_mask(mask, x.shape(), true));
    });
}

inline GpuMat& GpuMat::setTo(const cv::Scalar& value, Stream& stream) { return setTo(value, {}, stream); }

inline GpuMat& GpuMat::setTo(const cv::Scalar& value, detail::In mask, Stream& stream) {
    if (!empty()) {
        detail::run("setTo", stream, [&](const detail::Call& call) {
            const Image x = call.read(*this, "the matrix");
            // Doubles, since an integer's bit length is part of the kernel's signature, and would cause recompiles.
            const Expr values = detail::per_channel(call, value, channels(), [](double v) { return Expr(v); });
            eval_into(call.stream, x, call.masked(values, call.read_mask(mask, x.shape(), true), x));
        });
    }
    return *this;
}

inline void GpuMat::convertTo(detail::Out dst, int type, double alpha, double beta, Stream& stream) const {
    if (empty()) {
        detail::clear(dst);
        return;
    }
    detail::run("convertTo", stream, [&](const detail::Call& call) {
        const Image x = call.read(*this);
        const DType dtype = detail::dtype_or(type, x.dtype());
        call.write(dst, alpha == 1 && beta == 0 ? Expr(x) : pixfuse::fma(detail::as_fine_as(x, dtype), alpha, beta),
                   dtype);
    });
}

inline void GpuMat::convertTo(detail::Out dst, int type, double alpha, Stream& stream) const {
    convertTo(dst, type, alpha, 0, stream);
}

inline void GpuMat::convertTo(detail::Out dst, int type, Stream& stream) const { convertTo(dst, type, 1, 0, stream); }

}  // namespace pixfuse::cvcompat
