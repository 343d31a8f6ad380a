#include "ir/stage.hpp"

#include <functional>

namespace pixfuse::ir {
namespace {

template <class Items, class Member = std::identity>
std::vector<Value*> with(std::vector<Value*> uses, Items& items, Member member = {}) {
    for (auto& item : items) {
        if (Value& value = std::invoke(member, item); value != no_value) {
            uses.push_back(&value);
        }
    }
    return uses;
}

}  // namespace

std::vector<Value*> prologue_uses(ReducingStage& stage) {
    std::vector<Value*> uses = with({}, stage.accumulators, &Accumulator::mask);
    for (Accumulator& accumulator : stage.accumulators) {
        uses = with(std::move(uses), accumulator.values);
    }
    return uses;
}

std::vector<Value*> prologue_uses(StoringStage& stage) {
    return with(prologue_uses(static_cast<ReducingStage&>(stage)), stage.stores, &Store::value);
}

std::vector<Value*> prologue_uses(InputStage& stage) { return with({}, stage.planes); }

std::vector<Value*> prologue_uses(HistogramStage& stage) {
    return with(with({}, stage.channels, &HistogramStage::Channel::bin), stage.channels,
                &HistogramStage::Channel::mask);
}

std::vector<Value*> prologue_uses(ScanStage& stage) { return with({}, stage.sums, &Store::value); }

}  // namespace pixfuse::ir
