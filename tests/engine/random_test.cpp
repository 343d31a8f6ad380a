// Random expressions against the reference. PIXFUSE_TEST_SCALE=N runs N times as many.

#include <fmt/format.h>

#include <algorithm>

#include "cpu/targets.hpp"
#include "support/contract.hpp"
#include "support/terms/random_case.hpp"

namespace pixfuse::test {
namespace {

constexpr int parts = 24;

/// Says at the end how much was checked.
class CaseCounter : public testing::Environment {
public:
    void TearDown() override {
        if (cases != 0) {
            fmt::print("Checked {} random expressions, in {} cases that were evaluated {} times in all\n", expressions,
                       cases, evaluations);
        }
    }

    static inline std::int64_t cases = 0;
    static inline std::int64_t expressions = 0;
    static inline std::int64_t evaluations = 0;
};

[[maybe_unused]] const testing::Environment* const case_counter = testing::AddGlobalTestEnvironment(new CaseCounter);

/// Inputs, outputs, new images and scratch all lie between guards.
std::string check_guarded(const Stream& stream, const RandomCase& next, int variant) {
    const auto allocator = std::make_shared<GuardedAllocator>(stream, variant % 2 * 16);
    std::string report = check(stream.with_allocator(allocator), next.terms, next.destinations);
    report += allocator->faults();
    for (const Memory& input : next.inputs) {
        report += input.unchanged() ? "" : fmt::format("the input {} or its guards changed\n", input.describe());
    }
    return report;
}

class RandomExpressions : public Contract {
protected:
    void run(Family family, int count) {
        count *= test_scale();
        // Each SIMD target takes seeds of its own, which widens the search for faults in the planner.
        const std::vector<std::string> targets = cpu::targets();
        const std::int64_t first =
            on_gpu() ? 0 : (std::ranges::find(targets, GetParam().target) - targets.begin()) << 20;
        for (int i = 0; i < count; ++i) {
            // On a GPU compiling takes the time, and thin images often need kernels of their own; on the CPU the
            // reference does.
            std::vector sizes{CaseSize::small, CaseSize::small, CaseSize::small, CaseSize::wide};
            if (!on_gpu() || (i + part()) % 3 == 0) {
                sizes.push_back(CaseSize::narrow);
                if (family != Family::resamples && family != Family::cameras) {
                    sizes.push_back(CaseSize::empty);
                }
            }
            if (on_gpu() || (family < Family::windows ? i : i * parts + part()) % 32 == 0) {
                sizes.push_back(CaseSize::large);
            }
            run_sizes(family, first + i * parts + part(), sizes);
        }
    }

private:
    void run_sizes(Family family, std::int64_t seed, const std::vector<CaseSize>& sizes) {
        for (int variant = 0; variant < std::ssize(sizes); ++variant) {
            std::string report;
            try {
                const RandomCase next = random_case(stream, family, seed, sizes[variant], variant);
                report = check_guarded(stream, next, variant);
                ++CaseCounter::evaluations;
                CaseCounter::cases += variant == 0 ? 1 : 0;
                CaseCounter::expressions += variant == 0 ? std::ssize(next.terms) : 0;
            } catch (const Error& error) {
                report = std::string("building it threw: ") + error.what();
            }
            ASSERT_TRUE(no_faults(report))
                << "seed " << seed << ", size " << static_cast<int>(sizes[variant]) << ", variant " << variant;
        }
    }
};

INSTANTIATE_TEST_SUITE_P(, RandomExpressions, testing::ValuesIn(on_every_target(numbered_parts(parts))),
                         testing::PrintToStringParamName());

TEST_P(RandomExpressions, Pointwise) { run(Family::pointwise, 6); }
TEST_P(RandomExpressions, Rearranged) { run(Family::layout, 5); }
TEST_P(RandomExpressions, Statistics) { run(Family::statistics, 5); }
TEST_P(RandomExpressions, StatisticsAsOperands) { run(Family::feedback, 1); }
TEST_P(RandomExpressions, RowsColumnsHistogramsAndIntegrals) { run(Family::sweeps, 4); }
TEST_P(RandomExpressions, Windows) { run(Family::windows, 1); }
TEST_P(RandomExpressions, Filters) { run(Family::filters, 2); }
TEST_P(RandomExpressions, Resamples) { run(Family::resamples, 1); }
TEST_P(RandomExpressions, Cameras) { run(Family::cameras, 1); }
TEST_P(RandomExpressions, Regions) { run(Family::regions, 1); }

TEST(RandomCases, TolerancesLeaveFewSamplesOpen) {
    for (const Family family : all_families) {
        double open = 0;
        int results = 0;
        for (int seed = 0; seed < 100; ++seed) {
            for (const Term& term : random_case(Stream::cpu(), family, seed).terms) {
                const std::vector<Sample>& samples = term.want().samples;
                open += 1.0 * std::ranges::count_if(samples, &Sample::is_anything) / samples.size();
                ++results;
            }
        }
        EXPECT_LT(open / results, family == Family::windows ? 0.1 : 0.05) << "family " << static_cast<int>(family);
    }
}

}  // namespace
}  // namespace pixfuse::test
