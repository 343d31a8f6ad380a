#pragma once

#include <cstdint>
#include <type_traits>

#include "pixfuse/device.hpp"
#include "pixfuse/dtype.hpp"
#include "pixfuse/geometry.hpp"

#ifdef __CUDACC__
#define PIXFUSE_HOST_DEVICE __host__ __device__
#else
#define PIXFUSE_HOST_DEVICE
#endif

namespace pixfuse {

/// Signed distances in bytes. Each is a multiple of the sample size; 0 repeats a value.
struct Strides {
    std::int64_t row = 0;
    std::int64_t pixel = 0;
    std::int64_t channel = 0;
    std::int64_t batch = 0;

    friend constexpr bool operator==(const Strides&, const Strides&) = default;
};

/// How an image lies in the memory given to `AnyView::interleaved` or `AnyView::planar`.
struct MemoryOptions {
    Device device = Device::cpu();
    std::int64_t pitch = 0;   ///< Bytes from one row to the next; 0 for no padding.
    std::int64_t bytes = -1;  ///< The size of the buffer, if known: one that is too small is refused.
};

/// Borrowed pixels of any dtype and layout. `data` addresses channel 0 of the top left pixel of the first image.
/// The fields may be filled in directly; they are checked when the view is used.
struct AnyView {
    void* data = nullptr;
    DType dtype = DType::u8;
    Shape shape{};
    Strides strides{};
    Device device{};
    bool read_only = false;

    /// N x H x W x C memory. A pointer to const gives a read-only view.
    static AnyView interleaved(void* data, DType dtype, Shape shape, MemoryOptions options = {});
    static AnyView interleaved(const void* data, DType dtype, Shape shape, MemoryOptions options = {});

    /// N x C x H x W memory. A pointer to const gives a read-only view.
    static AnyView planar(void* data, DType dtype, Shape shape, MemoryOptions options = {});
    static AnyView planar(const void* data, DType dtype, Shape shape, MemoryOptions options = {});

    /// These copy nothing. A box, channel or item that is not wholly inside the view is refused.
    [[nodiscard]] AnyView crop(Box box) const;
    [[nodiscard]] AnyView flip(Flip flip) const;
    [[nodiscard]] AnyView transpose() const;
    [[nodiscard]] AnyView channel(int first, int count = 1) const;
    [[nodiscard]] AnyView item(std::int64_t first, std::int64_t count = 1) const;

    friend constexpr bool operator==(const AnyView&, const AnyView&) = default;
};

namespace detail {
void check_typed_view(const AnyView& view, DType dtype, int channels, bool writes);
}

/// The typed, const-correct form of a view. A `__global__` kernel can take it by value.
template <class T, int C = 1>
class View {
    static_assert(C >= 1 && C <= max_channels);

public:
    View() = default;

    /// Interleaved memory.
    View(T* data, std::int64_t height, std::int64_t width, MemoryOptions options = {})
        : view_(AnyView::interleaved(data, dtype_of<T>, {height, width, C}, options)) {}

    /// Refuses another dtype or channel count, and a read-only view unless T is const.
    explicit View(const AnyView& view) : view_(view) {
        detail::check_typed_view(view, dtype_of<T>, C, !std::is_const_v<T>);
        view_.read_only = std::is_const_v<T>;
    }

    template <class U>
        requires std::is_same_v<const U, T>
    View(const View<U, C>& other) : View(other.any()) {}

    /// The sample at row `y` and column `x`. Not checked.
    PIXFUSE_HOST_DEVICE T& operator()(std::int64_t y, std::int64_t x, int channel = 0, std::int64_t item = 0) const {
        const Strides& by = view_.strides;
        return *reinterpret_cast<T*>(static_cast<char*>(view_.data) + item * by.batch + y * by.row + x * by.pixel +
                                     channel * by.channel);
    }

    [[nodiscard]] PIXFUSE_HOST_DEVICE T* data() const { return static_cast<T*>(view_.data); }
    [[nodiscard]] PIXFUSE_HOST_DEVICE std::int64_t height() const { return view_.shape.height; }
    [[nodiscard]] PIXFUSE_HOST_DEVICE std::int64_t width() const { return view_.shape.width; }
    [[nodiscard]] PIXFUSE_HOST_DEVICE std::int64_t batch() const { return view_.shape.batch; }
    [[nodiscard]] PIXFUSE_HOST_DEVICE std::int64_t pitch() const { return view_.strides.row; }

    [[nodiscard]] View crop(Box box) const { return View(view_.crop(box)); }
    [[nodiscard]] View flip(Flip flip) const { return View(view_.flip(flip)); }
    [[nodiscard]] View transpose() const { return View(view_.transpose()); }
    [[nodiscard]] View<T, 1> channel(int index) const { return View<T, 1>(view_.channel(index)); }
    [[nodiscard]] const AnyView& any() const { return view_; }

private:
    AnyView view_{.dtype = dtype_of<T>, .shape = {.channels = C}, .read_only = std::is_const_v<T>};
};

}  // namespace pixfuse
