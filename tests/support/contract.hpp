#pragma once

// The fixture of the tests that every device and every SIMD target must pass.

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "pixfuse/pixfuse.hpp"
#include "support/random.hpp"
#include "support/scale.hpp"
#include "support/terms/term.hpp"

namespace pixfuse::test {

namespace px = ::pixfuse;

/// Where a test runs, and which part of its work it does there. Named `cuda`, `avx2_u8`, `sse4_3` and so on.
struct Instance {
    std::string target;  ///< "cuda", or a SIMD target.
    int part = 0;
    std::string name;
};

std::ostream& operator<<(std::ostream& out, const Instance& instance);

/// An instance on the GPU and on each SIMD target, for each of `parts`.
std::vector<Instance> on_every_target(const std::vector<std::string>& parts = {""});

/// The same with only the best SIMD target, for tests that are slow or that no SIMD code bears on.
std::vector<Instance> on_every_device(const std::vector<std::string>& parts = {""});

inline std::vector<Instance> on_the_gpu() { return {{"cuda", 0, "cuda"}}; }

std::vector<std::string> numbered_parts(int count);

/// The parts for `Contract::dtype`.
std::vector<std::string> dtype_parts();

/// The parts for `Contract::layout`.
std::vector<std::string> layout_parts();

class Contract : public testing::TestWithParam<Instance> {
protected:
    void SetUp() override;
    void TearDown() override;

    static bool on_gpu() { return GetParam().target == "cuda"; }
    static int part() { return GetParam().part; }
    static DType dtype() { return arithmetic_dtypes.at(part()); }
    static Layout layout() { return all_layouts.at(part()); }

    /// Random pixels on the device.
    Term noise(DType type, Shape shape, Values values = Values::any, Placement placement = {});

    /// `values`, repeated to fill the shape, on the device.
    Term given(DType type, Shape shape, const std::vector<Number>& values);
    Term row(DType type, const std::vector<Number>& values);

    /// Random bits, or one value, in an image of any size.
    Image random_image(DType type, Shape shape);
    Image filled(DType type, Shape shape, const Expr& value);
    void fill(const Image& image, Box box, const Expr& value);

    /// Whether the terms, evaluated together, give what the reference does.
    testing::AssertionResult agree(const std::vector<Term>& terms, const std::vector<Destination>& destinations = {});

    /// Whether the expressions, evaluated together, give these samples one after the other.
    testing::AssertionResult give(const std::vector<Expr>& exprs, const std::vector<Sample>& want);

    Stream stream = Stream::cpu();
    Random random{1};
};

/// Fails with `report`, unless it is empty.
testing::AssertionResult no_faults(const std::string& report);

/// Whether `call` throws `InvalidArgument`, with a message that starts "[operation] " and has all of `words`.
testing::AssertionResult refuses(const std::function<void()>& call, std::initializer_list<std::string_view> words);

/// The expressions of results and groups of results, in order.
template <class... T>
std::vector<Expr> all_of(const T&... results) {
    const auto exprs = detail::list_exprs(results...);
    return {exprs.begin(), exprs.end()};
}

}  // namespace pixfuse::test

// NOLINTBEGIN(bugprone-macro-parentheses): a class name cannot have them.
#define PIXFUSE_CONTRACT(suite, instances) \
    class suite : public Contract {};      \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(instances), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)

#define EXPECT_REFUSED(call, ...) EXPECT_TRUE(refuses([&] { static_cast<void>(call); }, {__VA_ARGS__}))
