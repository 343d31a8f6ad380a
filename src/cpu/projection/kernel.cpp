// Totals of rows or of columns. A task takes a block of lines; where there are too few blocks to keep the threads busy,
// the lines are also cut along their length, and the totals of the cuts combine in order.

#include "cpu/kernels.hpp"
#include "cpu/projection/line_accumulator.hpp"

namespace pixfuse::cpu {
namespace {

/// Enough tasks to share out evenly on a large machine.
constexpr std::int64_t wanted_tasks = 64;

class ProjectionKernel final : public ir::KernelFor<ir::Arguments> {
public:
    explicit ProjectionKernel(const ir::ProjectionStage& stage)
        : of_rows_(stage.lines == ir::ProjectionStage::Lines::rows),
          finalize_(CodeBuilder(stage, stage.finalize).finish(stage.results)) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const ir::Accumulator& accumulator : stage.accumulators) {
            const LineAccumulator& added = accumulators_.emplace_back(accumulator, prologue);
            offsets_.push_back(line_bytes_);
            line_bytes_ += added.total_size();
            widest_ = std::max(widest_, added.sample_size());
            exact_ &= added.exact();
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_for(const ir::Arguments& arguments) const override {
        const Division division = divide(arguments, wanted_tasks);
        return division.cuts == 1 ? 0 : arguments.batch * division.blocks * division.cuts * division.task_bytes;
    }

    void run_on(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const std::int64_t lines = arguments.batch * (of_rows_ ? arguments.height : arguments.width);
        const double time =
            code_.pixel_time * static_cast<double>(arguments.batch * arguments.height * arguments.width) +
            (1 + finalize_.pixel_time) * static_cast<double>(lines);
        // Exact totals do not depend on the cuts, so they need no more of them than there are threads to use.
        const std::int64_t workers = workers_for(time);
        const std::int64_t strip = strip_for(arguments, workers);
        const Division division =
            strip != 0 ? divide(arguments, 1, strip)
                       : divide(arguments, exact_ ? std::min(3 * workers - 2, wanted_tasks) : wanted_tasks);
        const std::int64_t blocks = arguments.batch * division.blocks;
        parallel(blocks * division.cuts, time, [&](Worker& worker) { reduce(arguments, division, worker); });
        if (division.cuts > 1) {
            const auto bytes = static_cast<double>(blocks * division.cuts * division.task_bytes);
            parallel(blocks, bytes / 50, [&](Worker& worker) { combine(arguments, division, worker); });
        }
    }

private:
    struct Division {
        std::int64_t lines;
        std::int64_t length;
        /// The lines in a block.
        std::int64_t block;
        /// For each image.
        std::int64_t blocks;
        std::int64_t cuts;
        /// The room for the totals of one accumulator is `room` times the size of one.
        std::int64_t room;
        std::int64_t task_bytes;
    };

    /// The totals of a short cut take longer to reach another core than to add up. Where the image is wide enough, each
    /// thread takes a strip of columns instead: this many, or else 0.
    [[nodiscard]] std::int64_t strip_for(const ir::Arguments& arguments, std::int64_t workers) const {
        constexpr std::int64_t short_cut = 300;
        constexpr std::int64_t fewest_strips = 4;
        const std::int64_t narrowest = least_tile / widest_;
        const bool suits = !of_rows_ && exact_ && arguments.batch == 1 && workers >= fewest_strips &&
                           arguments.height < short_cut * workers && arguments.width >= fewest_strips * narrowest;
        return suits ? std::max(narrowest, divide_up(arguments.width, workers)) : 0;
    }

    [[nodiscard]] Division divide(const ir::Arguments& arguments, std::int64_t tasks,
                                  std::int64_t strip = max_tile) const {
        constexpr std::int64_t task_pixels = 65536;
        Division division{};
        division.lines = of_rows_ ? arguments.height : arguments.width;
        division.length = of_rows_ ? arguments.width : arguments.height;
        const std::int64_t most = of_rows_ ? std::clamp<std::int64_t>(task_pixels / (division.length + 1), 64, 2048)
                                           : std::min<std::int64_t>(4096 / std::min(widest_, 2), strip);
        division.blocks = divide_up(division.lines, most);
        division.block =
            division.blocks <= 1 ? division.lines : round_up(divide_up(division.lines, division.blocks), 64);
        division.blocks = division.blocks <= 1 ? division.blocks : divide_up(division.lines, division.block);
        const std::int64_t worthwhile = std::min(division.length / 128, division.block * division.length / task_pixels);
        division.cuts = worthwhile < 2 || arguments.batch == 0
                            ? 1
                            : std::min(worthwhile, divide_up(tasks, arguments.batch * division.blocks));
        division.room = round_up(division.block, 16);
        division.task_bytes = division.room * line_bytes_;
        return division;
    }

    /// The lines of a block, between two places along them.
    [[nodiscard]] Tile area_of(const Division& division, std::int64_t block, std::int64_t begin,
                               std::int64_t end) const {
        const std::int64_t image = block / division.blocks;
        const std::int64_t first = block % division.blocks * division.block;
        const std::int64_t count = std::min(division.block, division.lines - first);
        return of_rows_ ? Tile{image, first, begin, count, end - begin} : Tile{image, begin, first, end - begin, count};
    }

    void reduce(const ir::Arguments& arguments, const Division& division, Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        Interpreter finalize(finalize_, arguments, worker);
        // Short rows are reduced as columns. Where totals are side by side, those of u8 and u16 can be short ones.
        const bool turns = of_rows_ && arguments.width * widest_ < 2 * vector_bytes;
        const bool shorts = of_rows_ ? turns : division.block >= 8;
        std::byte* room = turns ? worker.take(code_.tile * widest_) : nullptr;
        std::byte* all_totals = worker.take(division.task_bytes);
        auto* totals = worker.take<LineAccumulator::Totals>(accumulators_.size());
        for (std::size_t i = 0; i < accumulators_.size(); ++i) {
            totals[i] = {all_totals + offsets_[i] * division.room, nullptr};
            if (const std::int64_t bytes = division.block * accumulators_[i].short_size(); shorts && bytes != 0) {
                totals[i].shorts = worker.take(bytes);
                std::memset(totals[i].shorts, 0, bytes);
            }
        }
        const bool dense = std::ranges::all_of(code_.loads, [&](const Port& load) {
            const Strides& by = arguments.loads[load.index].strides;
            return by.row == arguments.width * by.pixel;
        });
        const auto reduce_area = [&](const Tile& area) {
            // The rows of a block of columns are not neighbours in memory. Float totals depend on sizes alone.
            Tiling(code_, area, dense && (area.columns == arguments.width || !exact_)).each([&](const Tile& tile) {
                pixels.run(tile);
                for (std::size_t i = 0; i < accumulators_.size(); ++i) {
                    of_rows_ ? accumulators_[i].add_rows(pixels, tile, totals[i], tile.y - area.y, room)
                             : accumulators_[i].add_columns(pixels, tile, totals[i], tile.x - area.x);
                }
            });
            for (std::size_t i = 0; i < accumulators_.size(); ++i) {
                accumulators_[i].flush(totals[i], division.block);
            }
        };
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const std::int64_t cut = task % division.cuts;
            const Tile area = area_of(division, task / division.cuts, part_start(division.length, division.cuts, cut),
                                      part_start(division.length, division.cuts, cut + 1));
            for (std::size_t i = 0; i < accumulators_.size(); ++i) {
                accumulators_[i].reset(totals[i].data, division.block);
            }
            const std::int64_t band_rows = shorts && !of_rows_ ? LineAccumulator::short_rows : area.rows;
            for (Tile band = area; band.y < area.y + area.rows; band.y += band_rows) {
                band.rows = std::min(band_rows, area.y + area.rows - band.y);
                reduce_area(band);
            }
            if (division.cuts == 1) {
                finish(finalize, division, task, all_totals);
            } else {
                std::memcpy(arguments.scratch + task * division.task_bytes, all_totals, division.task_bytes);
            }
        }
    }

