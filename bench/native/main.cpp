#include <fmt/format.h>
#include <regex.h>

#include <CLI/CLI.hpp>

#include "serve.hpp"
#include "sweep/sweep.hpp"
#include "tables/tables.hpp"

namespace bench {
namespace {

std::function<bool(const std::string&)> matcher(const std::string& filter) {
    auto compiled = std::make_unique<regex_t>();
    if (regcomp(compiled.get(), filter.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
        throw std::invalid_argument(fmt::format("--filter '{}' is not a regular expression", filter));
    }
    const std::shared_ptr<regex_t> pattern(compiled.release(),
                                           [](regex_t* own) { regfree(std::unique_ptr<regex_t>(own).get()); });
    return [=](const std::string& name) { return regexec(pattern.get(), name.c_str(), 0, nullptr, 0) == 0; };
}

std::vector<const Case*> matching_cases(const std::string& filter) {
    const auto matches = matcher(filter);
    std::vector<const Case*> cases;
    for (const Case& test : all_cases()) {
        if (matches(std::string(test.name))) {
            cases.push_back(&test);
        }
    }
    if (cases.empty()) {
        throw std::invalid_argument(fmt::format("no case matches '{}'; --list names them", filter));
    }
    return cases;
}

int run(int argc, char** argv) {
    Options options;
    std::string device = "cuda";
    std::string filter = ".";
    std::string statistic = "median";
    std::vector<std::string> sizes;
    std::vector<std::string> tables{"cases", "layouts", "tensors", "host", "first-use"};
    int threads = 0;
    bool list = false;
    bool diagnose = false;
    bool serves = false;
    SweepOptions sweep;

    CLI::App app{
        "Times pixfuse beside the memory floor and, on a GPU, NPP. Exit status: 0 fine, 1 a measurement failed or "
        "results disagree, 2 an error."};
    app.add_option("--device", device)->check(CLI::IsMember({"cpu", "cuda"}))->capture_default_str();
    app.add_option("--filter", filter, "Only the cases in whose names this regular expression is found");
    app.add_option("--sizes", sizes,
                   "Of small, 1080p, 4k, 16k and WIDTHxHEIGHT [GPU: 1080p,4k,16k; CPU: small,1080p,4k]")
        ->delimiter(',')
        ->expected(1, most_sizes);
    app.add_option("--tables", tables, "By default all that the device has")
        ->delimiter(',')
        ->check(CLI::IsMember(std::vector(tables)));
    app.add_option("--rounds", options.method.rounds)->check(CLI::Range(1, 10000))->capture_default_str();
    app.add_option("--statistic", statistic, "Of the rounds; min suits a busy machine")
        ->check(CLI::IsMember({"median", "min"}))
        ->capture_default_str();
    app.add_option("--threads", threads, "On the CPU; by default one for each core")->check(CLI::Range(1, 4096));
    app.add_flag("!--no-peers", options.peers, "Time pixfuse alone, and check no results");
    app.add_flag("--list", list, "Name the cases");
    app.add_flag("--why-no-gpu", diagnose, "Say why no GPU can be used; nothing if one can");
    app.add_flag("--serve", serves, "Take requests from bench/run.py");
    app.add_option("--draws", sweep.draws, "Time this many random cases instead, and print a line of JSON for each")
        ->check(CLI::PositiveNumber);
    app.add_option("--seed", sweep.seed, "Of the draws");
    app.add_option("--fewest-pixels", sweep.limits.fewest_pixels, "Of a draw")->check(CLI::Range(0x1p10, 0x1p28));
    app.add_option("--most-pixels", sweep.limits.most_pixels, "Of a draw")->check(CLI::Range(0x1p10, 0x1p28));
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    options.device = device == "cuda" ? px::Device::cuda() : px::Device::cpu();
    options.cases = matching_cases(sweep.draws > 0 ? "." : filter);
    options.tables = {tables.begin(), tables.end()};
    options.method.minimum = statistic == "min";
    if (sizes.empty()) {
        sizes = {"1080p", "4k"};
        sizes.insert(options.device.is_cuda() ? sizes.end() : sizes.begin(),
                     options.device.is_cuda() ? "16k" : "small");
    }
    std::transform(sizes.begin(), sizes.end(), std::back_inserter(options.sizes), parse_size);
    if (threads > 0) {
        px::set_num_threads(threads);
    }

    if (sweep.draws > 0) {
        sweep.wanted = matcher(filter);
        sweep.limits.most_bytes = std::int64_t{options.device.is_cuda() ? 4096 : 768} << 20;
        options.method.round_seconds = 1e-3;
        return print_sweep(options, sweep) > 0 ? 1 : 0;
    }
    if (list) {
        for (const Case* test : options.cases) {
            fmt::print("{}\n", test->name);
        }
    } else if (diagnose) {
        fmt::print("{}", px::cuda_info().problem);
    } else if (serves) {
        serve(options);
    } else if (const int failures = print_tables(options); failures > 0) {
        fmt::print(stderr, "pixfuse_bench: {} measurements failed or disagreed\n", failures);
        return 1;
    }
    return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    try {
        return bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "pixfuse_bench: {}\n", error.what());
        return 2;
    }
}
