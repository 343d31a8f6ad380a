#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include "baselines/floor.hpp"
#include "timing/agreement.hpp"

namespace bench {
namespace {

/// A filter that matches nothing must not draw for ever.
constexpr std::uint32_t most_attempts = 200'000;
constexpr std::int64_t most_bytes_checked = 128 << 20;

std::vector<Draw> draw_all(const px::Stream& stream, const SweepOptions& sweep) {
    std::vector<Draw> draws;
    for (std::uint32_t index = 0; index < most_attempts && std::ssize(draws) < sweep.draws; ++index) {
        if (std::optional<Draw> drawn = draw(stream, sweep.seed, index, sweep.limits);
            drawn && sweep.wanted(drawn->title)) {
            draws.push_back(std::move(*drawn));
        }
    }
    if (draws.empty()) {
        throw std::invalid_argument("no draw matches the filter and the limits");
    }
    return draws;
}

std::vector<double> measure(const Options& options, const px::Stream& stream, const Pool& pool,
                            const Workload& workload) {
    const Frames frames = pool.place(workload);
    const Case& test = *workload.test;
    if (options.peers && stream.device().is_cuda() &&
        workload.bytes_read + workload.bytes_written <= most_bytes_checked) {
        const std::vector<px::Image> statistics = call_pixfuse(stream, test, frames.spare);
        // Draws include results that cancel, such as Sauvola's threshold of s64.
        require_agreement_with_cpu(stream, test, frames.spare.inputs, results_of(statistics, frames.spare), 1e-9);
    }
    return Stopwatch(stream, frames.timed)
        .race(options.method, {[&](const Frame& frame) { call_pixfuse(stream, test, frame); },
                               floor_of(stream, workload.bytes_read, workload.bytes_written)});
}

}  // namespace

int print_sweep(const Options& options, const SweepOptions& sweep) {
    const px::Stream stream = options.open_stream();
    if (!floor_of(stream, 1, 1)) {
        throw std::runtime_error("the sweep needs the GPU's floor, and this build had no CUDA toolkit");
    }
    const std::vector<Draw> draws = draw_all(stream, sweep);
    std::vector<Workload> workloads(draws.size());
    std::ranges::transform(draws, workloads.begin(), &Draw::workload);
    const Pool pool(stream, workloads);
    if (stream.device().is_cuda()) {
        // `compile_all` assumes interleaved outputs, and draws have other layouts too, so this makes real calls.
        pool.compile_ahead(workloads, call_pixfuse);
    }
    int failures = 0;
    for (const Draw& drawn : draws) {
        try {
            const std::vector<double> times = measure(options, stream, pool, drawn.workload);
            fmt::print("{{\"title\":\"{}\",{},\"time\":{},\"floor\":{}}}\n", drawn.title, drawn.description, times[0],
                       times[1]);
            std::fflush(stdout);
        } catch (const std::exception& error) {
            fmt::print(stderr, "pixfuse_bench: {}: {}\n", drawn.title, error.what());
            stream.synchronize();  // After a fault this throws too, and ends the sweep.
            failures += 1;
        }
    }
    return failures;
}

}  // namespace bench
