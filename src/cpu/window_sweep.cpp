// A stage with a window core. A task takes a band of a strip of columns, and streams its rows: the source's prologue
// fills a ring of them, a filter turns that into one row of results, and the stage's own prologue reads those.

#include "cpu/image_totals.hpp"
#include "cpu/sweeps.hpp"
#include "cpu/window_filters.hpp"

namespace pixfuse::cpu {
namespace {

std::int64_t reflect(std::int64_t index, std::int64_t length) {
    while (length > 1 && (index < 0 || index >= length)) {
        index = index < 0 ? -index : 2 * (length - 1) - index;
    }
    return length > 1 ? index : 0;
}

/// How each image is cut. An empty one has one part, with nothing in it.
struct Cuts {
    Cuts(const ir::Arguments& arguments, int least_strip) {
        constexpr std::int64_t parts_in_all = 128;
        // A filter's own width keeps its lines in the cache, and a wide window needs more to repay its margins.
        const std::int64_t widest =
            std::max<std::int64_t>(least_strip, round_up(4 * ir::window_of(arguments).size.width, vector_bytes));
        const std::int64_t width = std::max<std::int64_t>(arguments.width, 1);
        columns = std::min(width, round_up(divide_up(width, divide_up(width, widest)), vector_bytes));
        strips = divide_up(width, columns);
        // Each band reads a window's height of rows before it gives any.
        const std::int64_t least_rows = std::max(ir::window_of(arguments).size.height, 48);
        const std::int64_t wanted = divide_up(parts_in_all, strips * std::max<std::int64_t>(arguments.batch, 1));
        bands = std::clamp<std::int64_t>(arguments.height / least_rows, 1, wanted);
    }

    [[nodiscard]] std::int64_t parts() const { return bands * strips; }

    [[nodiscard]] Tile area(const ir::Arguments& arguments, std::int64_t task) const {
        const std::int64_t band = task % parts() / strips;
        const std::int64_t y = part_start(arguments.height, bands, band);
        const std::int64_t x = task % strips * columns;
        return {task / parts(), y, x, part_start(arguments.height, bands, band + 1) - y,
                std::min(columns, arguments.width - x)};
    }

    std::int64_t columns;
    std::int64_t strips;
    std::int64_t bands;
};

template <class Filter>
class WindowSweep final : public ir::Kernel {
public:
    WindowSweep(const ir::Stage& stage, CodeBuilder& epilogue)
        : kind_(stage), totals_(stage, epilogue), code_(epilogue.finish(stage.stores, widest)) {
        code_.fetches_pixels = true;
        CodeBuilder source(*stage.source, stage.source->prologue);
        for (const ir::Store& store : stage.source->stores) {
            planes_.push_back(source.keep(store.value));
        }
        source_ = source.finish({}, widest + max_window_side + 1);
    }

    [[nodiscard]] std::size_t scratch_bytes(const ir::Arguments& arguments) const override {
        return totals_.scratch_bytes(arguments.batch, Cuts(arguments, Filter::least_strip).parts());
    }

    void run(ir::Backend& /*backend*/, const ir::Arguments& arguments) const override {
        constexpr double plane_time = 0.4;
        const Cuts cuts(arguments, Filter::least_strip);
        const double time = (source_.pixel_time + plane_time * kind_.planes + code_.pixel_time) *
                            static_cast<double>(arguments.batch * arguments.height * arguments.width);
        parallel(arguments.batch * cuts.parts(), time, [&](Worker& worker) { work(arguments, cuts, worker); });
        totals_.combine(arguments, cuts.parts());
    }

private:
    static constexpr int widest = std::max(Filter::least_strip, 4 * (max_window_side + 1));

    struct Plane {
        Plane(const ir::WindowKind& kind, const ir::WindowSpec& spec, std::int64_t columns, Worker& worker)
            : rows(spec.size, size_of(kind.sample), columns, worker), filter(kind, spec, rows, worker) {}

        RowRing rows;
        Filter filter;
        BoxResults results;
    };

