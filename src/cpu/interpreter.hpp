#pragma once

// Runs `Code` on one thread, a tile at a time.

#include "cpu/code.hpp"
#include "cpu/threads.hpp"
#include "cpu/tiles.hpp"

namespace pixfuse::cpu {

/// Whether any output shares memory with any load.
bool outputs_overlap_loads(const Code& code, const ir::Arguments& arguments);

class Interpreter {
public:
    /// Computes the tables, and all that is uniform. Unless `overlap`, results go straight to the outputs if they can.
    Interpreter(const Code& code, const ir::Arguments& arguments, Worker& worker, bool overlap = false);

    /// Reads the loads, in place where it can, and settles where each result will go.
    void begin(const Tile& tile);

    /// Runs the steps. `Code::inputs` must have been filled in since `begin`.
    void compute(std::size_t count) const {
        for (const Step& step : code_.steps) {
            step.loop(step, registers_, count);
        }
    }

    /// Writes the results that are not yet in place.
    void store(const Tile& tile);

    void run(const Tile& tile) {
        begin(tile);
        compute(tile.size());
    }

    template <class T = std::byte>
    [[nodiscard]] T* at(Register value) const {
        return reinterpret_cast<T*>(registers_[value]);
    }

private:
    [[nodiscard]] std::byte* home(Register value) const { return frame_ + code_.offsets[value]; }
    void compute_uniforms(std::int64_t image);
    void load(const Operand& operand, const Tile& tile);
    bool weave(const Operand& operand, const ir::Plane& plane, const Tile& tile, bool storing);

    const Code& code_;
    const ir::Arguments& arguments_;
    Worker& worker_;
    bool overlap_;
    std::byte* frame_;
    std::byte** registers_;
    /// Four planes of a tile, for pixels that are interleaved as well as reversed or transposed.
    std::byte* planes_ = nullptr;
    std::int64_t image_ = -1;
};

}  // namespace pixfuse::cpu
