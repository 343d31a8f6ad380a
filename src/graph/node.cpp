#include "graph/node.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <unordered_set>

#include "base/check.hpp"
#include "base/fail.hpp"

namespace pixfuse::graph {
namespace {

int count_nodes(const Node& root) {
    std::unordered_set<const Node*> seen{&root};
    std::vector<const Node*> pending{&root};
    while (!pending.empty()) {
        const Node* node = pending.back();
        pending.pop_back();
        for (const Expr& input : node->inputs) {
            if (input.has_value() && seen.insert(input.node()).second) {
                pending.push_back(input.node());
            }
        }
    }
    return static_cast<int>(seen.size());
}

/// Nodes that were under those that a thread made lately. They are marked, so adding a node costs only what is new
/// under it. Their number is at least the size of any of them, even if another thread takes marks away.
class Census {
public:
    /// The number with `root` added, unless that is past the limit. It then starts anew.
    std::optional<int> with(const Node& root) {
        static std::atomic<std::uint64_t> marks = 0;
        if (count_ == 0) {
            mark_ = ++marks;
        }
        add(root);
        if (count_ > max_expression_nodes) {
            count_ = 0;
            return {};
        }
        return count_;
    }

private:
    void add(const Node& node) {
        if (count_ > max_expression_nodes || node.census.load(std::memory_order_relaxed) == mark_) {
            return;
        }
        node.census.store(mark_, std::memory_order_relaxed);
        ++count_;
        for (const Expr& input : node.inputs) {
            if (input.has_value()) {
                add(*input.node());
            }
        }
    }

