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
    if (sampling.packing != ir::Packing::none) {
        sampling.backwards = sampling.backwards != (sampling.x == ir::Pairing::none ? reverses_y : reverses_x);
    }
    sampling = transposes ? sampling.transposed() : sampling;
    source.view = by.apply(source.view);
    return source;
}

class Reindexer {
public:
    Reindexer(std::string_view operation, const Reindex& by) : operation_(operation), by_(by) {}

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
        if (const auto* source = std::get_if<Source>(&old.payload)) {
            node->payload = reindexed(*source, by_);
        } else if (const auto* earlier = std::get_if<Reindex>(&old.payload)) {
            node->payload = by_.after(*earlier);
            node->inputs = old.inputs;
        } else if (old.form.kind == Kind::reduction || old.form.kind == Kind::neighbourhood) {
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
    std::array<std::byte, 1024> storage_;
    std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size()};
    std::pmr::unordered_map<const Node*, Expr> done_{&memory_};
};

}  // namespace

Expr reindex(std::string_view operation, const Expr& x, const Reindex& by) {
    if (node_of(operation, x).form.extent != Extent::pixels) {
        fail(operation, "it needs an image, not a statistic or a number");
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
