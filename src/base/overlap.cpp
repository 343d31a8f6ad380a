#include "base/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <utility>

namespace pixfuse {
namespace {

struct Axis {
    std::int64_t stride;
    std::int64_t length;
};

std::array<Axis, 4> axes_of(const AnyView& view) {
    const auto& [height, width, channels, batch] = view.shape;
    const Strides& by = view.strides;
    return {{{by.channel, channels}, {by.pixel, width}, {by.row, height}, {by.batch, batch}}};
}

struct Span {
    std::int64_t begin;
    std::int64_t bytes;
};

/// The bytes that the view reaches, leaving out the axes whose strides are multiples of `period`.
Span span_of(const AnyView& view, std::int64_t period = 0) {
    Span span{static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(view.data)), size_of(view.dtype)};
    for (const Axis& axis : axes_of(view)) {
        if (period == 0 || axis.stride % period != 0) {
            const std::int64_t reach = axis.stride * (axis.length - 1);
            span.begin += std::min<std::int64_t>(reach, 0);
            span.bytes += std::abs(reach);
        }
    }
    return span;
}

bool apart_modulo(const AnyView& a, const AnyView& b, std::int64_t period) {
    const Span first = span_of(a, period);
    const Span second = span_of(b, period);
    const std::int64_t distance = ((second.begin - first.begin) % period + period) % period;
    return distance >= first.bytes && distance + second.bytes <= period;
}

}  // namespace

bool overlaps_itself(const AnyView& view) {
    if (view.shape.samples() <= 1) {
        return false;
    }
    auto axes = axes_of(view);
    std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.stride); });
    std::int64_t reach = size_of(view.dtype);
    for (const Axis& axis : axes) {
        if (axis.length > 1 && std::abs(axis.stride) < reach) {
            return true;
        }
        reach += std::abs(axis.stride) * (axis.length - 1);
    }
    return false;
}

bool may_overlap(const AnyView& a, const AnyView& b) {
    const Span first = span_of(a);
    const Span second = span_of(b);
    if (first.begin + first.bytes <= second.begin || second.begin + second.bytes <= first.begin ||
        a.shape.samples() == 0 || b.shape.samples() == 0) {
        return false;
    }
    return std::ranges::none_of(
        axes_of(a), [&](const Axis& axis) { return axis.stride != 0 && apart_modulo(a, b, std::abs(axis.stride)); });
}

std::vector<bool> stand_alone(std::span<const AnyView> views) {
    std::vector<std::pair<Span, std::size_t>> spans;
    spans.reserve(views.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
        if (views[i].shape.samples() != 0) {
            spans.emplace_back(span_of(views[i]), i);
        }
    }
    std::ranges::sort(spans, {}, [](const auto& span) { return span.first.begin; });
    std::vector<bool> alone(views.size(), true);
    std::int64_t reached = std::numeric_limits<std::int64_t>::min();
    for (std::size_t i = 0; i < spans.size(); ++i) {
        const auto [begin, bytes] = spans[i].first;
        alone[spans[i].second] =
            reached <= begin && (i + 1 == spans.size() || begin + bytes <= spans[i + 1].first.begin);
        reached = std::max(reached, begin + bytes);
    }
    return alone;
}

bool coincide(const AnyView& a, const AnyView& b) {
    return a.data == b.data && size_of(a.dtype) == size_of(b.dtype) && a.shape == b.shape &&
           std::ranges::equal(axes_of(a), axes_of(b),
                              [](const Axis& x, const Axis& y) { return x.length == 1 || x.stride == y.stride; });
}

}  // namespace pixfuse