    std::uint64_t mark_ = 0;
    int count_ = 0;
};

/// A bound on the nodes under `node`, which is past the limit only if they are.
int closer_size(const Node& node) {
    thread_local Census census;
    std::optional<int> size = census.with(node);
    size = size ? size : census.with(node);
    return size ? *size : count_nodes(node);
}

template <class Length>
bool repeat_to_match(Length& length, Length other) {
    if (length == 1) {
        length = other;
    }
    return other == 1 || other == length;
}

void take_shape(std::string_view operation, Node& node, const Node& input) {
    if (input.form.extent == Extent::number && input.shape.channels == 1) {
        return;
    }
    if (node.form.extent == Extent::number && node.shape.channels == 1) {
        node.device = input.device;
        node.shape = input.shape;
        node.form.extent = input.form.extent;
        return;
    }
    if (node.form.extent == Extent::number) {
        node.device = input.device;
    } else if (input.form.extent != Extent::number && node.device != input.device) {
        fail(operation, "the operands are on different devices, {} and {}: move one of them first",
             name_of(node.device), name_of(input.device));
    }
    Shape shape = node.shape;
    bool fits = node.form.kind == Kind::merge || repeat_to_match(shape.channels, input.shape.channels);
    fits = repeat_to_match(shape.batch, input.shape.batch) && fits;
    if (input.form.extent == Extent::pixels) {
        fits = fits && (node.form.extent != Extent::pixels ||
                        (shape.height == input.shape.height && shape.width == input.shape.width));
        shape.height = input.shape.height;
        shape.width = input.shape.width;
    }
    if (!fits) {
        fail(operation,
             "the operands' shapes differ: {} and {} (height x width x channels). Sizes must match, and only a batch "
             "or a channel count of 1 repeats",
             describe(node.shape), describe(input.shape));
    }
    if (shape != node.shape && shape != input.shape) {
        check_shape(operation, shape);
    }
    node.shape = shape;
    node.form.extent = std::max(node.form.extent, input.form.extent);
}

Expr integer_leaf(Kind kind, Range range, std::int64_t value) {
    return leaf(kind, narrowest(range), range, {.integer = value});
}

/// Threads share such a node without writing to it.
const Expr* everlasting(Expr expr) {
    expr.node()->references = 0;
    return new Expr(std::move(expr));
}

Expr loaded(Source&& source, Extent extent, DType dtype, const Shape& shape) {
    auto node = std::make_unique<Node>();
    node->form.kind = Kind::load;
    node->form.extent = extent;
    node->form.dtype = dtype;
    node->shape = shape;
    node->range = range_of(dtype);
    node->device = source.view.device;
    node->declared = true;
    node->payload = std::move(source);
    return Expr::adopt(node.release());
}

}  // namespace

const Node& node_of(std::string_view operation, const Expr& x) {
    if (!x.has_value()) {
        fail(operation, "an operand is an empty expression");
    }
    return *x.node();
}

std::unique_ptr<Node> combine(std::string_view operation, Kind kind, std::initializer_list<const Expr*> inputs) {
    auto node = std::make_unique<Node>();
    node->form.kind = kind;
    auto* slot = node->inputs.begin();
    for (const Expr* input : inputs) {
        if (input->has_value()) {
            take_shape(operation, *node, *input->node());
            *slot++ = *input;
        }
    }
    return node;
}

std::unique_ptr<Node> like(const Node& node) {
    auto made = std::make_unique<Node>();
    made->form = node.form;
    made->shape = node.shape;
    made->range = node.range;
    made->device = node.device;
    made->declared = node.declared;
    return made;
}

Expr finish(std::string_view operation, std::unique_ptr<Node> node) {
    for (const Expr& input : node->inputs) {
        if (input.has_value()) {
            node->size += input.node()->size;
            if (node->form.kind < Kind::reduction) {
                node->reach = std::max(node->reach, input.node()->reach);
                node->has_footprint |= input.node()->has_footprint;
            }
        }
    }
    // That counts a shared node once for each use, so only a traversal can say that the limit is passed.
    if (node->size > max_expression_nodes) {
        node->size = closer_size(*node);
        if (node->size > max_expression_nodes) {
            fail(operation, "the expression is past the limit of {} nodes: evaluate a part of it first",
                 max_expression_nodes);
        }
    }
    return Expr::adopt(node.release());
}

Expr load(Source source, Extent extent) {
    if (source.buffer == nullptr) {
        check_view("image", source.view);
    }
    const DType dtype = source.view.dtype;
    const Shape shape = source.view.shape;
    return loaded(std::move(source), extent, dtype, shape);
}

Expr load_paired(Source source, ir::Sampling sampling, Shape size) {
    const bool packed = sampling.packing != ir::Packing::none;
    const DType dtype = packed ? DType::u16 : source.view.dtype;
    size.channels = packed ? 1 : source.view.shape.channels;
    source.sampling = sampling;
    return loaded(std::move(source), Extent::pixels, dtype, size);
}

Expr coordinate(const Node& like, Axis axis, DType dtype) {
    // No memory has such an address, so the view overlaps none.
    auto* const origin = std::bit_cast<std::byte*>(std::uintptr_t{1} << 62);
    const Shape shape{like.shape.height, like.shape.width, 1, 1};
    const Strides strides{.row = axis == Axis::y ? 1 : 0, .pixel = axis == Axis::x ? 1 : 0};
    return loaded({.view = {origin, dtype, shape, strides, like.device},
                   .owner = {},
                   .sampling = {.packing = ir::Packing::coordinate}},
                  Extent::pixels, dtype, shape);
}

Expr leaf(Kind kind, DType dtype, Range range, Number value) {
    auto node = std::make_unique<Node>();
    node->form.kind = kind;
    node->form.dtype = dtype;
    node->range = range;
    node->payload = value;
    return Expr::adopt(node.release());
}

Expr count(std::int64_t value) { return integer_leaf(Kind::number, {0, max_samples}, value); }

Expr constant(std::int64_t value) { return integer_leaf(Kind::constant, {value, value}, value); }

Expr constant(double value) { return leaf(Kind::constant, DType::f64, {}, {.real = value}); }

const Expr& zero() {
    static const Expr* const made = everlasting(constant(std::int64_t{0}));
    return *made;
}

const Expr& not_a_number() {
    static const Expr* const made = everlasting(constant(std::numeric_limits<double>::quiet_NaN()));
    return *made;
}

std::uint64_t bits_of(const Node& node, DType dtype) {
    const auto [integer, real] = std::get<Number>(node.payload);
    if (dtype == DType::f32) {
        return std::bit_cast<std::uint32_t>(node.is_integer() ? static_cast<float>(integer) : static_cast<float>(real));
    }
    if (dtype == DType::f64) {
        return std::bit_cast<std::uint64_t>(node.is_integer() ? static_cast<double>(integer) : real);
    }
    return static_cast<std::uint64_t>(integer) & (~std::uint64_t{0} >> (64 - 8 * size_of(dtype)));
}

}  // namespace pixfuse::graph
