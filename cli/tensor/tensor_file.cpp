#include "tensor/tensor_file.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/memory_budget.hpp"
#include "common/ordered_pool.hpp"
#include "common/outputs.hpp"
#include "common/progress.hpp"
#include "common/stop_signal.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/file.hpp"
#include "pixfuse/layout.hpp"

namespace pixfuse::cli {
namespace {

/// Version 1.0 of the format: a Python literal, padded so that the samples begin at a multiple of 64 bytes.
/// NumPy puts a comma after the last field. Leaving it out is how `check_outputs` tells this file from one of NumPy's.
std::string npy_header(DType dtype, const std::vector<std::int64_t>& shape) {
    constexpr std::string_view magic{"\x93NUMPY\x01\x00", 8};
    std::string fields = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                     is_float(dtype) ? "<f" : "|u", size_of(dtype), fmt::join(shape, ", "));
    fields.append(63 - (magic.size() + 2 + fields.size()) % 64, ' ').push_back('\n');
    return std::string(magic) + static_cast<char>(fields.size() % 256) + static_cast<char>(fields.size() / 256) +
           fields;
}

/// What the network will see: the same pixels, before the mean and std.
Preset as_picture(Preset recipe) {
    recipe.options.dtype = DType::u8;
    recipe.options.mean = recipe.options.std = {};
    return recipe;
}

class TensorWriter {
public:
    explicit TensorWriter(const TensorJob& job)
        : job_(job), recipe_(resolve(job.settings)), item_{recipe_.size.height, recipe_.size.width, job.gray ? 1 : 3} {
        // A wrong option is then refused at once, and is not blamed on the first file.
        const Image pixel(Stream::cpu(), {1, 1, item_.channels}, job.settings.data_range ? DType::f32 : DType::u8);
        static_cast<void>(to_tensor(pixel, recipe_.size, recipe_.options));
        if (item_.height * item_.width > default_max_pixels) {
            throw InvalidArgument(fmt::format("--size {}x{} is more than 2^30 pixels", item_.height, item_.width));
        }
        streams_ = job.inputs.worker_streams(job.paths.size());
        result_.device = streams_.front().device();
        result_.shape = {std::ssize(job.paths), item_.height, item_.width};
        result_.shape.insert(result_.shape.begin() + (job.channels_last ? 3 : 1), item_.channels);
    }

    TensorFile write() {
        catch_stop_signals();
        replace_file_in_parts(job_.output, [&](const AppendBytes& append) {
            append(npy_header(recipe_.options.dtype, result_.shape));
            append_items(append);
            if (job_.preview) {
                write_picture(*job_.preview, contact_sheet(), OutputKind::preview);
            }
        });
        return result_;
    }

private:
    struct Item {
        Image samples;  ///< In the file's order.
        std::optional<Image> picture;
        Size source;
        DType depth;
    };

    void append_items(const AppendBytes& append) {
        ProgressLine progress(job_.paths.size());
        DType depth{};
        const auto take = [&](std::size_t index, const Item& item) {
            depth = index == 0 ? item.depth : depth;
            if (item.depth != depth && recipe_.options.data_range) {
                throw InvalidArgument(
                    fmt::format("the depths differ, so no data range suits both: '{}' is {}, and '{}' is {}",
                                job_.paths.front(), name_of(depth), job_.paths[index], name_of(item.depth)));
            }
            append({static_cast<const char*>(item.samples.view().data),
                    static_cast<std::size_t>(item_.samples() * size_of(recipe_.options.dtype))});
            if (item.picture) {
                pictures_.push_back(*item.picture);
            }
            result_.placements.push_back(
                placement(item.source, recipe_.size, recipe_.options.fit, recipe_.options.short_side));
        };
        run_in_order(
            job_.paths.size(), streams_.size(),
            [&](std::size_t index, std::size_t thread) { return convert(index, streams_[thread]); }, take,
            [&] {
                progress.show(result_.placements.size(), 0);
                return stop_signal == 0;
            });
        if (stop_signal != 0) {
            throw Error(fmt::format("interrupted, so '{}' was not written", job_.output));
        }
    }

