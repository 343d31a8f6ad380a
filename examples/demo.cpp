// Inspects a part against its golden image, on the CPU and on the GPU if there is one.
//
//     pixfuse-demo                   a 4K scene that it draws
//     pixfuse-demo PART GOLDEN       two image files of one size

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string_view>
#include <vector>

#include "pixfuse/io.hpp"
#include "pixfuse/pixfuse.hpp"

namespace px = pixfuse;

namespace {

struct Scene {
    px::Image part;
    px::Image golden;
    px::Image mask;
    int tolerance = 0;
};

/// A gear on a dark belt. The part has sensor noise, a scratch, and a speck on the belt that the mask leaves out.
Scene draw_scene() {
    const px::Stream cpu = px::Stream::cpu();
    const px::Shape shape{.height = 2160, .width = 3840};
    const px::Image golden(cpu, shape, px::DType::u8);
    const px::Image part(cpu, shape, px::DType::u8);
    const auto golden_at = golden.view<std::uint8_t>();
    const auto part_at = part.view<std::uint8_t>();
    std::minstd_rand noise(1);
    for (int y = 0; y < shape.height; ++y) {
        for (int x = 0; x < shape.width; ++x) {
            const double radius = std::sqrt((x - 1920.0) * (x - 1920) + (y - 1080.0) * (y - 1080));
            const bool is_tooth = radius >= 900 && radius < 1000 && std::sin(24 * std::atan2(y - 1080, x - 1920)) > 0;
            const int level = is_tooth || (radius > 200 && radius < 900) ? 200 - static_cast<int>(radius / 16) : 8;
            golden_at(y, x) = level;
            part_at(y, x) = level + static_cast<int>(noise() % 7) - 3;
        }
    }
    for (int i = 0; i < 300; ++i) {
        part_at(600 + i / 3, 2100 + i) -= 90 - std::abs(i - 150) / 3;
    }
    px::eval_into(cpu, part.crop({.x = 100, .y = 100, .width = 20, .height = 20}), 255);
    fmt::print("A drawn gear with a scratch, against its golden image. The mask selects the gear.\n");
    return {part, golden, px::eval(cpu, golden > 16), 8};
}

Scene read_scene(const char* part_path, const char* golden_path) {
    const px::Image part = px::read(part_path);
    const px::Image golden = px::read(golden_path);
    if (part.shape() != golden.shape() || part.batch() > 1) {
        throw px::InvalidArgument(fmt::format(
            "the files need one page each, one size and the same channels, but hold {} of {} x {} x {} and {} of {} x "
            "{} x {}",
            part.batch(), part.width(), part.height(), part.channels(), golden.batch(), golden.width(), golden.height(),
            golden.channels()));
    }
    const px::Image everything(px::Stream::cpu(), {golden.height(), golden.width()}, px::DType::boolean);
    px::eval_into(px::Stream::cpu(), everything, true);
    fmt::print("{} against {}.\n", part_path, golden_path);
    return {part, golden, everything, 0};
}

/// Runs `pass` once, which plans and compiles it, and then times it.
template <class Pass>
auto timed(const px::Stream& stream, std::string_view name, const Pass& pass) {
    constexpr int rounds = 5, calls = 10;
    px::Timer timer(stream);
    auto result = pass();
    const double first = timer.elapsed_seconds();
    double best = first;
    for (int round = 0; round < rounds; ++round) {
        timer.restart();
        for (int call = 0; call < calls; ++call) {
            result = pass();
        }
        best = std::min(best, timer.elapsed_seconds() / calls);
    }
    fmt::print("  {}: {:.1f} us (first call {:.1f} ms)\n", name, best * 1e6, first * 1e3);
    return result;
}

/// Prints the inspection on `stream`, and returns its numbers.
std::vector<double> inspect(const px::Stream& stream, const Scene& scene) {
    const px::Image part = scene.part.to(stream);
    const px::Image golden = scene.golden.to(stream);
    const px::Image mask = scene.mask.to(stream);

    const auto [inf, l1, l2] = timed(stream, "masked Inf, L1 and L2, one pass", [&] {
        return px::eval(stream, px::norm_diff(part, golden, px::Norm::inf, {.mask = mask}),
                        px::norm_diff(part, golden, px::Norm::l1, {.mask = mask}),
                        px::norm_diff(part, golden, px::Norm::l2, {.mask = mask}));
    });
    fmt::print("    Inf {:.10g}, L1 {:.10g}, L2 {:.10g}\n", inf.value(), l1.value(), l2.value());

    const auto [found, moments] = timed(stream, "defects and statistics, one pass", [&] {
        return px::eval(stream, px::compare(part, golden, {.mask = mask, .tolerance = scene.tolerance}),
                        px::mean_std(part, {.mask = mask}));
    });
    fmt::print("    {:.0f} of {:.0f} pixels are off by more than {}", found.differing.value(), found.pixels.value(),
               scene.tolerance);
    if (found.differing.value() > 0) {
        fmt::print("; the worst is at x = {:.0f}, y = {:.0f}", found.worst.x.value(), found.worst.y.value());
    }
    fmt::print("\n    mean {:.3f}; deviation {:.3f}\n", fmt::join(moments.mean.values(), ", "),
               fmt::join(moments.std.values(), ", "));
    return {inf.value(), l1.value(), l2.value(), found.differing.value(), found.worst.x.value(), found.worst.y.value()};
}

/// Totals of floats may differ between devices in their last digits.
bool agree(double a, double b) { return a == b || std::abs(a - b) <= 1e-12 * a || (std::isnan(a) && std::isnan(b)); }

int demonstrate(const Scene& scene) {
    fmt::print("{} x {} x {}, {}\n", scene.part.width(), scene.part.height(), scene.part.channels(),
               px::name_of(scene.part.dtype()));
    const px::CpuInfo cpu = px::cpu_info();
    fmt::print("\nCPU ({}, {} threads)\n", cpu.simd, cpu.threads);
    const std::vector<double> on_cpu = inspect(px::Stream::cpu(), scene);

    const px::CudaInfo cuda = px::cuda_info();
    if (!cuda.problem.empty()) {
        fmt::print("\nGPU\n  {}\n", cuda.problem);
        return 0;
    }
    const px::Stream gpu = px::Stream::best();
    fmt::print("\nGPU ({})\n", cuda.gpus.at(gpu.device().index).name);
    const bool same = std::ranges::equal(on_cpu, inspect(gpu, scene), agree);
    fmt::print("\nThe CPU and the GPU {}.\n", same ? "agree" : "DISAGREE");
    return same ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 1 && count != 3) {
        fmt::print(stderr, "Usage: pixfuse-demo [PART GOLDEN]\nInspects two image files, or a scene that it draws.\n");
        return 2;
    }
    try {
        return demonstrate(count == 3 ? read_scene(arguments[1], arguments[2]) : draw_scene());
    } catch (const px::Error& error) {
        fmt::print(stderr, "pixfuse-demo: {}\n", error.what());
        return 2;
    }
}
