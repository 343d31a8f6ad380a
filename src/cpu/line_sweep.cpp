// Totals of rows or of columns. A task takes a block of lines; where there are too few blocks to keep the threads busy,
// the lines are also cut along their length, and the totals of the cuts combine in order.

#include "cpu/builder.hpp"
#include "cpu/interpreter.hpp"
#include "cpu/sweeps.hpp"

namespace pixfuse::cpu {
namespace {

void add_wide_totals(const void* others, std::size_t /*rows*/, std::size_t count, void* totals, const void* /*ahead*/) {
    for (std::size_t i = 0; i < count; ++i) {
        static_cast<ir::Int128*>(totals)[i] += static_cast<const ir::Int128*>(others)[i];
    }
}

/// One sink, with its totals as an array.
struct LineSink {
    LineSink(const ir::Sink& sink, bool of_rows, CodeBuilder& prologue)
        : fold(sink.kind == ir::SinkKind::sum ? Fold::sum : (sink.kind == ir::SinkKind::min ? Fold::min : Fold::max)) {
        for (ir::Value value : sink.values) {
            value = prologue.foldable(fold, value);
            // A line of 32-bit integers only just fits 64 bits.
            if (fold == Fold::sum && sink.values.size() > 1 && !is_float(prologue.dtype(value))) {
                value = prologue.convert(value, DType::s64);
            }
            dtype = prologue.dtype(value);
            values.push_back(prologue.keep(value));
        }
        add = of_rows ? row_fold(fold, dtype) : column_fold(fold, dtype);
        if (fold != Fold::sum) {
            size = size_of(dtype);
            merge = column_fold(fold, dtype);
            return;
        }
        size = visit(dtype, []<class T>(T) { return sizeof(SumOf<T>); });
        const DType total = is_float(dtype) ? DType::f64 : DType::s64;
        merge = size == sizeof(ir::Int128) ? &add_wide_totals : column_sum(total, total);
        add_short = of_rows ? nullptr : column_sum(dtype, DType::u16);
    }

    void reset(std::byte* totals, std::int64_t count) const {
        if (fold == Fold::sum) {
            std::memset(totals, 0, count * size);
            return;
        }
        visit(dtype, [&]<class T>(T) {
            std::fill_n(reinterpret_cast<T*>(totals), count,
                        fold == Fold::max ? weakest<T, true>() : weakest<T, false>());
        });
    }

    void read(const std::byte* totals, std::size_t count, ir::Field field, std::byte* out) const {
        const bool integer = field == ir::Field::integer;
        if (size == sizeof(ir::Int128)) {
            for (std::size_t i = 0; i < count; ++i) {
                const ir::Sum<ir::Int128> sum{reinterpret_cast<const ir::Int128*>(totals)[i]};
                const std::uint64_t bits = integer ? bits_of(sum.integer()) : bits_of(sum.value());
                std::memcpy(out + i * sizeof bits, &bits, sizeof bits);
            }
        } else if (fold == Fold::sum && !is_float(dtype) && !integer) {
            std::copy_n(reinterpret_cast<const long long*>(totals), count, reinterpret_cast<double*>(out));
        } else {
            std::memcpy(out, totals, count * size);
        }
    }

    Fold fold;
    DType dtype{};
    std::vector<Register> values;
    /// Of a total.
    std::int64_t size = 0;
    FoldLoop add = nullptr;
    FoldLoop merge = nullptr;
    /// Bytes add up four times as fast in 16 bits, which hold `short_rows` of them.
    FoldLoop add_short = nullptr;
    FoldLoop merge_short = column_sum(DType::u16, DType::s64);
};

constexpr std::int64_t short_rows = 256;

/// Enough tasks to share out evenly on a large machine.
constexpr std::int64_t wanted_tasks = 64;

class LineSweep final : public ir::Kernel {
public:
    explicit LineSweep(const ir::Stage& stage)
        : of_rows_(stage.sweep == ir::Sweep::rows),
          finisher_(CodeBuilder(stage, stage.finisher).finish(stage.results)) {
        CodeBuilder prologue(stage, stage.prologue);
        for (const ir::Sink& sink : stage.sinks) {
            const LineSink& added = sinks_.emplace_back(sink, of_rows_, prologue);
            line_bytes_ += added.size;
            widest_ = std::max(widest_, size_of(added.dtype));
            exact_ &= added.fold != Fold::sum || !is_float(added.dtype);
        }
        code_ = prologue.finish();
    }

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& arguments) const override {
        const Plan plan = plan_for(arguments, wanted_tasks);
        return plan.cuts == 1 ? 0 : arguments.batch * plan.blocks * plan.cuts * plan.task_bytes;
    }

