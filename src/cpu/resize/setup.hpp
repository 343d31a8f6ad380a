#pragma once

#include <vector>

#include "cpu/interpreter/builder.hpp"
#include "cpu/resize/loops.hpp"

namespace pixfuse::cpu {

/// A permuted row is one tile of the source's code.
inline constexpr int longest_permuted_row = 4096;

/// What is fixed by the stage.
struct Setup {
    explicit Setup(const ir::ResizeStage& stage)
        : method(stage.method),
          loops(resize_loops(method.arithmetic, size_of(stage.input.dtype))),
          permutes(permute_loops(method.arithmetic, loops.horizontal.in_size)),
          ins(movers(loops.horizontal.in_size)),
          middles(movers(loops.vertical.in_size)),
          outs(movers(loops.vertical.out_size)) {
        const ir::InputStage& source = stage.input;
        CodeBuilder builder(source);
        for (const ir::Value value : source.planes) {
            planes.push_back(builder.keep(value));
        }
        source_code = builder.finish({}, longest_permuted_row);
        const auto is_load = [](const ir::Instruction& instruction) { return instruction.opcode == ir::Opcode::load; };
        const bool only_loads = source.loads.size() == 1 && std::ranges::all_of(source.prologue, is_load);
        const ir::Access access = only_loads ? source.loads.front() : ir::Access();
        if (access.pattern == ir::Pattern::row && access.channel_step == 1 && access.step > 0 && access.step <= 4) {
            pixel_samples = access.step;
            for (const ir::Value value : source.planes) {
                channels.push_back(source.prologue[value].part);
            }
        }
        const bool two_taps = method.rule == ir::Rule::opencv_linear || method.rule == ir::Rule::torch_linear ||
                              method.rule == ir::Rule::opencv_area || method.rule == ir::Rule::box;
        if (two_taps && (method.arithmetic != ir::Arithmetic::area_bytes || find_bytes(source))) {
            halves = halve_loops(method.arithmetic, loops.vertical.out_size);
        }
    }

    /// Builds `byte_code`, if every plane is widened from bytes.
    bool find_bytes(const ir::InputStage& source) {
        CodeBuilder builder(source);
        for (const ir::Value value : source.planes) {
            const ir::Instruction& plane = source.prologue[value];
            if (plane.opcode != ir::Opcode::convert || builder.dtype(plane.operands[0]) != DType::u8) {
                return false;
            }
            byte_planes.push_back(builder.keep(plane.operands[0]));
        }
        byte_code = builder.finish({}, longest_permuted_row);
        return true;
    }

    /// Whether the horizontal pass suits `blend_pairs`, on any instruction set.
    [[nodiscard]] bool has_pairs() const {
        return method.arithmetic == ir::Arithmetic::opencv_bytes && !channels.empty() && channels.size() <= 4 &&
               std::ranges::max(channels) < pixel_samples;
    }

    /// Whether permuting is the fastest horizontal pass. Each tap costs it shuffles, and bytes are cheap to transpose.
    [[nodiscard]] bool prefers_permutes(double scale) const {
        const int most_taps = loops.horizontal.in_size == 1 ? 3 : 12;
        const int most_scale = has_pairs() && planes.size() > 1 ? 2 : 4;
        return loops.horizontal.in_size <= 4 && scale <= most_scale && ir::support(method.rule, scale) <= most_taps;
    }

    ir::ResizeMethod method;
    ResizeLoops loops;
    PermuteLoops permutes;
    /// Null unless a scale of 2 gives the rule two equal taps.
    HalveLoops halves;
    Movers ins, middles, outs;
    Code source_code;
    std::vector<Register> planes;
    /// The planes of OpenCV's area of bytes, before they become f32.
    Code byte_code;
    std::vector<Register> byte_planes;
    /// If the planes are just channels of interleaved pixels, those are staged as they are: which channels they are.
    std::vector<int> channels;
    int pixel_samples = 1;
};

}  // namespace pixfuse::cpu
