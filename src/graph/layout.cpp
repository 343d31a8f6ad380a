#include "graph/layout.hpp"

#include <memory_resource>
#include <unordered_map>

#include "base/check.hpp"
#include "base/fail.hpp"

namespace pixfuse::graph {
namespace {

/// Turns one axis of a `Reindex` of pixels into that of the stored pixels, and returns its new pairing.
ir::Pairing follow_pairs(ir::Pairing pairing, bool reverses, std::int64_t& origin, std::int64_t& length) {
    if (pairing == ir::Pairing::none) {
        return pairing;
    }
    const bool second = (origin % 2 != 0) != (pairing == ir::Pairing::odd);
    const ir::Pairing next = second != reverses ? ir::Pairing::odd : ir::Pairing::even;
    origin = ir::Sampling::stored(pairing, origin);
    length = length == 0 ? 0 : ir::Sampling::stored(next, length - 1) + 1;
    return next;
}

Source reindexed(Source source, Reindex by) {
    ir::Sampling& sampling = source.sampling;
    const bool transposes = by.right.x == 0;
    const bool reverses_x = by.right.x + by.down.x < 0;
    const bool reverses_y = by.right.y + by.down.y < 0;
    sampling.x = follow_pairs(sampling.x, reverses_x, by.origin.x, transposes ? by.height : by.width);
    sampling.y = follow_pairs(sampling.y, reverses_y, by.origin.y, transposes ? by.width : by.height);
    if (sampling.packing != ir::Packing::none && sampling.packing != ir::Packing::coordinate) {
        sampling.backwards = sampling.backwards != (sampling.x == ir::Pairing::none ? reverses_y : reverses_x);
    }
    sampling = transposes ? sampling.transposed() : sampling;
    source.view = by.apply(source.view);
    return source;
}

/// Pairs of pixels can only be followed one pixel at a time.
bool can_follow(const Source& source, const Reindex& by) {
    return (source.sampling.x == ir::Pairing::none || std::abs(by.right.x + by.down.x) == 1) &&
           (source.sampling.y == ir::Pairing::none || std::abs(by.right.y + by.down.y) == 1);
}

class Reindexer {
public:
    /// With `crops_filters`, windows and footprints take the crop for their whole image, which changes the results near
    /// its edges.
    Reindexer(std::string_view operation, const Reindex& by, bool crops_filters = false)
        : operation_(operation), by_(by), crops_filters_(crops_filters) {}

    Expr operator()(const Expr& x) {
        if (!x.has_value() || x.node()->form.extent != Extent::pixels) {
            return x;
        }
        Expr& done = done_[x.node()];
        if (!done.has_value()) {
            done = rebuild(x);
        }
        return done;
    }

private:
    Expr rebuild(const Expr& x) {
        const Node& old = *x.node();
        auto node = like(old);
        node->shape = by_.apply(old.shape);
        const auto* source = std::get_if<Source>(&old.payload);
        if (source != nullptr && can_follow(*source, by_)) {
            node->payload = reindexed(*source, by_);
        } else if (const auto* earlier = std::get_if<Reindex>(&old.payload)) {
            node->payload = by_.after(*earlier);
            node->inputs = old.inputs;
        } else if (crops_filters_ && old.reach != 0 && old.form.kind > Kind::reduction) {
            node->payload = old.payload;
            node->inputs = {(*this)(old.inputs[0]), old.inputs[1]};
            node->reach = old.reach;
            node->has_footprint = old.has_footprint;
        } else if (source != nullptr || old.form.kind >= Kind::reduction || (old.has_footprint && !crops_filters_)) {
            // Pointwise work on footprints stays with them, so that they all need only one temporary.
            node->form.kind = Kind::reindexed;
            node->payload = by_;
            node->inputs[0] = x;
        } else {
            node->inputs = {(*this)(old.inputs[0]), (*this)(old.inputs[1]), (*this)(old.inputs[2])};
        }
        return finish(operation_, std::move(node));
    }

    std::string_view operation_;
    Reindex by_;
    bool crops_filters_;
    std::array<std::byte, 1024> storage_;
    std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size()};
    std::pmr::unordered_map<const Node*, Expr> done_{&memory_};
};

}  // namespace

Expr reindex(std::string_view operation, const Expr& x, const Reindex& by) {
    const Node& node = node_of(operation, x);
    if (node.form.extent != Extent::pixels) {
        fail(operation, "it needs an image, not a statistic or a number");
    }
    if (node.reach != 0 && node.reach != Node::unbounded && by.is_crop()) {
        // Only the crop and a margin are filtered, unless that saves less than other uses of the whole could lose.
        const Offset first{std::max<std::int64_t>(by.origin.x - node.reach, 0),
                           std::max<std::int64_t>(by.origin.y - node.reach, 0)};
        const Reindex outer{.origin = first,
                            .height = std::min(by.origin.y + by.height + node.reach, node.shape.height) - first.y,
                            .width = std::min(by.origin.x + by.width + node.reach, node.shape.width) - first.x};
        if (outer.height * outer.width < node.shape.height * node.shape.width / 4 * 3) {
            const Reindex inner{
                .origin = {by.origin.x - first.x, by.origin.y - first.y}, .height = by.height, .width = by.width};
            return Reindexer(operation, inner)(Reindexer(operation, outer, true)(x));
        }
    }
    return Reindexer(operation, by)(x);
}

Expr channel(const Expr& x, int index) {
    const Node& input = node_of("channel", x);
    if (index < 0 || index >= input.shape.channels) {
        fail("channel", "there is no channel {}: the image has {}, counted from 0", index, input.shape.channels);
    }
    if (input.shape.channels == 1) {
        return x;
    }
    auto node = combine("channel", Kind::channel, {&x});
    node->form.dtype = input.form.dtype;
    node->form.index = static_cast<std::uint8_t>(index);
    node->shape.channels = 1;
    node->range = input.range;
    node->declared = input.declared;
    return finish("channel", std::move(node));
}

Expr concatenate(const Expr& a, const Expr& b) {
    auto node = combine("merge", Kind::merge, {&a, &b});
    const Node& first = node->input(0);
    const Node& second = node->input(1);
    node->form.dtype = first.form.dtype;
    node->shape.channels = first.shape.channels + second.shape.channels;
    check_shape("merge", node->shape);
    node->range = unite(first.range, second.range);
    node->declared = first.declared && second.declared;
    return finish("merge", std::move(node));
}

}  // namespace pixfuse::graph
