#pragma once

// Finds an item in a list that only grows. Nearly all lists are short, and are scanned; a long one is hashed.

#include <cstddef>
#include <functional>
#include <optional>
#include <unordered_map>

namespace pixfuse::plan {

class Index {
public:
    /// The place of the item that is the `same` as `wanted`, or else the size of the list.
    template <class Items, class Item, class Hash, class Same = std::equal_to<>>
    int find(const Items& items, const Item& wanted, Hash hash, Same same = {}) {
        const auto size = static_cast<int>(items.size());
        if (size <= longest_scanned) {
            int place = 0;
            while (place < size && !same(items[place], wanted)) {
                ++place;
            }
            return place;
        }
        auto& places = places_ ? *places_ : places_.emplace();
        for (auto place = static_cast<int>(places.size()); place < size; ++place) {
            places.emplace(std::invoke(hash, items[place]), place);
        }
        for (auto [next, end] = places.equal_range(std::invoke(hash, wanted)); next != end; ++next) {
            if (same(items[next->second], wanted)) {
                return next->second;
            }
        }
        return size;
    }

    /// The same, but a new item is appended.
    template <class Items, class Item, class Hash>
    int intern(Items& items, const Item& item, Hash hash) {
        const int place = find(items, item, hash);
        if (place == static_cast<int>(items.size())) {
            items.push_back(item);
        }
        return place;
    }

private:
    static constexpr int longest_scanned = 16;

    std::optional<std::unordered_multimap<std::size_t, int>> places_;
};

}  // namespace pixfuse::plan
