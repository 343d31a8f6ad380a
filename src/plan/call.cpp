#include "plan/call.hpp"

#include <algorithm>
#include <bit>

#include "base/check.hpp"
#include "graph/pointwise.hpp"
#include "plan/access.hpp"

namespace pixfuse::plan {
namespace {

using graph::Extent;
using graph::Kind;
using graph::Node;

/// The low byte of each value.
template <class... T>
std::uint64_t pack(T... values) {
    static_assert(sizeof...(T) <= sizeof(std::uint64_t));
    std::uint64_t word = 0;
    ((word = word << 8 | static_cast<std::uint8_t>(values)), ...);
    return word;
}

std::uint64_t pair(int high, int low) {
    return std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low);
}

std::uint64_t word_of(const ir::Access& access, bool long_rows, bool saturates = false) {
    const auto [x, y, packing, backwards] = access.sampling;
    const int sampling = static_cast<int>(x) | static_cast<int>(y) << 2 | static_cast<int>(packing) << 4 |
                         static_cast<int>(backwards) << 6 | static_cast<int>(access.stored_transposed) << 7;
    return pack(access.dtype, access.channels, access.pattern, access.step, access.channel_step, long_rows, saturates,
                sampling);
}

bool is_same_memory(const graph::Source& a, const graph::Source& b) {
    return a.view == b.view && a.buffer == b.buffer && a.sampling == b.sampling && a.list == b.list;
}

/// Of two windows. Their results' sizes tell whether they have only whole windows.
bool share_a_pass(const Node& a, const Node& b) {
    const auto sizes = [](const Node& node) {
        const Shape& input = node.input(0).shape;
        return std::array{input.batch, input.height, input.width, node.shape.height, node.shape.width};
    };
    return std::get<ir::WindowSpec>(a.payload) == std::get<ir::WindowSpec>(b.payload) &&
           a.form.operand_dtype == b.form.operand_dtype && sizes(a) == sizes(b);
}

bool long_rows(const Shape& shape) { return shape.width * shape.channels > max_side; }

/// No node starts with these words, so a key can be read in only one way.
constexpr std::uint64_t root_mark = ~std::uint64_t{0};
constexpr std::uint64_t regions_mark = root_mark - 1;

}  // namespace

Call::Call() {
    entries.reserve(96);
    loads.reserve(8);
    roots.reserve(12);
    domains.reserve(4);
    key.reserve(384);
}

void Call::add(const Expr& expr, const AnyView& output) {
    const Node& node = *expr.node();
    const Shape& shape = output.shape;
    Root root{.entry = visit(node),
              .domain = domain_of({shape.batch, shape.height, shape.width, node.form.extent == Extent::statistic}),
              .saturates = graph::saturates(node, output.dtype),
              .plane = plane_of(output),
              .access = {}};
    root.access = access_of(root.plane, stored_as(output.dtype), shape);
    has_long_rows = has_long_rows || long_rows(shape);
    key.push_back(root_mark);
    key.push_back(pair(root.entry, root.domain));
    key.push_back(word_of(root.access, has_long_rows, root.saturates));
    roots.push_back(root);
}

int Call::visit(const Node& node) {
    if (node.form.kind == Kind::load) {
        return enter_load(node);
    }
    // A node with one owner is reached only once, and entering a constant again costs less than finding it.
    if (node.references.load(std::memory_order_relaxed) == 1 || node.form.kind == Kind::constant) {
        return enter(node);
    }
    if (const auto found = shared_.find(&node); found != shared_.end()) {
        return found->second;
    }
    const int entry = enter(node);
    shared_.emplace(&node, entry);
    return entry;
}

int Call::enter(const Node& node) {
    Entry entry{&node, {none, none, none}, none};
    for (std::size_t i = 0; i < node.inputs.size() && node.inputs[i].has_value(); ++i) {
        entry.inputs[i] = visit(*node.inputs[i].node());
    }
    if (node.form.kind == Kind::reduction) {
        const Shape& gathered = node.input(0).shape;
        entry.slot = domain_of({node.shape.batch, gathered.height, gathered.width, false, enter_regions(node)});
    }
    key.push_back(std::bit_cast<std::uint64_t>(node.form));
    if (node.form.kind == Kind::neighbourhood || node.form.kind == Kind::footprint) {
        entry.slot = enter_neighbourhood(node);
    }
    if (node.form.kind == Kind::constant) {
        key.push_back(graph::bits_of(node, node.form.dtype));
    } else if (const auto* by = std::get_if<Reindex>(&node.payload)) {
        if (const Node& whole = node.input(0); whole.has_footprint && by->halves(whole.shape)) {
            entry.slot = domain_of({whole.shape.batch, whole.shape.height, whole.shape.width});
        }
        // All longer steps are read in the same way.
        const auto near = [](std::int64_t step) {
            return std::clamp<std::int64_t>(step, -max_channels - 1, max_channels + 1);
        };
        key.push_back(pair(entry.inputs[0], entry.slot));
        key.push_back(pack(near(by->right.x), near(by->right.y), near(by->down.x), near(by->down.y)));
    } else if (node.form.kind != Kind::number) {
        key.push_back(pair(entry.inputs[0], entry.inputs[1]));
        key.push_back(pair(std::max(entry.inputs[2], entry.slot), node.shape.channels));
    }
    entries.push_back(entry);
    return static_cast<int>(entries.size()) - 1;
}

