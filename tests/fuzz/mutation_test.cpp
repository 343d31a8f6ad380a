// Each reader on seeded mutations of valid inputs. PIXFUSE_TEST_SCALE=N runs N times as many.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "support/scale.hpp"
#include "targets.hpp"

namespace pixfuse::fuzz {
namespace {

void mutate(std::string& bytes, std::mt19937& random) {
    using std::string_view_literals::operator""sv;
    constexpr std::array awkward{
        "\0\0\0\0"sv, "\xff\xff\xff\xff"sv, "\xff\xff\xff\x7f"sv,    "\0\0\0\x80"sv, "0"sv,   "-"sv,
        "9"sv,        "2147483647"sv,       "4611686018427387903"sv, "1e308"sv,      "nan"sv, "inf"sv};
    const std::size_t at = random() % (bytes.size() + 1);
    const std::string_view word = awkward.at(random() % awkward.size());
    switch (random() % 7) {
        case 0:
            bytes.resize(at);
            break;
        case 1:
            bytes.erase(at, 1 + random() % 8);
            break;
        case 2:
            bytes.insert(at, word);
            break;
        case 3:
            bytes.replace(at, word.size(), word);
            break;
        case 4: {
            const std::size_t from = random() % (bytes.size() + 1);
            bytes.insert(at, bytes.substr(from, random() % 64));
            break;
        }
        default:
            bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1 << random() % 8));
    }
}

class Readers : public testing::TestWithParam<std::size_t> {
protected:
    const Target& target = targets().at(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, Readers, testing::Range(std::size_t{0}, targets().size()),
                         [](const auto& info) { return targets().at(info.param).name; });

TEST_P(Readers, AcceptTheirSeeds) {
    for (const std::string& seed : target.seeds()) {
        EXPECT_TRUE(target.read(seed)) << testing::PrintToString(seed);
    }
}

TEST_P(Readers, RefuseAMutationOrReadItSoundly) {
    const std::vector<std::string> seeds = target.seeds();
    std::mt19937 random(1);
    int refused = 0;
    for (int i = 0; i < 2000 * test::test_scale(); ++i) {
        std::string bytes = seeds[i % seeds.size()];
        for (auto count = 1 + random() % 3; count > 0; --count) {
            mutate(bytes, random);
        }
        ASSERT_NO_THROW(refused += target.read(bytes) ? 0 : 1) << testing::PrintToString(bytes);
    }
    EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace pixfuse::fuzz
