#pragma once

// Rearrangements, of any type. They keep every bit, and `dst` may be `src`.

#include <cstddef>
#include <vector>

#include "pixfuse/compat/opencv/call.hpp"
#include "pixfuse/layout.hpp"

namespace pixfuse::cvcompat {
namespace detail {

inline void split_into(const Call& call, const Image& x, GpuMat* dst) {
    const std::vector<Output> outputs(dst, dst + x.channels());
    std::vector<Target> targets;
    std::vector<Pixels> planes;
    std::vector<Expr> channels;
    for (int index = 0; index < x.channels(); ++index) {
        planes.emplace_back(targets.emplace_back(call.open(outputs[index], {x.height(), x.width()}, x.dtype())).image);
        channels.push_back(pixfuse::channel(x, index));
    }
    eval_all_into(call.stream, planes, channels);
    for (Target& target : targets) {
        call.close(target);
    }
}

}  // namespace detail

inline void transpose(detail::In src, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("transpose", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        call.write(dst, pixfuse::transpose(x), x.dtype());
    });
}

/// 0 swaps top and bottom, a positive code left and right, and a negative one both.
inline void flip(detail::In src, detail::Out dst, int code, Stream& stream = Stream::Null()) {
    detail::run("flip", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        call.write(dst,
                   pixfuse::flip(x, code == 0  ? Flip::vertical
                                    : code > 0 ? Flip::horizontal
                                               : Flip::both),
                   x.dtype());
    });
}

/// The channels of `count` matrices of one size and depth, in order.
inline void merge(const GpuMat* src, std::size_t count, detail::Out dst, Stream& stream = Stream::Null()) {
    detail::run("merge", stream, [&](const detail::Call& call) {
        if (src == nullptr || count == 0) {
            call.fail("src has no matrices");
        }
        const Image first = call.read(src[0]);
        std::vector<Expr> parts{first};
        for (std::size_t index = 1; index < count; ++index) {
            const Image part = call.read(src[index]);
            if (src[index].size() != src[0].size() || part.dtype() != first.dtype()) {
                call.fail_to_match(first, part, "the same size and depth");
            }
            parts.emplace_back(part);
        }
        call.write(dst, pixfuse::merge(parts), first.dtype());
    });
}

inline void merge(const std::vector<GpuMat>& src, detail::Out dst, Stream& stream = Stream::Null()) {
    merge(src.data(), src.size(), dst, stream);
}

/// `dst` has a matrix for each channel. All are written in one pass.
inline void split(detail::In src, GpuMat* dst, Stream& stream = Stream::Null()) {
    detail::run("split", stream, [&](const detail::Call& call) {
        if (dst == nullptr) {
            call.fail("dst is null");
        }
        detail::split_into(call, call.read(src), dst);
    });
}

inline void split(detail::In src, std::vector<GpuMat>& dst, Stream& stream = Stream::Null()) {
    detail::run("split", stream, [&](const detail::Call& call) {
        const Image x = call.read(src);
        dst.resize(x.channels());
        detail::split_into(call, x, dst.data());
    });
}

}  // namespace pixfuse::cvcompat
