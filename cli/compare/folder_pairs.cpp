#include "compare/folder_pairs.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "common/extensions.hpp"
#include "common/listing.hpp"
#include "common/memory_budget.hpp"
#include "common/ordered_pool.hpp"
#include "common/progress.hpp"
#include "compare/report_page.hpp"

namespace pixfuse::cli {
namespace {

namespace fs = std::filesystem;

/// The two names of a pair, each relative to its folder.
using NamePair = std::pair<std::string, std::string>;

std::set<std::string> images_under(const std::string& folder) {
    InputPaths input_paths;
    input_paths.paths = {folder};
    std::set<std::string> names;
    const Listing listing(input_paths, Links::every_path);
    for (const Entry& entry : listing.entries) {
        if (entry.guess == Guess::image ||
            (entry.guess == Guess::unknown &&
             (contents_named(entry.name) == Contents::other_pixels || begins_as_image(entry.shown())))) {
            names.insert(fs::path(entry.shown()).lexically_relative(folder));
        }
    }
    return names;
}

/// Takes the pairs out of `a` and `b`: equal names, then names that differ only in their extension, if the match is
/// unique.
std::vector<NamePair> take_pairs(std::set<std::string>& a, std::set<std::string>& b) {
    std::vector<NamePair> pairs;
    for (const bool by_stem : {false, true}) {
        std::map<std::string, std::array<std::vector<std::string>, 2>> namesakes;
        for (const int side : {0, 1}) {
            for (const std::string& name : side == 0 ? a : b) {
                namesakes[by_stem ? fs::path(name).replace_extension().string() : name][side].push_back(name);
            }
        }
        for (const auto& [key, names] : namesakes) {
            if (names[0].size() == 1 && names[1].size() == 1) {
                pairs.emplace_back(names[0][0], names[1][0]);
                a.erase(names[0][0]);
                b.erase(names[1][0]);
            }
        }
    }
    return pairs;
}

bool have_same_bytes(const fs::path& a, const fs::path& b) {
    constexpr std::streamsize part = 1 << 16;
    std::error_code error;
    if (fs::file_size(a, error) != fs::file_size(b, error)) {
        return false;
    }
    std::ifstream first(a, std::ios::binary), second(b, std::ios::binary);
    std::string of_first(part, 0), of_second(part, 0);
    while (first && second && of_first == of_second) {
        first.read(of_first.data(), part);
        second.read(of_second.data(), part);
    }
    return first.eof() && second.eof() && of_first == of_second;
}

PairResult compare_pair(const CompareArguments& arguments, const Judge& judge, const NamePair& names,
                        const Stream& stream, MemoryBudget& budget) {
    PairResult result{{{"name", names.first}}, {}};
    const fs::path first = fs::path(arguments.a) / names.first, second = fs::path(arguments.b) / names.second;
    try {
        MemoryBudget::Lease lease(budget);
        // One reservation, sized from the first picture, covers both pictures and the heat map.
        const auto reserve = [&](std::int64_t bytes) { lease.take(4 * bytes); };
        const Picture a = arguments.inputs.read_picture(first, reserve);
        const Judgement judgement = judge(stream, a, arguments.inputs.read_picture(second, reserve));
        result.figures = arguments.report ? illustrate(judgement) : "";
        result.json.update(judgement.json);
    } catch (const DeviceError&) {
        throw;
    } catch (const Error& error) {
        // Identical bytes pass only in an unsupported format. In a supported one, both files are damaged.
        const bool passes = dynamic_cast<const FileError*>(&error) != nullptr &&
                            contents_named(first) != Contents::readable_image && have_same_bytes(first, second);
        result.json["passed"] = passes;
        result.json[passes ? "verdict" : "error"] =
            passes ? "the files cannot be read, but their bytes are the same" : error.cause();
    }
    return result;
}

}  // namespace

Comparisons compare_folders(const CompareArguments& arguments) {
    const Judge judge(arguments);
    std::set<std::string> in_a = images_under(arguments.a);
    std::set<std::string> in_b = images_under(arguments.b);
    if (in_a.empty() && in_b.empty()) {
        throw InvalidArgument(fmt::format("there are no images in '{}' or '{}'", arguments.a, arguments.b));
    }
    const std::vector<NamePair> names = take_pairs(in_a, in_b);
    judge.expect_ready();

    const std::vector<Stream> streams = arguments.inputs.worker_streams(names.size());
    Comparisons result{{}, {in_a.begin(), in_a.end()}, {in_b.begin(), in_b.end()}};
    std::vector<PairResult>& pairs = result.pairs;
    const auto worse_at = [&](std::size_t i, std::size_t j) { return is_worse(pairs[i], pairs[j]); };
    std::set<std::size_t, decltype(worse_at)> illustrated(worse_at);
    std::size_t failures = 0;
    MemoryBudget budget(decoded_bytes_at_once);
    ProgressLine progress(names.size());
    run_in_order(
        names.size(), streams.size(),
        [&](std::size_t index, std::size_t thread) {
            return compare_pair(arguments, judge, names[index], streams[thread], budget);
        },
        [&](std::size_t index, PairResult& pair) {
            failures += pair.json["passed"].get<bool>() ? 0 : 1;
            if (!pairs.emplace_back(std::move(pair)).figures.empty()) {
                illustrated.insert(index);
            }
            if (illustrated.size() > most_illustrated_pairs) {
                std::string().swap(pairs[illustrated.extract(std::prev(illustrated.end())).value()].figures);
            }
        },
        [&] {
            progress.show(pairs.size(), failures);
            return true;
        });
    std::ranges::sort(pairs, is_worse);
    return result;
}

}  // namespace pixfuse::cli
