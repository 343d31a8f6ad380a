// Summed-area tables. An image is cut into bands of rows. A first pass sums the columns of each band, which tells every
// band what lies above it; the second scans the bands independently, and writes each cell once.

#include "cpu/interpreter/builder.hpp"
#include "cpu/interpreter/interpreter.hpp"
#include "cpu/kernels.hpp"
#include "cpu/scan/loops.hpp"

namespace pixfuse::cpu {
namespace {

/// The columns that a thread keeps the table's previous row for. Wider images are scanned a strip at a time.
constexpr std::int64_t strip_columns = 8192;

class ScanKernel final : public ir::KernelFor<ir::Arguments> {
public:
    explicit ScanKernel(const ir::ScanStage& stage) {
        CodeBuilder prologue(stage, stage.prologue);
        CodeBuilder epilogue(stage, ir::Program());
        std::vector<ir::Store> stores;
        for (const ir::Store& sum : stage.sums) {
            const DType table = stage.outputs[sum.output].dtype;
            const DType total = is_float(table) ? DType::f64 : table;
            ir::Value value = sum.value;
            exact_ &= !is_float(table) || size_of(prologue.dtype(value)) <= 2;
            if (scan_loop(prologue.dtype(value), total) == nullptr) {
                value = prologue.convert(value, total);
            }
            const ir::Value cell = epilogue.add(
                {.opcode = ir::Opcode::total, .dtype = total, .index = static_cast<int>(accumulators_.size())});
            stores.push_back({sum.output, sum.channel, epilogue.convert(cell, table)});
            const DType dtype = prologue.dtype(value);
            accumulators_.push_back({prologue.keep(value), cell, size_of(dtype), size_of(total),
                                     column_sum(dtype, total), column_sum(total, total), scan_loop(dtype, total),
                                     scan_loop(total, total)});
            column_bytes_ += size_of(total);
        }
        // The cache holds a tile of the row above, of the table and of its next tile.
        const auto fitting = static_cast<int>(cache_budget / (3 * column_bytes_) / least_tile * least_tile);
        const bool transposed = std::ranges::count(stage.loads, ir::Pattern::column, &ir::Access::pattern) != 0;
        code_ = prologue.finish({}, transposed ? std::nullopt : std::optional(std::max(fitting, 2 * least_tile)));
        // Rows that share a tile are also copied on their way to the table.
        code_.short_row = least_tile;
        epilogue_ = epilogue.finish(stores, code_.tile);
        epilogue_.fetches_pixels = true;
    }

    [[nodiscard]] std::size_t scratch_for(const ir::Arguments& arguments) const override {
        return arguments.batch * (band_limit(arguments) - 1) * band_bytes(arguments);
    }

    void run_on(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        const auto cells = static_cast<double>(arguments.batch * (arguments.height + 1) * (arguments.width + 1));
        const double time = (code_.pixel_time + epilogue_.pixel_time) * cells;
        std::int64_t bands = band_limit(arguments);
        // Exact totals do not depend on the bands, and the last band needs no first pass.
        if (exact_ && bands > 1) {
            bands = std::min(bands, divide_up(workers_for(time), arguments.batch));
        }
        if (bands > 1) {
            // That leaves a thread without a band, which matters when there are few: so those are cut into pieces.
            const std::int64_t pieces = bands <= 4 && arguments.width >= 1024 ? bands : 1;
            parallel(arguments.batch * (bands - 1) * pieces, code_.pixel_time * cells,
                     [&](Worker& worker) { sum_columns(arguments, bands, pieces, worker); });
            for (std::int64_t task = 1; task < arguments.batch * (bands - 1); ++task) {
                if (task % (bands - 1) != 0) {
                    each_accumulator(arguments, task, [&](const Accumulator& accumulator, std::byte* sums) {
                        accumulator.merge(sums - band_bytes(arguments), 1, arguments.width, sums, sums);
                    });
                }
            }
        }
        parallel(arguments.batch * bands, time, [&](Worker& worker) { scan(arguments, bands, worker); });
    }

private:
    struct Accumulator {
        Register value;
        /// In the epilogue.
        Register cell;
        std::int64_t sample_size;
        /// Of a total.
        std::int64_t size;
        LinesLoop add;
        LinesLoop merge;
        ScanLoop scan;
        ScanLoop scan_totals;
    };

    /// A band's row of scratch is at most an eighth of its rows of the table.
    static std::int64_t band_limit(const ir::Arguments& arguments) {
        const std::int64_t worthwhile = std::min(arguments.height / 16, arguments.height * arguments.width / 32768);
        return worthwhile < 2 || arguments.batch == 0
                   ? 1
                   : std::min(worthwhile, divide_up(std::int64_t{32}, arguments.batch));
    }

    static Tile band_of(const ir::Arguments& arguments, std::int64_t image, std::int64_t band, std::int64_t bands) {
        const std::int64_t top = part_start(arguments.height, bands, band);
        return {image, top, 0, part_start(arguments.height, bands, band + 1) - top, arguments.width};
    }

    [[nodiscard]] std::int64_t band_bytes(const ir::Arguments& arguments) const {
        return round_up(arguments.width, 2) * column_bytes_;
    }

    /// Calls `f` with each accumulator and its column sums in one row of the scratch.
    template <class F>
    void each_accumulator(const ir::Arguments& arguments, std::int64_t row, F f) const {
        std::byte* sums = arguments.scratch + row * band_bytes(arguments);
        for (const Accumulator& accumulator : accumulators_) {
            f(accumulator, sums);
            sums += round_up(arguments.width, 2) * accumulator.size;
        }
    }