    void run(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const std::int64_t lines = arguments.batch * (of_rows_ ? arguments.height : arguments.width);
        const double time =
            code_.pixel_time * static_cast<double>(arguments.batch * arguments.height * arguments.width) +
            (1 + finisher_.pixel_time) * static_cast<double>(lines);
        // Exact totals do not depend on the cuts, so they need no more of them than there are threads to use.
        const std::int64_t workers = workers_for(time);
        const Plan plan = plan_for(arguments, exact_ ? std::min(3 * workers - 2, wanted_tasks) : wanted_tasks);
        const std::int64_t blocks = arguments.batch * plan.blocks;
        parallel(blocks * plan.cuts, time, [&](Worker& worker) { fold(arguments, plan, worker); });
        if (plan.cuts > 1) {
            const auto bytes = static_cast<double>(blocks * plan.cuts * plan.task_bytes);
            parallel(blocks, bytes / 50, [&](Worker& worker) { combine(arguments, plan, worker); });
        }
    }

private:
    struct Plan {
        std::int64_t lines;
        std::int64_t length;
        /// The lines in a block.
        std::int64_t block;
        /// For each image.
        std::int64_t blocks;
        std::int64_t cuts;
        /// The room for the totals of one sink is `room` times the size of one.
        std::int64_t room;
        std::int64_t task_bytes;
    };

    [[nodiscard]] Plan plan_for(const ir::Arguments& arguments, std::int64_t tasks) const {
        constexpr std::int64_t task_pixels = 65536;
        Plan plan{};
        plan.lines = of_rows_ ? arguments.height : arguments.width;
        plan.length = of_rows_ ? arguments.width : arguments.height;
        const std::int64_t most = of_rows_ ? std::clamp<std::int64_t>(task_pixels / (plan.length + 1), 64, 2048)
                                           : 4096 / std::min(widest_, 2);
        plan.blocks = ceil_div(plan.lines, most);
        plan.block = plan.blocks <= 1 ? plan.lines : round_up(ceil_div(plan.lines, plan.blocks), 64);
        plan.blocks = plan.blocks <= 1 ? plan.blocks : ceil_div(plan.lines, plan.block);
        const std::int64_t worthwhile = std::min(plan.length / 128, plan.block * plan.length / task_pixels);
        plan.cuts = worthwhile < 2 || arguments.batch == 0
                        ? 1
                        : std::min(worthwhile, ceil_div(tasks, arguments.batch * plan.blocks));
        plan.room = round_up(plan.block, 16);
        plan.task_bytes = plan.room * line_bytes_;
        return plan;
    }

    /// The lines of a block, between two places along them.
    [[nodiscard]] Tile area_of(const Plan& plan, std::int64_t block, std::int64_t begin, std::int64_t end) const {
        const std::int64_t image = block / plan.blocks;
        const std::int64_t first = block % plan.blocks * plan.block;
        const std::int64_t count = std::min(plan.block, plan.lines - first);
        return of_rows_ ? Tile{image, first, begin, count, end - begin} : Tile{image, begin, first, end - begin, count};
    }

    void fold(const ir::Arguments& arguments, const Plan& plan, Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        Interpreter finisher(finisher_, arguments, worker);
        std::byte* totals = worker.take(plan.task_bytes);
        auto* shorts = worker.take<std::uint16_t>(of_rows_ ? 0 : plan.room * sinks_.size());
        const bool dense = std::ranges::all_of(code_.loads, [&](const Operand& load) {
            const Strides& by = arguments.loads[load.index].strides;
            return by.row == arguments.width * by.pixel;
        });
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const std::int64_t cut = task % plan.cuts;
            const Tile area = area_of(plan, task / plan.cuts, part_start(plan.length, plan.cuts, cut),
                                      part_start(plan.length, plan.cuts, cut + 1));
            each_sink(plan, [&](const LineSink& sink, std::int64_t at) { sink.reset(totals + at, plan.block); });
            if (of_rows_ || area.columns < vector_bytes) {
                fold_area(area, dense, plan, pixels, totals, nullptr);
            } else {
                for (Tile band = area; band.y < area.y + area.rows; band.y += short_rows) {
                    band.rows = std::min(short_rows, area.y + area.rows - band.y);
                    fold_area(band, dense, plan, pixels, totals, shorts);
                }
            }
            if (plan.cuts == 1) {
                finish(finisher, plan, task, totals);
            } else {
                std::memcpy(arguments.scratch + task * plan.task_bytes, totals, plan.task_bytes);
            }
        }
    }

