#include "timing/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"

namespace bench {
namespace {

constexpr std::int64_t most_samples = 9'000'000;

/// Every `step`-th row, ending with the last.
px::AnyView thin_out(px::AnyView view, std::int64_t step) {
    const std::int64_t last = view.shape.height - 1;
    view.data = static_cast<std::byte*>(view.data) + last % step * view.strides.row;
    view.shape.height = last / step + 1;
    view.strides.row *= step;
    return view;
}

void compare(const px::Stream& stream, px::AnyView ours, px::AnyView theirs, Tolerance tolerance, std::size_t result) {
    if (ours.shape != theirs.shape) {
        throw std::runtime_error(fmt::format("result {} has another shape", result));
    }
    const std::int64_t margin = tolerance.margin;
    if (margin > 0) {
        const px::Box inside{margin, margin, ours.shape.width - 2 * margin, ours.shape.height - 2 * margin};
        ours = ours.crop(inside);
        theirs = theirs.crop(inside);
    }
    const std::int64_t step = ours.shape.samples() / most_samples + 1;
    const px::Image our_rows = download(stream, thin_out(ours, step));
    const px::Image their_rows = download(stream, thin_out(theirs, step));
    const px::AnyView& a = our_rows.view();
    const px::AnyView& b = their_rows.view();
    const std::int64_t samples = a.shape.samples();
    if (a.dtype == b.dtype && std::memcmp(a.data, b.data, samples * px::size_of(a.dtype)) == 0) {
        return;
    }
    const bool floats = px::is_float(a.dtype);
    const auto [our_values, their_values] =
        px::eval(px::Stream::cpu(), px::cast(a, px::DType::f64), px::cast(b, px::DType::f64));
    for (std::int64_t i = 0; i < samples; ++i) {
        const double mine = static_cast<const double*>(our_values.view().data)[i];
        const double other = static_cast<const double*>(their_values.view().data)[i];
        const bool same = mine == other || (std::isnan(mine) && std::isnan(other));
        const double allowed = floats ? tolerance.relative * std::max(std::abs(other), 1.0) : tolerance.levels;
        if (!same && !(std::abs(mine - other) <= allowed)) {
            const std::int64_t pixel = i / a.shape.channels;
            const std::int64_t y = pixel / a.shape.width % a.shape.height * step + (ours.shape.height - 1) % step;
            throw std::runtime_error(fmt::format("result {} at ({}, {}) is {}, where pixfuse gives {}", result,
                                                 pixel % a.shape.width + margin, y + margin, other, mine));
        }
    }
}

}  // namespace

px::Image download(const px::Stream& stream, const px::AnyView& view) {
    const px::Stream cpu = px::Stream::cpu();
    px::Image image(cpu, view.shape, view.dtype);
    px::copy(view.device.is_cuda() ? stream : cpu, image.view(), view);
    return image;
}

void require_agreement(const px::Stream& stream, Views ours, Views theirs, Tolerance tolerance) {
    for (std::size_t i = 0; i < theirs.size(); ++i) {
        compare(stream, ours[i], theirs[i], tolerance, i);
    }
}

void require_agreement_with_cpu(const px::Stream& stream, const Case& test, Views inputs, Views ours,
                                double f64_tolerance) {
    std::vector<px::Image> copies;
    for (const px::AnyView& input : inputs) {
        copies.push_back(download(stream, input));
    }
    const std::vector<px::Image> expected = px::eval_all(px::Stream::cpu(), test.build(results_of(copies, {})));
    require_agreement(stream, ours, results_of(expected, {}),
                      {.relative = px::size_of(ours[0].dtype) < 8 ? 2e-6 : f64_tolerance});
}

}  // namespace bench
