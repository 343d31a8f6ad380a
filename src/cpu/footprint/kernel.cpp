// The footprint stage. A task streams a band of a strip through a ring of input rows, which have their borders in
// place. One n-ary step then combines all the taps of a row.

#include "cpu/footprint/median.hpp"
#include "cpu/interpreter/strips.hpp"
#include "cpu/kernels.hpp"
#include "cpu/map_reduce/image_totals.hpp"

namespace pixfuse::cpu {
namespace {

using std::int64_t;

WindowSize span_of(const ir::Footprint& footprint) {
    return {footprint.last.dy - footprint.first.dy + 1, footprint.last.dx - footprint.first.dx + 1};
}

/// The input rows that a row of results needs, for each plane.
class InputRing {
public:
    InputRing(const ir::FootprintStage& stage, const ir::FootprintArguments& arguments, int64_t columns, Worker& worker)
        : arguments_(arguments),
          border_(stage.border),
          size_(size_of(stage.input.dtype)),
          rows_(span_of(*arguments.footprint).height),
          pitch_(round_up(columns + span_of(*arguments.footprint).width + vector_bytes, vector_bytes) * size_),
          data_(worker.take(pitch_ * rows_ * stage.input.planes.size())) {}

    /// `row` counts from the first that the band reads.
    [[nodiscard]] std::byte* at(int64_t plane, int64_t row, int64_t column) const {
        return data_ + (plane * rows_ + row % rows_) * pitch_ + column * size_;
    }

    void read(const Tile& area, int64_t row, Interpreter& input, std::span<const Register> planes) const {
        const ir::Footprint& footprint = *arguments_.footprint;
        const int64_t width = arguments_.input.width;
        const int64_t y = ir::source_index(border_, area.y + row + footprint.first.dy, arguments_.input.height);
        const int64_t left = area.x + footprint.first.dx;
        const int64_t right = area.x + area.columns + footprint.last.dx;
        for (int64_t x = left, end = 0; x < right; x = end) {
            // A piece lies within one repeat of the image, so the pixels that stand for it are neighbours too.
            const int64_t repeat_end = width == 0 ? right : x + width - ir::source_index(ir::Border::wrap, x, width);
            end = std::min({right, x + input.code().tile, repeat_end});
            const auto source = [&](int64_t column) -> int64_t { return ir::source_index(border_, column, width); };
            if (y < 0 || source(x) < 0) {
                for (int64_t plane = 0; plane < std::ssize(planes); ++plane) {
                    count_samples(arguments_.fill, 0, size_, end - x, at(plane, row, x - left));
                }
                continue;
            }
            const bool inside = x >= 0 && x < width;
            int64_t first = source(x);
            int64_t last = source(end - 1);
            for (int64_t column = x; !inside && column < end; ++column) {
                first = std::min(first, source(column));
                last = std::max(last, source(column));
            }
            input.run({area.image, y, first, 1, last - first + 1, 1, 0});
            input.fetch_rest();
            for (int64_t plane = 0; plane < std::ssize(planes); ++plane) {
                const std::byte* samples = input.at(planes[plane]);
                std::byte* line = at(plane, row, x - left);
                if (inside) {
                    std::memcpy(line, samples, (end - x) * size_);
                }
                for (int64_t column = x; !inside && column < end; ++column) {
                    std::memcpy(line + (column - x) * size_, samples + (source(column) - first) * size_, size_);
                }
            }
        }
    }

private:
    const ir::FootprintArguments& arguments_;
    ir::Border border_;
    int size_;
    int64_t rows_;
    int64_t pitch_;
    std::byte* data_;
};

class FootprintKernel final : public ir::KernelFor<ir::FootprintArguments> {
public:
    FootprintKernel(const ir::FootprintStage& stage, CodeBuilder& prologue)
        : stage_(stage), totals_(stage, prologue), code_(prologue.finish(stage.stores, widest)) {
        CodeBuilder input(stage.input);
        for (const ir::Value plane : stage.input.planes) {
            planes_.push_back(input.keep(plane));
        }
        input_ = input.finish();
    }

    [[nodiscard]] std::size_t scratch_for(const ir::FootprintArguments& arguments) const override {
        return totals_.scratch_bytes(arguments.batch, strips_of(arguments).parts());
    }