    void fold_area(const Tile& area, bool dense, const Plan& plan, Interpreter& pixels, std::byte* totals,
                   std::uint16_t* shorts) const {
        const auto shorts_of = [&](const LineSink& sink) {
            return shorts != nullptr && sink.add_short != nullptr ? shorts + (&sink - sinks_.data()) * plan.room
                                                                  : nullptr;
        };
        for (const LineSink& sink : sinks_) {
            if (std::uint16_t* partial = shorts_of(sink)) {
                std::fill_n(partial, area.columns, 0);
            }
        }
        Tiling(code_, area, dense).each([&](const Tile& tile) {
            pixels.run(tile);
            const std::int64_t line = of_rows_ ? tile.y - area.y : tile.x - area.x;
            each_sink(plan, [&](const LineSink& sink, std::int64_t at) {
                for (const Register value : sink.values) {
                    const std::byte* ahead = pixels.ahead(tile.size() * size_of(sink.dtype));
                    if (std::uint16_t* partial = shorts_of(sink)) {
                        sink.add_short(pixels.at(value), tile.rows, tile.columns, partial + line, ahead);
                    } else {
                        sink.add(pixels.at(value), tile.rows, tile.columns, totals + at + line * sink.size, ahead);
                    }
                }
            });
        });
        each_sink(plan, [&](const LineSink& sink, std::int64_t at) {
            if (const std::uint16_t* partial = shorts_of(sink)) {
                sink.merge_short(partial, 1, area.columns, totals + at, partial);
            }
        });
    }

    void combine(const ir::Arguments& arguments, const Plan& plan, Worker& worker) const {
        Interpreter finisher(finisher_, arguments, worker);
        for (std::int64_t block = worker.next(); block >= 0; block = worker.next()) {
            std::byte* totals = arguments.scratch + block * plan.cuts * plan.task_bytes;
            for (std::int64_t cut = 1; cut < plan.cuts; ++cut) {
                each_sink(plan, [&](const LineSink& sink, std::int64_t at) {
                    sink.merge(totals + cut * plan.task_bytes + at, 1, plan.block, totals + at, totals);
                });
            }
            finish(finisher, plan, block, totals);
        }
    }

    void finish(Interpreter& finisher, const Plan& plan, std::int64_t block, const std::byte* totals) const {
        const Tile results = area_of(plan, block, 0, 1);
        Tiling(finisher_.tile, false, results).each([&](const Tile& tile) {
            finisher.begin(tile);
            const std::int64_t line = tile.y - results.y + tile.x - results.x;
            each_sink(plan, [&](const LineSink& sink, std::int64_t at) {
                for (const auto& [value, total] : finisher_.inputs) {
                    if (&sinks_[total.index] == &sink) {
                        sink.read(totals + at + line * sink.size, tile.size(), static_cast<ir::Field>(total.part),
                                  finisher.at(value));
                    }
                }
            });
            finisher.compute(tile.size());
            finisher.store(tile);
        });
    }

    /// Calls `f` with each sink, and where its totals start among those of a task.
    template <class F>
    void each_sink(const Plan& plan, F f) const {
        std::int64_t at = 0;
        for (const LineSink& sink : sinks_) {
            f(sink, at);
            at += plan.room * sink.size;
        }
    }

    bool of_rows_;
    bool exact_ = true;
    int widest_ = 1;
    std::int64_t line_bytes_ = 0;
    Code code_;
    Code finisher_;
    std::vector<LineSink> sinks_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_line_sweep(const ir::Stage& stage) { return std::make_unique<LineSweep>(stage); }

}  // namespace pixfuse::cpu
