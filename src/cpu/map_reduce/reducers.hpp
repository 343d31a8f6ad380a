#pragma once

// The accumulators of a stage over whole images: how each takes in a tile, and what the finalize step reads from it.

#include <memory>

#include "cpu/interpreter/builder.hpp"
#include "cpu/interpreter/interpreter.hpp"

namespace pixfuse::cpu {

/// Room for any of the totals of ir/shared/totals.hpp.
struct alignas(16) Total {
    std::array<std::byte, 32> bytes;
};

class Reducer {
public:
    virtual ~Reducer() = default;

    /// Whether the total is the same however an image's tiles are shared between parts.
    [[nodiscard]] virtual bool exact() const { return true; }

    virtual void reset(Total& total) const = 0;

    /// Takes in the tile that `pixels` has just run, of an image that is `width` wide.
    virtual void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t width) const = 0;

    virtual void merge(Total& total, const Total& other) const = 0;

    /// The field, laid out as `Instruction::bits`.
    [[nodiscard]] virtual std::uint64_t read(const Total& total, ir::Field field, std::int64_t place_width) const = 0;
};

/// Adds to `prologue` what the accumulator needs computed.
std::unique_ptr<Reducer> make_reducer(const ir::Accumulator& accumulator, CodeBuilder& prologue);

}  // namespace pixfuse::cpu
