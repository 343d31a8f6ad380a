#include "tables/tables.hpp"

#include <cmath>

#include "baselines/floor.hpp"
#include "baselines/npp.hpp"
#include "tables/markdown.hpp"
#include "tables/tensors.hpp"
#include "timing/agreement.hpp"
#include "timing/worker.hpp"

namespace bench {
namespace {

using Cells = std::vector<std::string>;

constexpr std::array layouts{Layout::aligned, Layout::odd_width, Layout::crop, Layout::channels, Layout::batch};
constexpr std::int64_t most_pixels_checked_on_cpu = 9'000'000;

Call pixfuse_of(const px::Stream& stream, const Workload& workload) {
    return [&stream, test = workload.test](const Frame& frame) { call_pixfuse(stream, *test, frame); };
}

std::string describe(const Workload& workload) {
    const px::AnyView& first = workload.inputs[0].view;
    return fmt::format("{} ({} of {}x{}x{}, pitch {})", workload.test->name, first.shape.batch, first.shape.width,
                       first.shape.height, first.shape.channels, first.strides.row);
}

/// NPP's call, once its results have been compared with `ours`. One that only disagrees is still timed.
Call checked_peer(const Worker& worker, const Workload& workload, const Frame& frame, Views ours) {
    Call call;
    worker.attempt("NPP, " + describe(workload), [&] {
        const Peer peer = npp_peer(worker.stream, *workload.test, frame);
        if (peer.call) {
            peer.call(frame);
            worker.stream.synchronize();
            call = peer.call;
            if (peer.tolerance) {
                require_agreement(worker.stream, ours, peer.results.empty() ? results_of({}, frame) : peer.results,
                                  *peer.tolerance);
            }
        }
    });
    return call;
}

struct Times {
    double pixfuse = NAN, floor = NAN, peer = NAN;
};

/// Checks and times a workload: `alone`, or beside the floor and the peer.
Times measure(const Worker& worker, const Workload& workload, bool alone) {
    const px::Stream& stream = worker.stream;
    Times times;
    worker.attempt(describe(workload), [&] {
        const Frames frames = worker.pool.load(workload);
        const std::vector<px::Image> statistics = call_pixfuse(stream, *workload.test, frames.spare);
        const std::vector<px::AnyView> ours = results_of(statistics, frames.spare);
        stream.synchronize();

        const bool checks = worker.options.peers && stream.device().is_cuda();
        if (checks && workload.size.samples() <= most_pixels_checked_on_cpu) {
            worker.attempt("the CPU, " + describe(workload),
                           [&] { require_agreement_with_cpu(stream, *workload.test, frames.spare.inputs, ours); });
        }
        Call peer;
        if (checks && !alone && !worker.progress.skip_peer) {
            worker.progress.in_peer = true;
            peer = checked_peer(worker, workload, frames.timed[0], ours);
        }
        const Call floor = alone ? Call() : floor_of(stream, workload.bytes_read, workload.bytes_written);
        const std::vector<double> raced =
            Stopwatch(stream, frames.timed).race(worker.options.method, {pixfuse_of(stream, workload), floor, peer});
        times = {raced[0], raced[1], raced[2]};
    });
    worker.progress.in_peer = false;
    return times;
}

Cells beside_peers(const Worker& worker, const Row& row) {
    std::vector<double> ours;
    std::vector<double> floors;
    std::vector<double> peers;
    std::vector<double> speed_ups;
    for (const Workload& workload : row.workloads) {
        const Times times = measure(worker, workload, !worker.options.peers);
        ours.push_back(times.pixfuse);
        floors.push_back(times.floor);
        peers.push_back(times.peer);
        speed_ups.push_back(times.peer / times.pixfuse);
    }
    for (std::size_t size = 0; size < ours.size(); ++size) {
        worker.progress.time[size].add(ours[size]);
        worker.progress.over_floor[size].add(ours[size] / floors[size]);
        worker.progress.speed_up[size].add(speed_ups[size]);
    }
    Cells cells{figures(ours), figures(floors), figures(peers), figures(speed_ups)};
    cells.resize(row.header.size() - 1);
    return cells;
}

Cells compare_layouts(const Worker& worker, const Row& row) {
    const std::size_t sizes = worker.options.sizes.size();
    std::vector<double> times;
    for (const Workload& workload : row.workloads) {
        times.push_back(measure(worker, workload, true).pixfuse);
    }
    Cells cells;
    for (std::size_t first = sizes; first < times.size(); first += sizes) {
        std::vector<double> ratios(sizes);
        for (std::size_t size = 0; size < sizes; ++size) {
            ratios[size] = times[first + size] / times[size];
        }
        cells.push_back(figures(ratios));
    }
    return cells;
}

Cells on_host(const Worker& worker, const Row& row) {
    const Workload& workload = row.workloads[0];
    std::vector<double> times{NAN, NAN};
    worker.attempt(describe(workload), [&] {
        times = race_on_host(worker.stream, worker.options.method, worker.pool.load(workload).spare,
                             {pixfuse_of(worker.stream, workload), bare_launch(worker.stream)});
    });
    return {figure(times[0]), figure(times[1]), figure(times[0] - times[1])};
}

std::string size_names(const Options& options) {
    std::string names;
    for (const Size& size : options.sizes) {
        names += (names.empty() ? "" : " / ") + size.name;
    }
    return names;
}

std::vector<Row> list_rows(const Options& options) {
    std::vector<Row> rows;
    const auto add = [&](const Cells& header, const Case* test, std::span<const Layout> in_layouts, auto measure_row) {
        Row& row = rows.emplace_back(Row{header, std::string(test->name), {}, measure_row});
        for (const Layout layout : in_layouts) {
            for (const Size& size : options.sizes) {
                row.workloads.emplace_back(*test, size.shape, options.device, layout);
            }
        }
    };
    if (options.tables.contains("cases")) {
        Cells header{size_names(options), "pixfuse", "Floor", "NPP", "Speed-up"};
        header.resize(!options.peers ? 2 : options.device.is_cuda() ? 5 : 3);
        for (const Case* test : options.cases) {
            add(header, test, std::span(layouts).first(1), beside_peers);
        }
    }
    if (options.tables.contains("layouts")) {
        const Cells header{"Over the aligned time, " + size_names(options), "Odd width", "Unaligned crop", "3 channels",
                           "Batch of 256"};
        for (const Case* test : options.among({"masked Inf, L1, L2 of a - b, u8", "sum, u8", "mean_std, u8",
                                               "mean_std, f32", "min_max_loc, u8", "sqrt, u8", "exp, f32"})) {
            add(header, test, layouts, compare_layouts);
        }
    }
    if (options.tables.contains("tensors") && options.cases.size() == all_cases().size()) {
        std::ranges::move(tensor_rows(), std::back_inserter(rows));
    }
    if (options.tables.contains("host") && options.device.is_cuda()) {
        const Cells header{"Host time of a call, 64x64", "pixfuse", "Bare launch", "Difference"};
        for (const Case* test : options.among({"masked Inf, L1, L2 of a - b, u8", "sum, u8", "min_max_loc, u8",
                                               "sqrt, u8", "sqrt(log(abs(a - b) + 1)), f32"})) {
            Workload workload(*test, {64, 64}, options.device);
            workload.copies = 1;
            rows.push_back({header, std::string(test->name), {workload}, on_host});
        }
    }
    return rows;
}

void print_means(const Options& options, const Progress& progress) {
    print_header({"Geometric mean", size_names(options), "Cases"});
    for (const auto& [name, means] : {std::pair{"pixfuse", progress.time},
                                      {"pixfuse over the floor", progress.over_floor},
                                      {"Speed-up over NPP", progress.speed_up}}) {
        std::vector<double> values(options.sizes.size());
        std::transform(means.begin(), means.begin() + values.size(), values.begin(),
                       std::mem_fn(&GeometricMean::value));
        if (means[0].count > 0) {
            print_row({name, figures(values), std::to_string(means[0].count)});
        }
    }
}

}  // namespace

int print_tables(const Options& options) {
    Progress progress = run_rows(options, list_rows(options));
    if (options.tables.contains("first-use") && options.device.is_cuda() && !print_first_use(options)) {
        progress.failures += 1;
    }
    if (options.tables.contains("cases")) {
        print_means(options, progress);
    }
    return progress.failures;
}

}  // namespace bench
