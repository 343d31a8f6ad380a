#pragma once

// Which values of a stencil are computed two to a word, by pairs.cuh.

#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::cuda {

inline bool is_number(const ir::Instruction& instruction) {
    return instruction.opcode == ir::Opcode::constant || instruction.opcode == ir::Opcode::scalar;
}

/// Whether its taps give a whole group of bytes.
inline bool holds_inner_bytes(const ir::Stencil& stencil, const ir::LineBuffer& buffer) {
    return buffer.border == ir::Border::inner && buffer.dtype == DType::u8 && stencil.channels == 1;
}

/// For each line buffer, whether it holds pairs: it does if arithmetic on pairs reads it, or if it only delays its
/// rows.
std::vector<bool> buffers_in_pairs(const ir::Stage& stage);

/// For each value of a prologue or a phase, whether it is computed in pairs. `in_pairs` may be empty.
std::vector<bool> find_paired(const ir::Program& program, const std::vector<bool>& in_pairs);

}  // namespace pixfuse::cuda
