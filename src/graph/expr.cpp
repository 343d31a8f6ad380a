// The members of `Expr`.

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/node.hpp"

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
    const graph::Range range = graph::range_of_literal(number);
    return graph::leaf(Kind::number, narrowest(range), range, {.integer = number});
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
