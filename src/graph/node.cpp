#include "graph/node.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_set>
#include <vector>

#include "core/check.hpp"
#include "core/fail.hpp"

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
    node.shape = shape;
    node.form.extent = std::max(node.form.extent, input.form.extent);
}

Expr leaf(Kind kind, DType dtype, Range range, Number value) {
    auto node = std::make_unique<Node>();
    node->form.kind = kind;
    node->form.dtype = dtype;
    node->range = range;
    node->payload = value;
    return Expr::adopt(node.release());
}

Expr integer_leaf(Kind kind, Range range, std::int64_t value) {
    return leaf(kind, narrowest(range), range, {.integer = value});
}

/// Threads share such a node without writing to it.
const Expr* everlasting(Expr expr) {
    expr.node()->references = 0;
    return new Expr(std::move(expr));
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
            node->size += input->node()->size;
            *slot++ = *input;
        }
    }
    return node;
}

Expr finish(std::string_view operation, std::unique_ptr<Node> node) {
    // The running size counts a shared node once for each use, so only a walk can say that the limit is passed.
    if (node->size > max_expression_nodes) {
        node->size = count_nodes(*node);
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
    auto node = std::make_unique<Node>();
    node->form.kind = Kind::load;
    node->form.extent = extent;
    node->form.dtype = source.view.dtype;
    node->shape = source.view.shape;
    node->range = range_of(source.view.dtype);
    node->device = source.view.device;
    node->declared = true;
    node->payload = std::move(source);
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

namespace pixfuse {

using graph::Extent;
using graph::Kind;

namespace {

Expr load_image(const Image& image, Extent extent) {
    return graph::load({image.view(), image.buffer(), image.buffer().get()}, extent);
}

}  // namespace

Expr::Expr(const Image& image) : Expr(load_image(image, Extent::pixels)) {}

Expr::Expr(const Statistic& statistic) {
    const Image& image = statistic.image();
    if (image.height() != 1 || image.width() != 1) {
        fail("statistic", "a statistic has one pixel for each image, but this is {}", describe(image.shape()));
    }
    *this = load_image(image, Extent::statistic);
}

Expr::Expr(const AnyView& view, std::shared_ptr<const void> owner)
    : Expr(graph::load({view, std::move(owner)}, Extent::pixels)) {}

Expr::Expr(const Expr& other) noexcept : node_(other.node_) {
    if (node_ != nullptr && node_->references.load(std::memory_order_relaxed) != 0) {
        node_->references.fetch_add(1, std::memory_order_relaxed);
    }
}

void Expr::release(const graph::Node* node) noexcept {
    // The only owner needs no atomic write. The limit on nodes bounds the recursion through the inputs.
    const int owners = node->references.load(std::memory_order_acquire);
    if (owners == 1 || (owners != 0 && node->references.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
        delete node;
    }
}

Expr Expr::boolean(bool number) {
    return graph::leaf(Kind::number, DType::boolean, {0, 1}, {.integer = number ? 1 : 0});
}

Expr Expr::integer(std::int64_t number) {
    return graph::integer_leaf(Kind::number, graph::range_of_literal(number), number);
}

Expr Expr::real(double number) { return graph::leaf(Kind::number, DType::f64, {}, {.real = number}); }

Shape Expr::shape() const { return graph::node_of("shape", *this).shape; }

DType Expr::dtype() const { return graph::node_of("dtype", *this).form.dtype; }

std::optional<Device> Expr::device() const {
    const graph::Node& node = graph::node_of("device", *this);
    return node.form.extent == Extent::number ? std::nullopt : std::optional(node.device);
}

bool Expr::is_statistic() const { return graph::node_of("is_statistic", *this).form.extent == Extent::statistic; }

}  // namespace pixfuse
