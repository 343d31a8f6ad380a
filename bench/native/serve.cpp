#include "serve.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iostream>
#include <optional>
#include <stdexcept>

#include "baselines/floor.hpp"
#include "json.hpp"
#include "timing/agreement.hpp"

namespace bench {
namespace {

std::string describe(const px::AnyView& view) {
    return fmt::format(R"(["{}",{},{},{}])", px::name_of(view.dtype), view.shape.batch * view.shape.height,
                       view.shape.width, view.shape.channels);
}

void send_data(const px::Stream& stream, const Workload& workload, const Frame& frame) {
    const std::vector<px::Image> statistics = call_pixfuse(stream, *workload.test, frame);
    const std::vector<px::AnyView> results = results_of(statistics, frame);
    fmt::print("{{\"copies\":{},\"statistics\":{},\"inputs\":{},\"results\":{}}}\n", workload.copies,
               !statistics.empty(), json_list(frame.inputs, describe), json_list(results, describe));
    for (const Views views : {Views(frame.inputs), Views(results)}) {
        for (const px::AnyView& view : views) {
            std::fwrite(download(stream, view).view().data, px::size_of(view.dtype), view.shape.samples(), stdout);
        }
    }
}

}  // namespace

void serve(const Options& options) {
    const px::Stream stream = options.open_stream();
    std::vector<Workload> workloads;
    for (const Case* test : options.cases) {
        for (const Size& size : options.sizes) {
            workloads.emplace_back(*test, size.shape, options.device);
        }
    }
    const Pool pool(stream, workloads);
    fmt::print("{{\"machine\":\"{}\",\"threads\":{},\"cases\":{},\"sizes\":{}}}\n",
               options.device.is_cuda() ? px::cuda_info().gpus.at(0).name : "CPU, " + px::cpu_info().simd,
               px::cpu_info().threads,
               json_list(options.cases, [](const Case* test) { return fmt::format("\"{}\"", test->name); }),
               json_list(options.sizes, [](const Size& size) { return fmt::format("\"{}\"", size.name); }));

    const Workload* workload = nullptr;
    Frames frames{};
    std::optional<Stopwatch> stopwatch;
    Call floor;
    std::string request;
    int number = 0;
    while (std::fflush(stdout) == 0 && std::cin >> request >> number) {
        if (std::size_t size = 0; request == "load" && std::cin >> size) {
            workload = &workloads.at(number * options.sizes.size() + size);
            frames = pool.load(*workload);
            stopwatch.emplace(stream, frames.timed);
            floor = floor_of(stream, workload->bytes_read, workload->bytes_written);
            send_data(stream, *workload, frames.timed[0]);
        } else if (request == "threads") {
            px::set_num_threads(number);
            floor = workload != nullptr ? floor_of(stream, workload->bytes_read, workload->bytes_written) : Call();
            fmt::print("{}\n", px::cpu_info().threads);
        } else if (request == "pixfuse" && stopwatch) {
            const auto call = [&](const Frame& frame) { call_pixfuse(stream, *workload->test, frame); };
            fmt::print("{}\n", stopwatch->round(call, number));
        } else if (request == "floor" && stopwatch) {
            fmt::print("{}\n", floor ? stopwatch->round(floor, number) : NAN);
        } else {
            throw std::invalid_argument(fmt::format("cannot answer the request '{}'", request));
        }
    }
}

}  // namespace bench