    void run_on(ir::Backend& /*backend*/, const ir::FootprintArguments& arguments) const override {
        const Strips strips = strips_of(arguments);
        const Step step = step_for(*arguments.footprint);
        const double tap_time = 0.01 * step.width * (stage_.combine == ir::Combine::median ? 8 * step.width : 1);
        const double time = (input_.pixel_time + code_.pixel_time +
                             tap_time * static_cast<double>(step.terms.size() * planes_.size())) *
                            static_cast<double>(arguments.batch * arguments.height * arguments.width);
        parallel(arguments.batch * strips.parts(), time,
                 [&](Worker& worker) { work(arguments, step, strips, worker); });
        totals_.combine(arguments, strips.parts());
    }

private:
    static constexpr int widest = 2048;

    /// A tall footprint's ring stays in the second-level cache only if it is narrow.
    [[nodiscard]] Strips strips_of(const ir::FootprintArguments& arguments) const {
        const WindowSize span = span_of(*arguments.footprint);
        const int64_t column_bytes = int64_t{span.height} * size_of(stage_.input.dtype) * std::ssize(planes_);
        const auto columns =
            static_cast<int>(std::clamp<int64_t>(8 * cache_budget / column_bytes / 64 * 64, 64, widest));
        return {arguments, {span.height, std::min(span.width, widest / 4)}, columns};
    }

    /// Its registers are the result, a zero, the taps, and then the weights.
    [[nodiscard]] Step step_for(const ir::Footprint& footprint) const {
        const DType dtype = stage_.input.dtype;
        Step step{.width = size_of(dtype), .ending = {.size = size_of(dtype)}};
        if (stage_.combine == ir::Combine::sum) {
            step.loop = sum_loop(dtype);
            step.terms.push_back({1, dtype, true});
        } else {
            step.loop =
                stage_.combine == ir::Combine::median
                    ? median_loop(dtype)
                    : extreme_loop(stage_.combine == ir::Combine::min ? ir::Opcode::min : ir::Opcode::max, dtype);
        }
        const auto count = static_cast<int>(footprint.taps.size());
        for (int i = 0; i < count; ++i) {
            step.terms.push_back({2 + i, dtype, false, Term::How::fma, 2 + count + footprint.taps[i].weight});
        }
        return step;
    }

    void work(const ir::FootprintArguments& arguments, const Step& step, const Strips& strips, Worker& worker) const {
        const ir::Footprint& footprint = *arguments.footprint;
        const InputRing ring(stage_, arguments, strips.columns, worker);
        auto** registers = worker.take<std::byte*>(2 + footprint.taps.size() + footprint.weights.size());
        const auto hold = [&](std::uint64_t bits) {
            return static_cast<std::byte*>(std::memcpy(worker.take(sizeof bits), &bits, sizeof bits));
        };
        registers[1] = hold(0);
        for (int i = 0; i < std::ssize(footprint.weights); ++i) {
            registers[2 + footprint.taps.size() + i] = hold(footprint.weight_bits(i, stage_.input.dtype));
        }
        Interpreter input(input_, arguments.input, worker);
        Interpreter pixels(code_, arguments, worker);
        ImageTotals::Part part(totals_, arguments, strips.parts(), worker);
        const int64_t lead = footprint.last.dy - footprint.first.dy;
        for (int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const Tile area = strips.area(arguments, task);
            for (int64_t row = -lead; area.size() != 0 && row < area.rows; ++row) {
                ring.read(area, row + lead, input, planes_);
                if (row < 0) {
                    continue;
                }
                const Tile tile{area.image, area.y + row, area.x, 1, area.columns, 1, 0};
                pixels.begin(tile);
                for (const auto& [value, plane] : code_.inputs) {
                    registers[0] = pixels.at(value);
                    std::ranges::transform(footprint.taps, registers + 2, [&, index = plane.index](const ir::Tap& tap) {
                        return ring.at(index, row + tap.dy - footprint.first.dy, tap.dx - footprint.first.dx);
                    });
                    step.loop(step, registers, tile.size(), pixels.ahead(tile.size() * step.width));
                }
                pixels.compute(tile.size());
                part.add(pixels, tile);
                pixels.store(tile);
            }
            part.end(task);
        }
        part.flush();
    }

    const ir::FootprintStage& stage_;
    ImageTotals totals_;
    Code code_;
    Code input_;
    std::vector<Register> planes_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::FootprintStage& stage) {
    CodeBuilder prologue(stage);
    return std::make_unique<FootprintKernel>(stage, prologue);
}

}  // namespace pixfuse::cpu
