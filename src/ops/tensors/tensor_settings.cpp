#include "pixfuse/tensor_settings.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ops/geometry/resize.hpp"

namespace pixfuse {

Preset resolve(const TensorSettings& settings) {
    if (!settings.size && !settings.preset) {
        fail("to_tensor", "it needs a size or a preset");
    }
    const Preset base = settings.preset ? preset(*settings.preset) : Preset{};
    const Size size = settings.size.value_or(base.size);
    ops::check_size("to_tensor", "the size", size);

    TensorOptions options{.fit = settings.fit.value_or(base.options.fit),
                          .short_side = settings.short_side,
                          .pad = settings.pad,
                          .mean = settings.mean,
                          .std = settings.std,
                          .data_range = settings.data_range,
                          .swap_rb = settings.swap_rb,
                          .dtype = settings.dtype,
                          .filter = settings.filter.value_or(base.options.filter),
                          .like = settings.like,
                          .antialias = settings.antialias};
    if (!options.short_side && base.options.short_side && options.fit == Fit::crop) {
        options.short_side = *base.options.short_side * std::max(size.height, size.width) / base.size.height;
    }
    if (options.dtype != DType::u8) {
        options.mean = settings.mean.empty() ? base.options.mean : settings.mean;
        options.std = settings.std.empty() ? base.options.std : settings.std;
    }
    return {size, options};
}

}  // namespace pixfuse
