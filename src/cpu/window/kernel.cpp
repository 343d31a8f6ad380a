// The window stage. A task takes a band of a strip of columns, and streams its rows: the source's prologue
// fills a ring of them, a filter turns that into one row of results, and the stage's own prologue reads those.

#include "cpu/interpreter/strips.hpp"
#include "cpu/kernels.hpp"
#include "cpu/map_reduce/image_totals.hpp"
#include "cpu/window/filters.hpp"
#include "ir/shared/border.hpp"

namespace pixfuse::cpu {
namespace {

using ir::reflect;

template <class Filter>
class WindowKernel final : public ir::KernelFor<ir::WindowArguments> {
public:
    WindowKernel(const ir::WindowStage& stage, CodeBuilder& epilogue)
        : stage_(stage), totals_(stage, epilogue), code_(epilogue.finish(stage.stores, widest)) {
        code_.fetches_pixels = true;
        CodeBuilder source(stage.input);
        for (const ir::Value plane : stage.input.planes) {
            planes_.push_back(source.keep(plane));
        }
        source_ = source.finish({}, widest + max_window_side + 1);
    }

    [[nodiscard]] std::size_t scratch_for(const ir::WindowArguments& arguments) const override {
        return totals_.scratch_bytes(arguments.batch,
                                     Strips(arguments, arguments.window.size, Filter::least_strip).parts());
    }

    void run_on(ir::Backend& /*backend*/, const ir::WindowArguments& arguments) const override {
        constexpr double plane_time = 0.4;
        const Strips cuts(arguments, arguments.window.size, Filter::least_strip);
        const double time = (source_.pixel_time + plane_time * stage_.planes() + code_.pixel_time) *
                            static_cast<double>(arguments.batch * arguments.height * arguments.width);
        const WindowSetup setup{arguments.window.size,
                                stage_.input.dtype,
                                stage_.by_differences(),
                                has_deviation_,
                                {arguments.window, stage_.input.dtype}};
        parallel(arguments.batch * cuts.parts(), time, [&](Worker& worker) { work(arguments, setup, cuts, worker); });
        totals_.combine(arguments, cuts.parts());
    }

private:
    static constexpr int widest = std::max(Filter::least_strip, 4 * (max_window_side + 1));

    struct Plane {
        Plane(const WindowSetup& setup, std::int64_t columns, Worker& worker)
            : rows(setup.size, size_of(setup.sample), columns, worker), filter(setup, rows, worker) {}

        RowRing rows;
        Filter filter;
        BoxResults results;
    };

    void work(const ir::WindowArguments& arguments, const WindowSetup& setup, const Strips& cuts,
              Worker& worker) const {
        const std::span planes(worker.take<Plane>(stage_.planes()), stage_.planes());
        for (Plane& plane : planes) {
            new (&plane) Plane(setup, cuts.columns, worker);
            plane.results.area = setup.size.height * setup.size.width;
        }
        Interpreter source(source_, arguments.input, worker);
        Interpreter pixels(code_, arguments, worker, outputs_overlap_loads(code_, arguments));
        ImageTotals::Part part(totals_, arguments, cuts.parts(), worker);
        const std::int64_t lead = setup.size.height - 1;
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

    void read_row(const ir::WindowArguments& arguments, const Tile& area, std::int64_t row, Interpreter& source,
                  std::span<Plane> planes) const {
        const WindowSize margin = arguments.margin();
        const std::int64_t width = arguments.input.width;
        const std::int64_t left = area.x - margin.width;
        const std::int64_t samples = area.columns + arguments.window.size.width - 1;
        const std::int64_t first = std::max<std::int64_t>(left, 0);
        const std::int64_t end = std::min(left + samples, width);
        source.run(
            {area.image, reflect(area.y + row - margin.height, arguments.input.height), first, 1, end - first, 1, 0});
        source.fetch_rest();
        visit_size(size_of(stage_.input.dtype), [&]<class T>(T) {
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
        for (const auto& [value, result] : code_.inputs) {
            BoxResults& results = planes[result.index].results;
            (result.part == ir::window_mean ? results.mean : results.deviation) = pixels.at(value);
        }
        for (Plane& plane : planes) {
            if (plane.results.mean != nullptr || plane.results.deviation != nullptr) {
                plane.results.ahead = pixels.ahead(tile.size() * size_of(stage_.result_dtype()));
                plane.filter.give({newest, tile.size(), plane.results});
            }
        }
        pixels.compute(tile.size());
    }

    const ir::WindowStage& stage_;
    bool has_deviation_ = stage_.has_deviation();
    ImageTotals totals_;
    Code code_;
    Code source_;
    std::vector<Register> planes_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const ir::WindowStage& stage) {
    CodeBuilder epilogue(stage);
    switch (stage.method()) {
        case ir::WindowMethod::weighted:
            return std::make_unique<WindowKernel<WeightedFilter>>(stage, epilogue);
        case ir::WindowMethod::exact:
            return std::make_unique<WindowKernel<ExactFilter>>(stage, epilogue);
        case ir::WindowMethod::pivoted:
            break;
    }
    return std::make_unique<WindowKernel<PivotedFilter>>(stage, epilogue);
}

}  // namespace pixfuse::cpu