int Call::enter_load(const Node& node) {
    const auto& source = std::get<graph::Source>(node.payload);
    Load load{&source, static_cast<int>(entries.size()), {}, {}};
    const int known = load_index_.find(
        loads, load, [](const Load& any) { return std::hash<void*>()(any.source->view.data); },
        [&](const Load& other, const Load& /*load*/) {
            return other.source == &source ||
                   (is_same_memory(*other.source, source) && this->node(other.entry).form.extent == node.form.extent);
        });
    if (known < std::ssize(loads)) {
        return loads[known].entry;
    }
    const Shape& shape = source.view.shape;
    load.plane = plane_of(source, node.form.extent);
    load.access = access_of(load.plane, source);
    for (const graph::Source& other : source.all().subspan(1)) {
        if (access_of(plane_of(other, node.form.extent), other) != load.access) {
            load.access = {.dtype = load.access.dtype, .channels = load.access.channels, .sampling = source.sampling};
        }
    }
    has_long_rows = has_long_rows || long_rows(shape);
    key.push_back(std::bit_cast<std::uint64_t>(node.form));
    key.push_back(word_of(load.access, has_long_rows));
    entries.push_back({&node, {none, none, none}, static_cast<int>(loads.size())});
    loads.push_back(load);
    return load.entry;
}

int Call::enter_neighbourhood(const Node& node) {
    int first = static_cast<int>(entries.size());
    const auto* window = std::get_if<ir::WindowSpec>(&node.payload);
    if (window != nullptr) {
        const auto hash = [](const auto& any) {
            const auto& spec = std::get<ir::WindowSpec>(any.first->payload);
            return std::hash<double>()(spec.sigma) + (spec.size.height * 256 + spec.size.width) * 65599 +
                   any.first->shape.width;
        };
        const int known = window_index_.find(windows_, std::pair(&node, first), hash, [](const auto& a, const auto& b) {
            return share_a_pass(*a.first, *b.first);
        });
        first = known < std::ssize(windows_) ? windows_[known].second : windows_.emplace_back(&node, first).second;
        const auto [height, width] = window->compiled_size();
        key.push_back(pack(1, window->weighting, height, width));
    } else if (node.form.kind == Kind::footprint) {
        enter_footprint(node);
    } else {
        const ir::ResizeMethod method = std::get<std::shared_ptr<const ir::ResizeSpec>>(node.payload)->method;
        key.push_back(pack(2, method.rule, method.arithmetic, method.has_boxes, method.listed));
    }
    key.push_back(pair(first, domain_of({node.shape.batch, node.shape.height, node.shape.width})));
    return first;
}

void Call::enter_footprint(const Node& node) {
    const ir::Footprint& footprint = node.footprint();
    const bool small = node.keeps_size() && footprint.is_small();
    key.push_back(pack(3, footprint.combine, footprint.border, footprint.is_compiled, footprint.taps.size() > 9,
                       small ? footprint.taps.size() : 0));
    for (const ir::Tap& tap : std::span(footprint.taps).first(small ? footprint.taps.size() : 0)) {
        key.push_back(pair(tap.dy * 512 + tap.dx, tap.weight));
        if (footprint.is_compiled) {
            key.push_back(footprint.weight_bits(tap.weight, DType::f64));
        }
    }
}

bool Call::is_stencil(int entry, int reach) const {
    const Node& any = node(entry);
    return any.form.kind == Kind::footprint && any.keeps_size() && any.footprint().is_small() &&
           std::max(any.footprint().reach_y(), any.footprint().reach_x()) <= reach;
}

/// Reductions that were given the same boxes get the same pointer, and so share a stage.
const graph::Regions* Call::enter_regions(const Node& node) {
    const auto* held = std::get_if<std::shared_ptr<const graph::Regions>>(&node.payload);
    if (held == nullptr) {
        return nullptr;
    }
    const graph::Regions& regions = **held;
    const auto entry = [&](const Expr& table) { return table.has_value() ? visit(*table.node()) : none; };
    const std::array identity{entry(regions.tables[0]), entry(regions.tables[1]), regions.list.has_sizes ? 1 : 0,
                              regions.list.frame_count};
    key.push_back(regions_mark);
    return regions_.try_emplace(identity, &regions).first->second;
}

int Call::domain_of(const Domain& domain) {
    return domain_index_.intern(domains, domain, [](const Domain& any) {
        return std::hash<const void*>()(any.regions) +
               ((static_cast<std::size_t>(any.batch) * 65599 + any.height) * 65599 + any.width);
    });
}

}  // namespace pixfuse::plan
