// Images, views, copies, workspaces, allocators and timers.

#include <chrono>
#include <map>
#include <numeric>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

/// Counts what is asked of it, and takes the memory from another stream's images, so it serves any device.
class CountingAllocator : public Allocator {
public:
    explicit CountingAllocator(Stream source) : source_(std::move(source)) {}

    void* allocate(std::size_t bytes, NativeStream stream) override {
        EXPECT_EQ(stream, source_.native());
        if (calls++ >= allowed_calls) {
            return nullptr;
        }
        total_bytes += bytes;
        // No better aligned than an allocator has to be.
        const Image block(source_, {1, static_cast<std::int64_t>(bytes + 16)}, u8);
        void* data = static_cast<std::byte*>(block.view().data) + 16;
        live.emplace(data, block);
        return data;
    }

    void deallocate(void* data, std::size_t bytes, NativeStream /*stream*/) noexcept override {
        EXPECT_EQ(live.at(data).width(), bytes + 16);
        live.erase(data);
    }

    int calls = 0;
    int allowed_calls = std::numeric_limits<int>::max();
    std::size_t total_bytes = 0;
    std::map<void*, Image> live;

private:
    Stream source_;
};

PIXFUSE_CONTRACT(Copies, on_every_device(layout_parts()));
PIXFUSE_CONTRACT(Images, on_every_device());
PIXFUSE_CONTRACT(Workspaces, on_every_device());

TEST_P(Copies, GoBetweenAnyTwoLayoutsAndDevices) {
    const Stream host = Stream::cpu();
    const Array values = random.array(u16, {7, 33, 3, 2});
    for (const Layout other : all_layouts) {
        // On a GPU, each pair of layouts within the device is another kernel.
        const bool within = !on_gpu() || other == layout() || other == Layout::planar;
        for (const auto& [from, to] : {std::pair{host, stream}, {stream, host}, {within ? stream : host, stream}}) {
            const Memory source = Memory::input(from, values, {layout(), 1});
            Memory destination = Memory::output(to, u16, values.shape, {other, 3});
            copy(stream, destination.view(), source.view());
            EXPECT_TRUE(no_faults(destination.check(values)))
                << source.describe() << " on " << name_of(from.device()) << " -> " << destination.describe() << " on "
                << name_of(to.device());
        }
    }
}

TEST_P(Copies, OfAViewOwnTheirPixels) {
    const Array values = random.array(u16, {5, 21, 3});
    const Image there = Image::copy_of(stream, Memory::input(Stream::cpu(), values, {layout()}).view());
    const Memory on_device = Memory::input(stream, values, {layout()});
    stream.synchronize();
    const Image back = Image::copy_of(Stream::cpu(), on_device.view());
    EXPECT_EQ(there.device(), stream.device());
    EXPECT_EQ(back.device(), Device::cpu());
    EXPECT_TRUE(no_faults(differences(read_back(there), values) + differences(read_back(back), values)));
}

TEST_P(Images, GoToADeviceAndBackInEveryDType) {
    for (const DType type : {boolean, u8, s16, u64, f16, f32, f64}) {
        for (const Shape shape : {Shape{3, 5, 2, 2}, Shape{0, 5}, Shape{1, 1}}) {
            const Array values = random.array(type, shape);
            const Image host = Image::copy_of(Stream::cpu(), Memory::input(Stream::cpu(), values).view());
            const Image there = host.to(stream);
            EXPECT_EQ(there.device(), stream.device());
            EXPECT_EQ(there.to(stream).view(), there.view());
            EXPECT_TRUE(no_faults(differences(read_back(there), values)));
        }
    }
}

TEST_P(Images, HaveNoPaddingUnlessGivenAPitch) {
    EXPECT_EQ(Image(stream, {4, 5, 3, 2}, u16).view().strides, (Strides{30, 6, 2, 120}));
    const Image pitched(stream, {4, 5, 3, 2}, u16, 64);
    EXPECT_EQ(pitched.view().strides, (Strides{64, 6, 2, 256}));
    const Term x = noise(u16, {4, 5, 3, 2});
    eval_into(stream, pitched, x.expr());
    EXPECT_TRUE(no_faults(differences(read_back(pitched), x.want())));
    EXPECT_EQ(Image().shape().samples(), 0);
}

