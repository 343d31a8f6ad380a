#include "graph/list.hpp"

#include <bit>
#include <map>

#include "base/fail.hpp"

namespace pixfuse::graph {
namespace {

bool are_alike(const Node& a, const Node& b) {
    if (std::bit_cast<std::uint64_t>(a.form) != std::bit_cast<std::uint64_t>(b.form) ||
        a.shape.channels != b.shape.channels || a.inputs[1].has_value() != b.inputs[1].has_value()) {
        return false;
    }
    if (number_of(a) != nullptr) {
        return bits_of(a, a.form.dtype) == bits_of(b, a.form.dtype);
    }
    return a.form.kind != Kind::load || std::get<Source>(a.payload).sampling == std::get<Source>(b.payload).sampling;
}

class Lister {
public:
    using Nodes = std::vector<const Node*>;

    explicit Lister(std::string_view operation) : operation_(operation) {}

    /// `nodes` are at the same place in each image's expression.
    Expr operator()(const Nodes& nodes) {
        Expr& done = done_[nodes];
        if (!done.has_value()) {
            check(nodes);
            done = rebuild(nodes);
        }
        return done;
    }

private:
    void check(const Nodes& nodes) const {
        if (nodes.front()->form.kind >= Kind::reduction) {
            fail(operation_, "the images of a list cannot hold a statistic, a filter or a resize: evaluate them first");
        }
        for (std::size_t i = 1; i < nodes.size(); ++i) {
            if (!are_alike(*nodes.front(), *nodes[i])) {
                fail(operation_,
                     "images 0 and {} of the list differ in more than the pixels that they read: evaluate them first",
                     i);
            }
        }
    }

    Expr rebuild(const Nodes& nodes) {
        const Node& first = *nodes.front();
        auto node = like(first);
        node->payload = first.payload;
        if (auto* source = std::get_if<Source>(&node->payload)) {
            std::vector<Source> list;
            list.reserve(nodes.size());
            for (const Node* image : nodes) {
                list.push_back(std::get<Source>(image->payload));
            }
            source->list = std::make_shared<const std::vector<Source>>(std::move(list));
        }
        for (int i = 0; i < std::ssize(first.inputs) && first.inputs.at(i).has_value(); ++i) {
            Nodes inputs = nodes;
            for (const Node*& input : inputs) {
                input = &input->input(i);
            }
            node->inputs.at(i) = (*this)(inputs);
        }
        return finish(operation_, std::move(node));
    }

    std::string_view operation_;
    std::map<Nodes, Expr> done_;
};

}  // namespace

Expr listed(std::string_view operation, std::span<const Expr> images) {
    Lister::Nodes nodes;
    nodes.reserve(images.size());
    for (const Expr& image : images) {
        nodes.push_back(image.node());
    }
    return Lister(operation)(nodes);
}

}  // namespace pixfuse::graph
