// pixfuse.Summary and pixfuse.Totals.

#include "pixfuse/summary.hpp"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "arrays/ordering.hpp"
#include "binding/parameters.hpp"
#include "binding/work.hpp"
#include "module.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using Figures = Annotated<"typing.Any">;
using ImageLike = Parameter<Input>::Given;

template <class T>
Figures to_numpy(const std::vector<T>& values, const char* dtype = "float64") {
    return {nb::module_::import_("numpy").attr("frombuffer")(nb::bytearray(values.data(), values.size() * sizeof(T)),
                                                             dtype)};
}

void add_pixels(Summary& summary, const ImageLike& x, const ImageLike& mask, const LayoutName& layout,
                const StreamLike& stream) {
    Call call("Summary.add", layout.object);
    call.inherit_layout(x.object);
    const Expr pixels = call.image(x.object, "x");
    const Expr selected = call.mask(mask.object, "mask");
    const nb::object operands = call.wrap(pixels);
    const Work work(call.operation, operands);
    if (call.lazy()) {
        work.refresh();
    }
    // Other threads may use the summary while the GIL is released.
    Summary part = summary.new_part();
    Ordering(call.operation, work.device(), work.borrowed_arrays, stream.object).run([&](const Stream& ordered) {
        part.add(ordered, pixels, {selected});
    });
    summary.merge(part);
}

Annotated<"list[typing.Any]"> sums(const Totals& totals, ExactSum ChannelTotals::* which) {
    nb::list values;
    for (const ChannelTotals& channel : totals.channels) {
        const ExactSum& sum = channel.*which;
        values.append(has_exact_sums(totals.dtype)
                          ? checked(PyLong_FromString(fmt::format("{}", sum.integer()).c_str(), nullptr, 10))
                          : nb::float_(sum.value()));
    }
    return {values};
}

/// For integers of up to 16 bits the empty bins are included, so that a sample value can index the counts.
ChannelHistograms histograms_of(const Totals& totals) {
    ChannelHistograms occupied = totals.histograms();
    if (!has_exact_bins(totals.dtype)) {
        return occupied;
    }
    const int count = 1 << 8 * size_of(totals.dtype);
    const double lowest = is_signed_integer(totals.dtype) ? count / -2.0 : 0;
    ChannelHistograms all;
    for (int bin = 0; bin < count; ++bin) {
        all.bins.push_back({lowest + bin, lowest + bin});
    }
    for (const std::vector<std::int64_t>& channel : occupied.counts) {
        std::vector<std::int64_t>& counts = all.counts.emplace_back(count);
        for (std::size_t i = 0; i < channel.size(); ++i) {
            counts[static_cast<std::size_t>(occupied.bins[i].low - lowest)] = channel[i];
        }
    }
    return all;
}

Figures counts_of(const Totals& totals) {
    const ChannelHistograms histograms = histograms_of(totals);
    std::vector<std::int64_t> counts;
    for (const std::vector<std::int64_t>& channel : histograms.counts) {
        counts.insert(counts.end(), channel.begin(), channel.end());
    }
    return {to_numpy(counts, "int64").object.attr("reshape")(totals.channels.size(), histograms.bins.size())};
}

Figures bin_values(const Totals& totals) {
    std::vector<double> values;
    for (const auto [low, high] : histograms_of(totals).bins) {
        values.push_back(low == high ? low : std::midpoint(low, high));
    }
    return to_numpy(values);
}

/// What a summary and each of its totals both have.
template <class T>
void bind_figures(nb::class_<T>& type) {
    type.def_prop_ro(
        "mean", [](const T& self) { return to_numpy(self.mean()); }, "Each channel's mean, in sample units.");
    type.def_prop_ro("std", [](const T& self) { return to_numpy(self.std()); }, "The deviation of all the pixels.");
    type.def_prop_ro("min", [](const T& self) { return to_numpy(self.min()); }, "Each channel's smallest sample.");
    type.def_prop_ro("max", [](const T& self) { return to_numpy(self.max()); }, "Each channel's largest sample.");
    type.def(
        "percentile", [](const T& self, double percent) { return to_numpy(self.percentile(percent)); }, "percent"_a,
        "Each channel's percentile. It is NumPy's up to 65,536 distinct values, and then within `percentile_error`.");
    type.def(
        "percentile_error", [](const T& self, double percent) { return to_numpy(self.percentile_error(percent)); },
        "percent"_a, "The most by which each channel's `percentile` can be off.");
}