TEST_P(Images, PinnedMemoryIsOrdinaryMemoryOnTheCpu) {
    const Image pinned = Image::pinned(stream, {300, 500}, u8);
    EXPECT_EQ(pinned.device(), Device::cpu());
    for (const int value : {3, 2}) {
        // The second fill must wait for the first upload, which does not block.
        eval_into(Stream::cpu(), pinned, value);
        const Image uploaded = eval(stream, pinned.to(stream) + 0);
        eval_into(Stream::cpu(), pinned, 0);
        copy(stream, pinned, uploaded);
        EXPECT_EQ(eval(Stream::cpu(), sum(pinned)).value(), 150'000 * value);
    }
}

TEST_P(Images, AnUploadDoesNotReadItsSourceAfterReturning) {
    std::vector<std::uint8_t> host(1 << 22, 1);
    const Image image = Image::copy_of(stream, View<std::uint8_t>(host.data(), 1 << 11, 1 << 11).any());
    std::fill(host.rbegin(), host.rend(), 0);
    EXPECT_EQ(eval(stream, sum(image)).value(), 1 << 22);
}

TEST_P(Images, AnExpressionKeepsThemAliveAndReadsThemWhenEvaluated) {
    const auto allocator = std::make_shared<CountingAllocator>(stream);
    Expr total;
    {
        const Image image(stream.with_allocator(allocator), {10, 10}, u8);
        eval_into(stream, image, 1);
        total = sum(image.crop({0, 0, 5, 5}));
        eval_into(stream, image, 2);
    }
    EXPECT_EQ(allocator->live.size(), 1);
    EXPECT_TRUE(give({total}, {50}));
    total = Expr();
    EXPECT_TRUE(allocator->live.empty()) << "the cached plan holds the image";
}

TEST_P(Images, OutliveTheirStreamAndTheirParent) {
    Image part;
    {
        const Stream brief = on_gpu() ? Stream::cuda() : Stream::cpu();
        const Image whole(brief, {1000, 1000}, u8);
        eval_into(brief, whole, 3);
        part = whole.share(whole.view().flip(Flip::both).crop({0, 0, 10, 10}));
    }
    EXPECT_TRUE(give({sum(part)}, {300}));
}

TEST_P(Images, EvaluatingOneGivesACopy) {
    const Image first = filled(u8, {1, 2}, 1);
    const Image second = eval(stream, first);
    eval_into(stream, first, 2);
    EXPECT_TRUE(give({first, second}, {2, 2, 1, 1}));
}

TEST(Views, AddressTheirPixelsWithoutCopying) {
    std::array<std::int16_t, 24> data{};
    std::iota(data.begin(), data.end(), 0);
    const View<std::int16_t, 2> view(data.data(), 3, 3, {.pitch = 16});
    EXPECT_EQ(view(2, 1, 1), 19);
    EXPECT_EQ(view.crop({1, 1, 2, 2})(0, 0), 10);
    EXPECT_EQ(view.flip(Flip::horizontal)(0, 0), 4);
    EXPECT_EQ(view.flip(Flip::vertical)(0, 0), 16);
    EXPECT_EQ(view.transpose()(2, 1), 12);
    EXPECT_EQ(&view.channel(1)(1, 0), &data[9]);
    const View<const std::int16_t, 2> constant = view;
    EXPECT_TRUE(constant.any().read_only);

    const AnyView planes = AnyView::planar(data.data(), s16, {2, 3, 2, 2});
    EXPECT_EQ(planes.strides, (Strides{6, 2, 12, 24}));
    EXPECT_EQ(View<std::int16_t>(planes.item(1).channel(1))(1, 2), 23);
}

TEST_P(Workspaces, APreparedRunAllocatesNothingAtAnySize) {
    const auto allocator = std::make_shared<CountingAllocator>(stream);
    const Stream counted = stream.with_allocator(allocator);
    const auto function = [](const Expr& a, const Expr& b, double gain) {
        const Expr d = absdiff(a, b);
        return std::tuple{(d - mean_std(d).mean) * gain, min_max(d), px::integral(d), px::histogram(d, 256, {0, 256}),
                          px::reduce(d, Reduction::sum, Over::height)};
    };
    const auto plan = prepare(counted, function, noise(u8, {8, 8}).expr(), noise(u8, {8, 8}).expr(), 1.0);
    for (const Shape shape : {Shape{8, 8}, Shape{301, 517}, Shape{3, 1000, 1, 2}}) {
        const Term a = noise(u8, shape);
        const Term b = noise(u8, shape);
        const Term d = apply(Op::absdiff, {a, b});
        const double gain = 0.01 * static_cast<double>(shape.width);
        const std::vector terms{(d - statistic(Stat::mean, d)) * gain,
                                statistic(Stat::min, d),
                                statistic(Stat::max, d),
                                integral(d),
                                histogram(d, 256, {0, 256}),
                                reduce(d, Reduction::sum, Over::height)};
        std::vector<Memory> outputs;
        std::vector<Pixels> views;
        for (const Term& term : terms) {
            outputs.push_back(Memory::output(stream, term.want().dtype, term.want().shape));
            views.emplace_back(outputs.back().view());
        }
        const std::size_t bytes = plan.workspace_bytes(a.expr(), b.expr(), gain);
        Memory scratch = Memory::output(stream, u8, {1, static_cast<std::int64_t>(bytes)}, {Layout::packed, 16});
        // The second run finds what the first left in the workspace.
        for (int run = 0; run < 2; ++run) {
            plan.run(counted, views, {scratch.view().data, bytes}, a.expr(), b.expr(), gain);
            for (std::size_t i = 0; i < terms.size(); ++i) {
                EXPECT_TRUE(no_faults(outputs[i].check(terms[i].want()))) << terms[i].text();
                outputs[i].upload();
            }
        }
        EXPECT_TRUE(
            no_faults(scratch.check(make_array(u8, scratch.view().shape, [](Index) { return Sample::anything(); }))));
    }
    EXPECT_EQ(allocator->calls, 0);
}

TEST_P(Workspaces, TheirSizeServesOutputsOfAnyLayoutAndDType) {
    const Term x = noise(u8, {130, 257, 2});
    for (const Term& term : {integral(x), histogram(x, 256, {0, 256}), reduce(x, Reduction::sum, Over::height)}) {
        const std::size_t bytes = workspace_bytes_all(stream, exprs_of({term}));
        const Image scratch(stream, {1, static_cast<std::int64_t>(bytes)}, u8);
        for (const Layout to : {Layout::planar, Layout::rotated}) {
            Memory out = Memory::output(stream, s64, term.want().shape, {to});
            eval_all_into(stream, std::array{Pixels(out.view())}, exprs_of({term}), {scratch.view().data, bytes});
            EXPECT_TRUE(no_faults(out.check(term.want()))) << term.text();
        }
    }
}

TEST_P(Workspaces, OneThatIsTooSmallMisalignedOrNullIsRefused) {
    const std::vector<Expr> exprs{normalize(random_image(u8, {300, 500}), {0, 1})};
    const std::size_t bytes = workspace_bytes_all(stream, exprs);
    ASSERT_GT(bytes, 0);
    const Memory out = Memory::output(stream, f32, {300, 500});
    const Image scratch(stream, {1, static_cast<std::int64_t>(bytes + 16)}, u8);
    auto* data = static_cast<std::byte*>(scratch.view().data);
    const std::array outputs{Pixels(out.view())};
    EXPECT_REFUSED(eval_all_into(stream, outputs, exprs, {data, 1}), "workspace", std::to_string(bytes));
    EXPECT_REFUSED(eval_all_into(stream, outputs, exprs, {data + 4, bytes}), "workspace", "16");
    EXPECT_REFUSED(eval_all_into(stream, outputs, exprs, {nullptr, bytes}), "workspace");
    EXPECT_TRUE(out.unchanged());
}

TEST_P(Workspaces, FusedWorkNeedsNoFullSizeTemporary) {
    const Image a(stream, {2160, 3840}, u8);
    const Image b(stream, {2160, 3840}, u8);
    const NormDiffOptions lit{.mask = b > 16};
    const auto scratch = [&](const auto&... results) { return workspace_bytes_all(stream, all_of(results...)); };
    EXPECT_EQ(scratch(sqrt(absdiff(a, b)) * 16), 0);
    EXPECT_EQ(scratch(px::transpose(a) + 1), 0);
    constexpr std::size_t small = 2160 * 3840 / 8;
    EXPECT_LT(scratch(px::norm_diff(a, b, Norm::inf, lit), px::norm_diff(a, b, Norm::l1, lit),
                      px::norm_diff(a, b, Norm::l2, lit)),
              small);
    EXPECT_LT(scratch(compare(a, b)), small);
    EXPECT_LT(scratch(normalize(a - b, {0, 1})), small);
    EXPECT_LT(scratch(px::histogram(absdiff(a, b), 256, {0, 256})), small);
}

TEST_P(Workspaces, WorkInPlaceNeedsNoScratch) {
    const Image x = filled(u8, {1, 3}, 3);
    eval_all_into(stream, std::array{Pixels(x)}, all_of(sqr(x)), {});
    EXPECT_TRUE(give({x}, {9, 9, 9}));
}

TEST_P(Workspaces, AnIntegralsScratchIsAtMostAFifthOfItsOutput) {
    const Image x = filled(u8, {1080, 1920}, 1);
    for (const DType type : {s32, s64, f32}) {
        const auto allocator = std::make_shared<CountingAllocator>(stream);
        const Image table(stream, {1081, 1921}, type);
        const std::size_t limit = table.shape().samples() * size_of(type) / 5;
        EXPECT_LE(workspace_bytes_all(stream, all_of(px::integral(x, {type}))), limit);
        eval_into(stream.with_allocator(allocator), table, px::integral(x, {type}));
        EXPECT_LE(allocator->total_bytes, limit);
    }
}

TEST_P(Workspaces, RunningOutOfMemoryAtAnyPointWritesAndLeaksNothing) {
    const Term x = noise(u8, {100, 300});
    const Term result = integral(x - statistic(Stat::min, x) > 3);
    const auto allocator = std::make_shared<CountingAllocator>(stream);
    const Stream limited = stream.with_allocator(allocator);
    eval(limited, result.expr(), x.expr() + 1);
    const int needed = allocator->calls;
    ASSERT_GE(needed, 2);
    for (int allowed = 0; allowed < needed; ++allowed) {
        allocator->allowed_calls = allocator->calls + allowed;
        EXPECT_THROW(eval(limited, result.expr(), x.expr() + 1), OutOfMemory);
        EXPECT_TRUE(allocator->live.empty());
    }
    const Memory out = Memory::output(stream, s64, result.want().shape);
    EXPECT_THROW(eval_into(limited, out.view(), result.expr()), OutOfMemory);
    EXPECT_TRUE(out.unchanged());
    allocator->allowed_calls = std::numeric_limits<int>::max();
    EXPECT_TRUE(no_faults(check(limited, {result})));
}

TEST_P(Workspaces, AnImageLargerThanMemoryLeavesTheLibraryUsable) {
    try {
        const Image vast(stream, {1 << 22, 1 << 22}, f64);
        ADD_FAILURE() << "it was allocated";
    } catch (const OutOfMemory& error) {
        EXPECT_NE(std::string_view(error.what()).find("memory"), std::string_view::npos) << error.what();
    }
    EXPECT_TRUE(agree({statistic(Stat::sum, noise(u8, {9, 9}))}));
}

TEST_P(Images, ATimerMeasuresPartOfTheTimeThatPassed) {
    const Image x = filled(f32, {500, 500}, 1);
    Timer timer(stream);
    for (int run = 0; run < 2; ++run) {
        const auto start = std::chrono::steady_clock::now();
        timer.restart();
        eval_into(stream, x, x + 1);
        const double measured = timer.elapsed_seconds();
        const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - start;
        EXPECT_GT(measured, 0);
        // A GPU has a clock of its own.
        EXPECT_LE(measured, passed.count() * 1.1 + 1e-4);
    }
}

TEST_P(Images, ExplainCountsOnePassForAllThatCanShareIt) {
    const Image a(stream, {64, 64, 3}, u8);
    const auto stages = [](const std::string& text) {
        int count = 0;
        for (auto at = text.find("stage "); at != std::string::npos; at = text.find("\nstage ", at + 1)) {
            ++count;
        }
        return count;
    };
    EXPECT_EQ(stages(explain(stream, compare(a, px::flip(a, Flip::both)), mean_std(a), sqrt(a))), 1);
    EXPECT_EQ(stages(explain(stream, px::integral(a), px::sqr_integral(a))), 1);
    EXPECT_EQ(stages(explain(stream, normalize(a, {0, 1}))), 2);
}

}  // namespace
}  // namespace pixfuse::test
