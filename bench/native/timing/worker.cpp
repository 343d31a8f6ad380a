#include "timing/worker.hpp"

#include <cmath>
#include <stdexcept>

#include "baselines/floor.hpp"
#include "baselines/npp.hpp"
#include "pixfuse/eval.hpp"
#include "tables/markdown.hpp"
#include "timing/process.hpp"

namespace bench {
namespace {

constexpr int most_restarts = 10;

void print_machine(const Options& options, const px::Stream& stream) {
    if (options.device.is_cuda()) {
        const px::CudaInfo info = px::cuda_info();
        const std::string npp = npp_version();
        fmt::print("{}, CUDA driver {}, NVRTC {}, NPP {}.", info.gpus.at(0).name, info.driver_version,
                   info.nvrtc_version, npp.empty() ? "left out (not found by the build)" : npp);
        fmt::print("{}", bare_launch(stream) ? "" : " The floor is left out: this build had no CUDA toolkit.");
    } else {
        fmt::print("CPU, {}, threads: {}.", px::cpu_info().simd, px::cpu_info().threads);
    }
    fmt::print(" Microseconds a call, {} of {} rounds.\n", options.method.minimum ? "minimum" : "median",
               options.method.rounds);
}

void finish_row(const Row& row, std::vector<std::string> cells, Progress& progress) {
    cells.insert(cells.begin(), row.name);
    cells.resize(row.header.size());
    print_row(cells);
    progress.row += 1;
    progress.header_printed = progress.in_peer = progress.skip_peer = false;
}

void work(const Options& options, const std::vector<Row>& rows, Progress& progress) {
    const px::Stream stream = options.open_stream();
    std::vector<Workload> workloads;
    for (std::size_t i = progress.row; i < rows.size(); ++i) {
        workloads.insert(workloads.end(), rows[i].workloads.begin(), rows[i].workloads.end());
    }
    const Pool pool(stream, workloads);
    if (!progress.started) {
        print_machine(options, stream);
        if (options.device.is_cuda()) {
            pool.compile_ahead(workloads, [](const px::Stream& gpu, const Case& test, const Frame& frame) {
                px::compile_all(gpu, test.build(frame.inputs));
            });
        }
        progress.started = true;
    }
    const Worker worker{options, stream, pool, progress};
    while (progress.row < rows.size()) {
        const Row& row = rows[progress.row];
        if (!progress.header_printed && (progress.row == 0 || rows[progress.row - 1].header != row.header)) {
            print_header(row.header);
        }
        progress.header_printed = true;
        const int failures = progress.failures;
        std::vector<std::string> cells = row.measure(worker, row);
        if (progress.failures != failures || progress.skip_peer) {
            cells.back() += " FAILED";
        }
        finish_row(row, cells, progress);
    }
}

}  // namespace

void GeometricMean::add(double value) {
    if (!std::isnan(value)) {
        log_sum += std::log(value);
        count += 1;
    }
}

double GeometricMean::value() const { return count == 0 ? NAN : std::exp(log_sum / count); }

bool Worker::attempt(const std::string& what, const std::function<void()>& work) const {
    try {
        work();
        stream.synchronize();
        return true;
    } catch (const std::exception& error) {
        fmt::print(stderr, "pixfuse_bench: {}: {}\n", what, error.what());
        stream.synchronize();  // After a fault this throws too, and ends the child.
        progress.failures += 1;
        return false;
    }
}

Progress run_rows(const Options& options, const std::vector<Row>& rows) {
    const auto progress = share_with_children<Progress>();
    if (!options.device.is_cuda()) {
        work(options, rows, *progress);
    }
    for (int restarts = 0; progress->row < rows.size(); ++restarts) {
        if (run_in_child([&] { work(options, rows, *progress); })) {
            break;
        }
        if (!progress->started || restarts == most_restarts) {
            throw std::runtime_error("the GPU's benchmark cannot run");
        }
        progress->failures += 1;
        if (std::exchange(progress->in_peer, false)) {
            progress->skip_peer = true;
        } else {
            finish_row(rows[progress->row], {"CRASHED"}, *progress);
        }
    }
    return *progress;
}

}  // namespace bench