    void sum_columns(const ir::Arguments& arguments, std::int64_t bands, std::int64_t pieces, Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const std::int64_t row = task / pieces;
            Tile area = band_of(arguments, row / (bands - 1), row % (bands - 1), bands);
            const auto edge = [&](std::int64_t piece) {
                return std::min(round_up(part_start(arguments.width, pieces, piece), 64), arguments.width);
            };
            area.x = edge(task % pieces);
            area.columns = edge(task % pieces + 1) - area.x;
            each_accumulator(arguments, row, [&](const Accumulator& accumulator, std::byte* sums) {
                std::memset(sums + area.x * accumulator.size, 0, area.columns * accumulator.size);
            });
            Tiling(code_, area).each([&](const Tile& tile) {
                pixels.run(tile);
                each_accumulator(arguments, row, [&](const Accumulator& accumulator, std::byte* sums) {
                    accumulator.add(pixels.at(accumulator.value), tile.rows, tile.columns,
                                    sums + tile.x * accumulator.size,
                                    pixels.ahead(tile.size() * accumulator.sample_size));
                });
            });
        }
    }

    /// What one accumulator's scan carries from tile to tile.
    struct Edges {
        std::byte* above;
        std::byte* left;
        /// As `left`, for the row above the band.
        std::uint64_t corner;
    };

    void scan(const ir::Arguments& arguments, std::int64_t bands, Worker& worker) const {
        Interpreter pixels(code_, arguments, worker);
        Interpreter cells(epilogue_, arguments, worker);
        const bool one_strip = arguments.width <= strip_columns;
        auto* edges = worker.take<Edges>(accumulators_.size());
        for (std::size_t i = 0; i < accumulators_.size(); ++i) {
            edges[i].above = worker.take(std::min(arguments.width, strip_columns) * accumulators_[i].size);
            edges[i].left =
                worker.take((one_strip ? code_.tile : divide_up(arguments.height, bands)) * accumulators_[i].size);
        }
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const Tile band = band_of(arguments, task / bands, task % bands, bands);
            if (band.y == 0) {
                write_zeros(arguments, {band.image, 0, 0, 1, arguments.width + 1});
            }
            if (arguments.width == 0) {
                write_zeros(arguments, {band.image, band.y + 1, 0, band.rows, 1});
            }
            for (Tile strip = band; strip.x < arguments.width; strip.x += strip_columns) {
                strip.columns = std::min(strip_columns, arguments.width - strip.x);
                begin_strip(arguments, strip, task - band.image - 1, edges);
                Tiling(code_, strip).each([&](const Tile& tile) {
                    scan_tile(arguments, tile, tile.x - strip.x, one_strip ? 0 : tile.y - band.y, edges, pixels, cells);
                });
            }
        }
    }

    /// Finds the table's row above a strip, from the column sums in `scratch_row`.
    void begin_strip(const ir::Arguments& arguments, const Tile& strip, std::int64_t scratch_row, Edges* edges) const {
        for (std::size_t i = 0; i < accumulators_.size(); ++i) {
            std::memset(edges[i].above, 0, strip.columns * accumulators_[i].size);
            edges[i].corner = strip.x == 0 ? 0 : edges[i].corner;
        }
        if (strip.y > 0) {
            each_accumulator(arguments, scratch_row, [&](const Accumulator& accumulator, std::byte* sums) {
                Edges& edge = edges[&accumulator - accumulators_.data()];
                accumulator.scan_totals(sums + strip.x * accumulator.size, 1, strip.columns, edge.above, &edge.corner,
                                        edge.above, sums);
            });
        }
    }

    /// The tile starts at `column` of `Edges::above`, and at `row` of `Edges::left`.
    void scan_tile(const ir::Arguments& arguments, const Tile& tile, std::int64_t column, std::int64_t row,
                   const Edges* edges, Interpreter& pixels, Interpreter& cells) const {
        const Tile table{tile.image, tile.y + 1, tile.x + 1, tile.rows, tile.columns, tile.next_y, tile.next_x};
        if (tile.x == 0) {
            write_zeros(arguments, {tile.image, table.y, 0, tile.rows, 1});
        }
        pixels.run(tile);
        cells.begin(table);
        for (std::size_t i = 0; i < accumulators_.size(); ++i) {
            const Accumulator& accumulator = accumulators_[i];
            std::byte* left = edges[i].left + row * accumulator.size;
            if (tile.x == 0) {
                std::memset(left, 0, tile.rows * accumulator.size);
            }
            accumulator.scan(pixels.at(accumulator.value), tile.rows, tile.columns,
                             edges[i].above + column * accumulator.size, left, cells.at(accumulator.cell),
                             cells.ahead(tile.size() * accumulator.size));
        }
        cells.compute(tile.size());
        cells.store(table);
    }

    void write_zeros(const ir::Arguments& arguments, const Tile& area) const {
        std::uint64_t zero = 0;
        for (const Port& table : epilogue_.stores) {
            for (const Port::Channel& channel : table.channels) {
                table.movers.copy(grid_of(arguments.outputs[table.index], area, channel.index),
                                  {reinterpret_cast<std::byte*>(&zero), 0, 0}, area.rows, area.columns);
            }
        }
    }

    Code code_;
    Code epilogue_;
    std::vector<Accumulator> accumulators_;
    std::int64_t column_bytes_ = 0;
    bool exact_ = true;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::ScanStage& stage) { return std::make_unique<ScanKernel>(stage); }

}  // namespace pixfuse::cpu
