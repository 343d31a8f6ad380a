#include <new>

#include "base/sanitizer.hpp"
#include "graph/node.hpp"

namespace pixfuse::graph {
namespace {

struct FreeNode {
    FreeNode* next;
};

/// Trivial, so that it can still be used by destructors that run after `Drain`'s.
struct FreeList {
    FreeNode* first;
    /// How many more nodes it takes.
    int room;
    bool started;
};

thread_local FreeList free_list{};

struct Drain {
    ~Drain() {
        while (FreeNode* node = free_list.first) {
            free_list.first = node->next;
            ::operator delete(node);
        }
        free_list.room = 0;
    }
};

constexpr int kept_nodes = address_sanitizer ? 0 : 256;

}  // namespace

void* Node::operator new(std::size_t bytes) {
    FreeList& list = free_list;
    if (FreeNode* node = list.first) {
        list.first = node->next;
        ++list.room;
        return node;
    }
    if (!std::exchange(list.started, true)) {
        thread_local const Drain drain;
        list.room = kept_nodes;
    }
    return ::operator new(bytes);
}

void Node::operator delete(void* memory) noexcept {
    FreeList& list = free_list;
    if (list.room == 0) {
        ::operator delete(memory);
    } else {
        list.first = ::new (memory) FreeNode{list.first};
        --list.room;
    }
}

}  // namespace pixfuse::graph
