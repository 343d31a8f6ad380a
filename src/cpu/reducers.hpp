#pragma once

// The sinks of an `image` sweep: how each takes in a tile, and what the finisher reads from it.

#include <memory>

#include "cpu/builder.hpp"
#include "cpu/interpreter.hpp"

namespace pixfuse::cpu {

/// Room for any of the totals of ir/totals.hpp.
struct alignas(16) Total {
    std::array<std::byte, 32> bytes;
};

class Reducer {
public:
    Reducer() = default;
    Reducer(const Reducer&) = delete;
    Reducer& operator=(const Reducer&) = delete;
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

/// Adds to `prologue` what the sink needs computed.
std::unique_ptr<Reducer> make_reducer(const ir::Sink& sink, CodeBuilder& prologue);

}  // namespace pixfuse::cpu