void bind_totals(nb::module_& module) {
    nb::class_<Totals> type(module, "Totals", "What a `Summary` holds of the images of one dtype.");
    bind_figures(type);
    type.def_prop_ro("dtype", [](const Totals& self) { return Any{python_dtype(self.dtype)}; })
        .def_prop_ro("channels", [](const Totals& self) { return self.channels.size(); })
        .def_ro("images", &Totals::images)
        .def_ro("pixels", &Totals::pixels)
        .def_prop_ro(
            "sum", [](const Totals& self) { return sums(self, &ChannelTotals::sum); },
            "Each channel's sum: an exact int for integers of up to 32 bits, and otherwise a float.")
        .def_prop_ro(
            "sqr_sum", [](const Totals& self) { return sums(self, &ChannelTotals::sqr_sum); },
            "The same of the squares.")
        .def_prop_ro(
            "histogram", counts_of,
            "The samples in each bin, as (channels, bins). Past 16 bits and for floats, empty bins are left out.")
        .def_prop_ro("bin_values", bin_values, "The sample value at the middle of each bin.")
        .def("__repr__", [](const Totals& self) {
            return fmt::format("<pixfuse.Totals of {} images, {} x {}>", self.images, python_name(self.dtype),
                               self.channels.size());
        });
}

Summary load_summary(const std::filesystem::path& path) {
    // Python reads it, so that a missing file is a FileNotFoundError and a damaged one a ValueError.
    const nb::object file = nb::cast(path);
    const auto text = nb::cast<nb::bytes>(file.attr("read_bytes")());
    return Summary::from_json({text.c_str(), text.size()}, show(nb::str(file)));
}

}  // namespace

void bind_summary(nb::module_& module) {
    bind_totals(module);
    nb::class_<Summary> type(module, "Summary", R"(Counts, moments, extremes and histograms of any number of images.

Totals add without rounding, so any order, thread count or sharding gives the same answer. `mean`, `std`, `min`,
`max` and `percentile` pool the images of one dtype: where channel counts differ, grey counts as R = G = B and
alpha is left out. With several dtypes they raise ValueError; use `depths` or `unit`.)");
    bind_figures(type);
    type.def(nb::init<>())
        .def("add", add_pixels, "x"_a, nb::kw_only(), "mask"_a = nb::none(), "layout"_a = nb::none(),
             "stream"_a = nb::none(), "Add an image, a batch or an expression, on either device, and wait for it.")
        .def(
            "merge", [](Summary& self, const Summary& other) -> Summary& { return self.merge(other), self; }, "other"_a,
            nb::rv_policy::none, "Add the images of `other` to this summary, and return it. An overlap is refused.")
        .def_prop_ro("images", &Summary::images)
        .def_prop_ro("pixels", &Summary::pixels, "How many were selected.")
        .def_prop_ro("groups", &Summary::groups, nb::rv_policy::copy, "The totals of each dtype and channel count.")
        .def_prop_ro("depths", &Summary::depths, nb::rv_policy::move, "The groups of each dtype, pooled.")
        .def(
            "unit",
            [](const Summary& self, std::optional<double> data_range) {
                const auto [mean, deviation] = self.unit(data_range);
                return Annotated<"pixfuse._types.MeanStd">{record("MeanStd")(to_numpy(mean), to_numpy(deviation))};
            },
            "data_range"_a = nb::none(), R"(The mean and deviation of all depths together, on the 0..1 scale.

Parameters
----------
data_range : float, optional
    The value that is 1 in images that are not uint8 or bool. By default an integer dtype's largest, or 1.0.)")
        .def("save", &Summary::save, "path"_a, "Write versioned JSON. The file appears whole or not at all.")
        .def_static("load", load_summary, "path"_a, "Read a saved summary. A damaged or newer one is a ValueError.")
        .def("to_json", &Summary::to_json, "The text that `save` writes.")
        .def_static(
            "from_json", [](const std::string& text) { return Summary::from_json(text); }, "text"_a,
            "The summary that `to_json` gave.")
        .def("__getstate__", &Summary::to_json)
        .def("__setstate__",
             [](Summary& self, const std::string& text) { new (&self) Summary(Summary::from_json(text)); })
        .def("__repr__", [](const Summary& self) {
            return fmt::format("<pixfuse.Summary of {} images, {} pixels>", self.images(), self.pixels());
        });
}

}  // namespace pixfuse::python
