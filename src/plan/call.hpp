#pragma once

// One evaluation's graph, listed in a single traversal. That runs on every call, so it does little: it numbers the
// nodes, finds the images that are the same, and spells out the key under which the plan is cached. A plan may depend
// only on what the key holds.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <unordered_map>

#include "graph/node.hpp"
#include "ir/stage.hpp"
#include "plan/index.hpp"

namespace pixfuse::plan {

/// The pixels that a stage runs over.
struct Domain {
    std::int64_t batch = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    bool statistic = false;
    const graph::Regions* regions = nullptr;

    friend bool operator==(const Domain&, const Domain&) = default;
};

class Call {
public:
    static constexpr int none = -1;

    struct Entry {
        const graph::Node* node;
        std::array<int, 3> inputs;
        /// For a load, its place in `loads`. For a reduction, the domain that it gathers. For a window, a footprint or
        /// a resize, the first entry that it can share a stage with. For the half of a footprint's pixels, their
        /// domain.
        int slot;
    };

    struct Load {
        const graph::Source* source;
        int entry;
        ir::Plane plane;
        ir::Access access;
    };

    struct Root {
        int entry;
        int domain;
        bool saturates;
        ir::Plane plane;
        ir::Access access;
    };

    Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() = default;

    /// Adds an expression to be written to `output`, which has been checked. Both must outlive the call.
    void add(const Expr& expr, const AnyView& output);

    [[nodiscard]] const graph::Node& node(int entry) const { return *entries[entry].node; }

    /// Whether a stencil can store the entry as every other pixel of its input.
    [[nodiscard]] bool is_halving(int entry) const {
        return node(entry).form.kind == graph::Kind::reindexed && entries[entry].slot != none;
    }

    /// Whether the entry is a footprint that becomes stencil taps, on a back end whose stencils have this reach.
    [[nodiscard]] bool is_stencil(int entry, int reach) const;

    [[nodiscard]] bool has_regions(int domain) const { return domain != none && domains[domain].regions != nullptr; }

    /// Short-lived memory, for binding the call.
    [[nodiscard]] std::pmr::memory_resource* memory() const { return &memory_; }

private:
    int visit(const graph::Node& node);
    int enter(const graph::Node& node);
    int enter_load(const graph::Node& node);
    int domain_of(const Domain& domain);
    int enter_neighbourhood(const graph::Node& node);
    void enter_footprint(const graph::Node& node);
    const graph::Regions* enter_regions(const graph::Node& node);

    std::array<std::byte, 12288> storage_;
    mutable std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size()};
    /// The entry of each node that has several owners.
    std::pmr::unordered_map<const void*, int> shared_{&memory_};
    /// The first boxes with each identity: the entries of their tables, their format and their number of images.
    std::pmr::map<std::array<int, 4>, const graph::Regions*> regions_{&memory_};
    Index load_index_;
    Index domain_index_;
    /// The first entry of each distinct window.
    std::pmr::vector<std::pair<const graph::Node*, int>> windows_{&memory_};
    Index window_index_;

public:
    /// Inputs come before their uses.
    std::pmr::vector<Entry> entries{&memory_};
    std::pmr::vector<Load> loads{&memory_};
    std::pmr::vector<Root> roots{&memory_};
    std::pmr::vector<Domain> domains{&memory_};
    std::pmr::vector<std::uint64_t> key{&memory_};
    /// Whether some row has 2^31 samples or more, so that its channels cannot count as pixels.
    bool has_long_rows = false;
};

}  // namespace pixfuse::plan
