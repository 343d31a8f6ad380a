// Random expressions against the reference. PIXFUSE_TEST_SCALE=N runs N times as many.

#include <algorithm>
#include <cstdlib>

#include "cpu/targets.hpp"
#include "support/contract.hpp"
#include "support/random_case.hpp"

namespace pixfuse::test {
namespace {

constexpr int parts = 24;

class RandomExpressions : public Contract {
protected:
    void run(Family family, int count) {
        const char* scale = std::getenv("PIXFUSE_TEST_SCALE");
        count *= scale != nullptr ? std::stoi(scale) : 1;
        // Each SIMD target takes seeds of its own, which widens the search for faults in the planner.
        const std::vector<std::string> targets = cpu::targets();
        const std::int64_t first =
            on_gpu() ? 0 : (std::ranges::find(targets, GetParam().target) - targets.begin()) << 20;
        for (int i = 0; i < count; ++i) {
            // On a GPU compiling takes the time, and thin images often need kernels of their own; on the CPU the
            // reference does.
            std::vector sizes{Size::small, Size::small, Size::small, Size::wide};
            if (!on_gpu() || (i + part()) % 3 == 0) {
                sizes.insert(sizes.end(), {Size::narrow, Size::empty});
            }
            if (on_gpu() || i % 32 == 0) {
                sizes.push_back(Size::large);
            }
            run_sizes(family, first + i * parts + part(), sizes);
        }
    }

private:
    void run_sizes(Family family, std::int64_t seed, const std::vector<Size>& sizes) {
        for (int variant = 0; variant < std::ssize(sizes); ++variant) {
            std::string report;
            try {
                const RandomCase next = random_case(stream, family, seed, sizes[variant], variant);
                report = check(stream, next.terms, next.destinations);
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
        EXPECT_LT(open / results, 0.05) << "family " << static_cast<int>(family);
    }
}

}  // namespace
}  // namespace pixfuse::test
