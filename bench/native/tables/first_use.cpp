#include <array>
#include <cstdlib>
#include <filesystem>

#include "pixfuse/pointwise.hpp"
#include "tables/markdown.hpp"
#include "tables/tables.hpp"
#include "timing/process.hpp"

namespace bench {
namespace {

using Milliseconds = std::array<double, 8>;

/// Goes first, so that what a process pays only once is not charged to another row.
const Case start_up{"the first of a process, x + 1, with NVRTC's start-up",
                    {{px::DType::u8, Fill::noise}},
                    [](Views x) { return Exprs{px::Expr(x[0]) + 1}; }};

void time_first_calls(const std::vector<const Case*>& cases, const std::string& cache, Milliseconds& times) {
    setenv("PIXFUSE_CACHE_DIR", cache.c_str(), 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    const px::Stream stream = px::Stream::cuda();
    for (std::size_t i = 0; i < cases.size(); ++i) {
        Workload workload(*cases[i], {1080, 1920}, stream.device());
        workload.copies = 1;
        // A pool for all the cases would be large enough to need a copying kernel, which would be the first.
        const Pool pool(stream, {&workload, 1});
        const Frame frame = pool.load(workload).spare;
        const auto first_call = [&] {
            call_pixfuse(stream, *cases[i], frame);
            stream.synchronize();
        };
        times.at(i) = 1e3 * host_seconds(first_call);
    }
}

}  // namespace

bool print_first_use(const Options& options) {
    std::vector<const Case*> cases = options.among(
        {"masked Inf, L1, L2 of a - b, u8", "mean_std, f32", "sqrt(log(abs(a - b) + 1)), f32", "integral, u8 to s32"});
    if (cases.empty()) {
        return true;
    }
    cases.insert(cases.begin(), &start_up);

    std::string cache = std::filesystem::temp_directory_path() / "pixfuse-bench-XXXXXX";
    if (mkdtemp(cache.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), cache);
    }
    const auto times = share_with_children<std::array<Milliseconds, 2>>();
    bool finished = true;
    for (Milliseconds& own : *times) {
        own.fill(NAN);
        finished = run_in_child([&] { time_first_calls(cases, cache, own); }) && finished;
    }
    std::filesystem::remove_all(cache);

    print_header({"First use, milliseconds", "Cold", "From the disk cache"});
    for (std::size_t i = 0; i < cases.size(); ++i) {
        print_row({std::string(cases[i]->name), figure((*times)[0][i]), figure((*times)[1][i])});
    }
    return finished;
}

}  // namespace bench