    void work(const ir::Arguments& arguments, const Cuts& cuts, Worker& worker) const {
        const ir::WindowSpec& spec = ir::window_of(arguments);
        const std::span planes(worker.take<Plane>(kind_.planes), kind_.planes);
        for (Plane& plane : planes) {
            new (&plane) Plane(kind_, spec, cuts.columns, worker);
            plane.results.area = spec.size.height * spec.size.width;
        }
        Interpreter source(source_, *arguments.source, worker);
        Interpreter pixels(code_, arguments, worker, outputs_overlap_loads(code_, arguments));
        ImageTotals::Part part(totals_, arguments, cuts.parts(), worker);
        const std::int64_t lead = spec.size.height - 1;
        for (std::int64_t task = worker.next(); task >= 0; task = worker.next()) {
            const Tile area = cuts.area(arguments, task);
            for (std::int64_t row = 0; area.size() != 0 && row < area.rows + lead + Filter::lookahead; ++row) {
                if (row < area.rows + lead) {
                    read_row(arguments, area, row, source, planes);
                }
                if (const std::int64_t newest = row - Filter::lookahead; newest >= lead) {
                    const Tile tile{area.image, area.y + newest - lead, area.x, 1, area.columns, 1, 0};
                    filter_row(tile, newest, pixels, planes);
                    part.add(pixels, tile);
                    pixels.store(tile);
                }
            }
            part.end(task);
        }
        part.flush();
    }

    void read_row(const ir::Arguments& arguments, const Tile& area, std::int64_t row, Interpreter& source,
                  std::span<Plane> planes) const {
        const WindowSize margin = ir::window_margin(arguments);
        const std::int64_t width = arguments.source->width;
        const std::int64_t left = area.x - margin.width;
        const std::int64_t samples = area.columns + ir::window_of(arguments).size.width - 1;
        const std::int64_t first = std::max<std::int64_t>(left, 0);
        const std::int64_t end = std::min(left + samples, width);
        source.run(
            {area.image, reflect(area.y + row - margin.height, arguments.source->height), first, 1, end - first, 1, 0});
        source.fetch_rest();
        visit_size(size_of(kind_.sample), [&]<class T>(T) {
            for (std::size_t i = 0; i < planes.size(); ++i) {
                T* line = reinterpret_cast<T*>(planes[i].rows[row]);
                std::memcpy(line + (first - left), source.at(planes_[i]), (end - first) * sizeof(T));
                const auto mirror = [&](std::int64_t from, std::int64_t to) {
                    for (std::int64_t x = from; x < to; ++x) {
                        std::memcpy(line + (x - left), line + (reflect(x, width) - left), sizeof(T));
                    }
                };
                mirror(left, first);
                mirror(end, left + samples);
                planes[i].filter.take(row, samples);
            }
        });
    }

    void filter_row(const Tile& tile, std::int64_t newest, Interpreter& pixels, std::span<Plane> planes) const {
        pixels.begin(tile);
        for (const auto& [value, core] : code_.inputs) {
            BoxResults& results = planes[core.index].results;
            (core.part == ir::window_mean ? results.mean : results.deviation) = pixels.at(value);
        }
        for (Plane& plane : planes) {
            if (plane.results.mean != nullptr || plane.results.deviation != nullptr) {
                plane.results.ahead = pixels.ahead(tile.size() * size_of(kind_.result));
                plane.filter.give({newest, tile.size(), plane.results});
            }
        }
        pixels.compute(tile.size());
    }

    ir::WindowKind kind_;
    ImageTotals totals_;
    Code code_;
    Code source_;
    std::vector<Register> planes_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_window_sweep(const ir::Stage& stage) {
    CodeBuilder epilogue(stage, stage.prologue);
    switch (ir::WindowKind(stage).method) {
        case ir::WindowMethod::weighted:
            return std::make_unique<WindowSweep<WeightedFilter>>(stage, epilogue);
        case ir::WindowMethod::exact:
            return std::make_unique<WindowSweep<ExactFilter>>(stage, epilogue);
        default:
            return std::make_unique<WindowSweep<PivotedFilter>>(stage, epilogue);
    }
}

}  // namespace pixfuse::cpu