    Item convert(std::size_t index, const Stream& stream) {
        const std::string& path = job_.paths[index];
        MemoryBudget::Lease lease(budget_);
        const Picture picture = job_.inputs.read_picture(path, [&](std::int64_t bytes) { lease.take(bytes); });
        const Image& image = picture.pages;
        if (image.batch() != 1) {
            throw InvalidArgument(fmt::format("'{}' has {} pages: choose one with --page", path, image.batch()));
        }
        if (const int colours = image.channels() - (picture.has_alpha ? 1 : 0); colours != 1 && colours != 3) {
            throw InvalidArgument(
                fmt::format("'{}' has {} channels that are not alpha, so it is not grey or RGB", path, colours));
        }
        Preset recipe = recipe_;
        recipe.options.data_range = recipe_.options.data_range ? recipe_.options.data_range : picture.data_range;
        if (image.dtype() != DType::u8 && !recipe.options.data_range) {
            throw InvalidArgument(fmt::format("'{}' is {}, so it needs --data-range: for example 4095 for 12-bit data",
                                              path, name_of(image.dtype())));
        }
        const Expr pixels = colours_of(image.to(stream));
        Item item{
            evaluate(stream, pixels, recipe, !job_.channels_last), {}, {image.height(), image.width()}, image.dtype()};
        if (job_.preview && index < max_previewed) {
            item.picture = evaluate(stream, pixels, as_picture(recipe), false);
        }
        return item;
    }

    [[nodiscard]] Expr colours_of(const Image& image) const {
        if (image.channels() > 2) {
            return job_.gray ? gray(image) : Expr(image);
        }
        const Expr grey = channel(image, 0);
        return job_.gray ? grey : merge({grey, grey, grey});
    }

    /// Gives dense memory on the CPU.
    [[nodiscard]] Image evaluate(const Stream& stream, const Expr& pixels, const Preset& recipe, bool planar) const {
        const DType dtype = recipe.options.dtype;
        const Image memory(stream, item_, dtype);
        const AnyView planes = AnyView::planar(memory.view().data, dtype, item_, {.device = stream.device()});
        eval_into(stream, planar ? memory.share(planes) : memory, to_tensor(pixels, recipe.size, recipe.options));
        return memory.to(Stream::cpu());
    }

    /// The pictures in rows, edge to edge.
    [[nodiscard]] Image contact_sheet() const {
        const std::int64_t count = std::ssize(pictures_);
        const auto columns = static_cast<std::int64_t>(std::ceil(std::sqrt(count)));
        const std::int64_t rows = (count + columns - 1) / columns;
        Image sheet(Stream::cpu(), {rows * item_.height, columns * item_.width, item_.channels}, DType::u8);
        eval_into(Stream::cpu(), sheet, 0);
        for (std::int64_t i = 0; i < count; ++i) {
            const Box cell{i % columns * item_.width, i / columns * item_.height, item_.width, item_.height};
            copy(Stream::cpu(), sheet.crop(cell), pictures_[i]);
        }
        return sheet;
    }

    const TensorJob& job_;
    Preset recipe_;
    Shape item_;
    std::vector<Stream> streams_;
    MemoryBudget budget_{decoded_bytes_at_once};
    std::vector<Image> pictures_;
    TensorFile result_;
};

}  // namespace

TensorFile write_tensor_file(const TensorJob& job) {
    try {
        return TensorWriter(job).write();
    } catch (const Error&) {
        // The partial file is gone by now, and a shell stops its loop only if the signal ends the program.
        if (stop_signal != 0) {
            std::raise(stop_signal);
        }
        throw;
    }
}

}  // namespace pixfuse::cli
