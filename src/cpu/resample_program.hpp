#pragma once

#include <vector>

#include "cpu/builder.hpp"
#include "cpu/simd/halve.hpp"
#include "cpu/simd/pick.hpp"
#include "cpu/simd/resample.hpp"

namespace pixfuse::cpu::resampling {

/// A picked row is one tile of the source's code.
inline constexpr int longest_picked_row = 4096;

/// What is fixed by the stage.
struct Program {
    explicit Program(const ir::Stage& stage)
        : form(ir::ResampleForm::of(stage.core)),
          loops(resample_loops(form.arithmetic, size_of(stage.source->outputs.front().dtype))),
          picks(pick_loops(form.arithmetic, loops.across.in_size)),
          ins(movers(loops.across.in_size)),
          middles(movers(loops.down.in_size)),
          outs(movers(loops.down.out_size)) {
        const ir::Stage& source = *stage.source;
        CodeBuilder builder(source, source.prologue);
        for (const ir::Store& store : source.stores) {
            planes.push_back(builder.keep(store.value));
        }
        source_code = builder.finish({}, longest_picked_row);
        const auto is_load = [](const ir::Instruction& instruction) { return instruction.opcode == ir::Opcode::load; };
        const bool only_loads = source.loads.size() == 1 && std::ranges::all_of(source.prologue, is_load);
        const ir::Access access = only_loads ? source.loads.front() : ir::Access();
        if (access.pattern == ir::Pattern::row && access.channel_step == 1 && access.step > 0 && access.step <= 4) {
            pixel_samples = access.step;
            for (const ir::Store& store : source.stores) {
                channels.push_back(source.prologue[store.value].part);
            }
        }
        const bool two_taps = form.rule == ir::Rule::opencv_linear || form.rule == ir::Rule::torch_linear ||
                              form.rule == ir::Rule::opencv_area || form.rule == ir::Rule::box;
        if (two_taps && (form.arithmetic != ir::Arithmetic::area_bytes || find_bytes(source))) {
            halves = halve_loops(form.arithmetic, loops.down.out_size);
        }
    }

    /// Builds `byte_code`, if every plane is widened from bytes.
    bool find_bytes(const ir::Stage& source) {
        CodeBuilder builder(source, source.prologue);
        for (const ir::Store& store : source.stores) {
            const ir::Instruction& plane = source.prologue[store.value];
            if (plane.opcode != ir::Opcode::convert || builder.dtype(plane.operands[0]) != DType::u8) {
                return false;
            }
            byte_planes.push_back(builder.keep(plane.operands[0]));
        }
        byte_code = builder.finish({}, longest_picked_row);
        return true;
    }

    /// Whether the pass across suits `blend_pairs`, on any instruction set.
    [[nodiscard]] bool has_pairs() const {
        return form.arithmetic == ir::Arithmetic::opencv_bytes && !channels.empty() && channels.size() <= 4 &&
               std::ranges::max(channels) < pixel_samples;
    }

    /// Whether picking is the fastest way across. Each tap costs it shuffles, and bytes are cheap to transpose.
    [[nodiscard]] bool prefers_picks(double scale) const {
        const int most_taps = loops.across.in_size == 1 ? 3 : 12;
        const int most_scale = has_pairs() && planes.size() > 1 ? 2 : 4;
        return loops.across.in_size <= 4 && scale <= most_scale && ir::support(form.rule, scale) <= most_taps;
    }

    ir::ResampleForm form;
    ResampleLoops loops;
    PickLoops picks;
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

}  // namespace pixfuse::cpu::resampling