    void combine(const ir::Arguments& arguments, const Division& division, Worker& worker) const {
        Interpreter finalize(finalize_, arguments, worker);
        for (std::int64_t block = worker.next(); block >= 0; block = worker.next()) {
            std::byte* totals = arguments.scratch + block * division.cuts * division.task_bytes;
            for (std::int64_t cut = 1; cut < division.cuts; ++cut) {
                for (std::size_t i = 0; i < accumulators_.size(); ++i) {
                    std::byte* first = totals + offsets_[i] * division.room;
                    accumulators_[i].merge(first, first + cut * division.task_bytes, division.block);
                }
            }
            finish(finalize, division, block, totals);
        }
    }

    void finish(Interpreter& finalize, const Division& division, std::int64_t block, const std::byte* totals) const {
        const Tile results = area_of(division, block, 0, 1);
        Tiling(finalize_.tile, false, results).each([&](const Tile& tile) {
            finalize.begin(tile);
            const std::int64_t line = tile.y - results.y + tile.x - results.x;
            for (const auto& [value, total] : finalize_.inputs) {
                const LineAccumulator& accumulator = accumulators_[total.index];
                accumulator.read(totals + offsets_[total.index] * division.room + line * accumulator.total_size(),
                                 tile.size(), static_cast<ir::Field>(total.part), finalize.at(value));
            }
            finalize.compute(tile.size());
            finalize.store(tile);
        });
    }

    bool of_rows_;
    bool exact_ = true;
    int widest_ = 1;
    std::int64_t line_bytes_ = 0;
    Code code_;
    Code finalize_;
    std::vector<LineAccumulator> accumulators_;
    /// Among the totals of a task, those of accumulator `i` start at byte `offsets_[i] * Division::room`.
    std::vector<std::int64_t> offsets_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::ProjectionStage& stage) {
    return std::make_unique<ProjectionKernel>(stage);
}

}  // namespace pixfuse::cpu
