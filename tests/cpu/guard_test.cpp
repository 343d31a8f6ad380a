// Every row lies against a page that cannot be touched, so a loop that passes a row's end crashes.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>

#include "cpu/each_target.hpp"
#include "pixfuse/pixfuse.hpp"

namespace pixfuse::cpu {
namespace {

enum class Side : std::uint8_t { start, end };

class GuardedImage {
public:
    /// Pixels are `step` samples apart, and the samples that the last one has to spare lie in the guard.
    GuardedImage(Shape shape, DType dtype, int step, Side side) {
        const std::int64_t page = sysconf(_SC_PAGESIZE);
        const std::int64_t size = size_of(dtype);
        const std::int64_t row_bytes = ((shape.width - 1) * step + shape.channels) * size;
        const std::int64_t open = (row_bytes + page - 1) / page * page;
        bytes_ = page + shape.height * (open + page);
        memory_ = static_cast<std::byte*>(mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        for (std::int64_t y = 0; y < shape.height; ++y) {
            EXPECT_EQ(mprotect(memory_ + page + y * (open + page), open, PROT_READ | PROT_WRITE), 0);
        }
        view = {memory_ + page + (side == Side::end ? open - row_bytes : 0),
                dtype,
                shape,
                {open + page, step * size, size}};
    }

    GuardedImage(const GuardedImage&) = delete;
    GuardedImage& operator=(const GuardedImage&) = delete;
    ~GuardedImage() { munmap(memory_, bytes_); }

    AnyView view;

private:
    std::byte* memory_;
    std::size_t bytes_;
};

std::byte* sample_at(const AnyView& view, std::int64_t index) {
    const auto [pixel, channel] = std::div(index, std::int64_t{view.shape.channels});
    return static_cast<std::byte*>(view.data) + pixel / view.shape.width * view.strides.row +
           pixel % view.shape.width * view.strides.pixel + channel * view.strides.channel;
}

bool same_bits(const AnyView& a, const AnyView& b) {
    for (std::int64_t i = 0; i < a.shape.samples(); ++i) {
        if (std::memcmp(sample_at(a, i), sample_at(b, i), size_of(a.dtype)) != 0) {
            return false;
        }
    }
    return true;
}

/// Results are exact for small whole numbers, so they cannot depend on how a layout is tiled.
const std::vector<std::function<Expr(const Expr&)>>& operations() {
    static const std::vector<std::function<Expr(const Expr&)>> list{
        [](const Expr& x) { return x; },
        [](const Expr& x) { return flip(x, Flip::horizontal); },
        [](const Expr& x) { return transpose(x); },
        [](const Expr& x) { return flip(transpose(x), Flip::both) + 1; },
        [](const Expr& x) { return where(x > 3, x, 9); },
        [](const Expr& x) { return cast(sqrt(x) * 16, DType::u8); },
        [](const Expr& x) { return sqr_sum(x) + sum(x, {.mask = channel(x, 0)}); },
        [](const Expr& x) { return min_max(x).min + min_max(x).max; },
        [](const Expr& x) { return min_max_loc(x).max_loc.x; },
        [](const Expr& x) { return cast(mean_std(x).std, DType::s32); },
        [](const Expr& x) { return reduce(x, Reduction::sum, Over::height); },
        [](const Expr& x) { return reduce(x, Reduction::max, Over::width); },
        [](const Expr& x) { return histogram(x, 256, {0, 256}); },
        [](const Expr& x) { return integral(x); },
        [](const Expr& x) { return resize(x, {2, 19}); },
        [](const Expr& x) { return resize(x, {2, 2}, {.like = Like::opencv}); },
        [](const Expr& x) { return resize(x, {2, x.shape().width / 3 + 1}, {Filter::nearest}); },
        [](const Expr& x) { return resize(x, {1, x.shape().width / 2 + 1}, {.like = Like::opencv}); },
        [](const Expr& x) { return histogram(x, 64, {0, 64}, {.mask = channel(x, 0) > 30}); },
        [](const Expr& x) { return box_blur(x, 3); },
        [](const Expr& x) {
            std::vector<Expr> channels;
            for (int i = x.shape().channels - 1; i >= 0; --i) {
                channels.push_back(channel(x, i));
            }
            return merge(channels);
        },
        [](const Expr& x) {
            return resize(x, {1, std::max<std::int64_t>(x.shape().width / 2, 1)}, {Filter::area, Like::opencv});
        },
    };
    return list;
}

void expect_rows_kept_to(Shape shape, DType dtype, int step, Side side) {
    const Stream stream = Stream::cpu();
    std::vector<std::uint8_t> numbers(shape.samples());
    std::ranges::generate(numbers, [random = std::minstd_rand(shape.width)]() mutable { return random() % 100; });
    const Image dense = eval(stream, cast(AnyView::interleaved(numbers.data(), DType::u8, shape), dtype));
    const GuardedImage input(shape, dtype, step, side);
    eval_into(stream, input.view, dense);
    for (const auto& operation : operations()) {
        const Image expected = eval(stream, operation(dense));
        const GuardedImage output(expected.shape(), expected.dtype(), step, side);
        eval_into(stream, output.view, operation(input.view));
        ASSERT_TRUE(same_bits(output.view, expected.view()))
            << "operation " << &operation - operations().data() << " of " << shape.height << " x " << shape.width
            << " x " << shape.channels << " " << name_of(dtype) << " with step " << step;
    }
}

TEST(CpuGuardPages, NothingOutsideARowIsTouched) {
    on_each_target([] {
        int turn = 0;
        for (const DType dtype : {DType::u8, DType::s16, DType::f32, DType::f64}) {
            for (const auto& [channels, step] :
                 {std::pair{1, 1}, {1, 2}, {2, 2}, {3, 3}, {3, 4}, {4, 4}, {5, 5}, {6, 9}}) {
                for (const auto& [height, width] :
                     {std::pair{1, 1}, {1, 63}, {1, 65}, {17, 17}, {2, 257}, {2, 130}, {65, 67}}) {
                    const Side side = ++turn % 5 == 0 ? Side::start : Side::end;
                    expect_rows_kept_to({height, width, channels}, dtype, step, side);
                }
            }
        }
    });
}

TEST(CpuGuardPages, NothingOutsideACameraRowIsRead) {
    on_each_target([] {
        const Stream stream = Stream::cpu();
        const auto decoders = std::to_array<std::function<Expr(const Expr&)>>({
            [](const Expr& x) { return yuv({&x, 1}, YuvFormat::nv12, YuvMatrix::bt601, YuvRange::full); },
            [](const Expr& x) { return yuv({&x, 1}, YuvFormat::yuyv, YuvMatrix::bt601, YuvRange::full); },
            [](const Expr& x) { return unpack(x, PackedFormat::mono12p, x.shape().width / 3 * 2); },
        });
        for (const int width : {12, 48, 60, 72, 132, 264}) {
            std::vector<std::uint8_t> bytes(std::size_t{3} * width);
            std::ranges::generate(bytes, std::minstd_rand(width));
            const AnyView dense = AnyView::interleaved(bytes.data(), DType::u8, {3, width});
            const GuardedImage frame(dense.shape, DType::u8, 1, Side::end);
            eval_into(stream, frame.view, dense);
            for (const auto& decode : decoders) {
                EXPECT_TRUE(same_bits(eval(stream, decode(frame.view)).view(), eval(stream, decode(dense)).view()));
            }
        }
    });
}

}  // namespace
}  // namespace pixfuse::cpu
