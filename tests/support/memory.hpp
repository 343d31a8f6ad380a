#pragma once

// Images in every layout, on any device, with a copy on the host.

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pixfuse/expr.hpp"
#include "support/reference/array.hpp"

namespace pixfuse::test {

enum class Layout : std::uint8_t {
    packed,
    pitched,  ///< Rows have three samples to spare.
    aligned,  ///< Rows are a multiple of 256 bytes apart.
    planar,
    planar_pitched,
    mirrored,
    upside_down,  ///< The batch runs backwards too.
    transposed,
    rotated,  ///< Transposed, pitched and mirrored.
    channel_slice,
    reversed_channels,
    sparse,  ///< Gaps between the channels, and wide ones between the pixels.
};

inline constexpr std::array all_layouts{Layout::packed,        Layout::pitched,           Layout::aligned,
                                        Layout::planar,        Layout::planar_pitched,    Layout::mirrored,
                                        Layout::upside_down,   Layout::transposed,        Layout::rotated,
                                        Layout::channel_slice, Layout::reversed_channels, Layout::sparse};

std::string describe(Layout layout);

struct Placement {
    Layout layout = Layout::packed;
    int offset = 0;  ///< Samples from an aligned address.
};

class Memory {
public:
    /// Its gaps and guards hold values that would spoil a result. Under AddressSanitizer, which sees any read past it,
    /// it has no guards.
    static Memory input(const Stream& stream, const Array& values, Placement placement = {});

    /// Filled with, and surrounded by, guard bytes.
    static Memory output(const Stream& stream, DType dtype, Shape shape, Placement placement = {});

    /// The pixels on the device.
    [[nodiscard]] const AnyView& view() const { return view_; }
    [[nodiscard]] Expr expr() const { return {view_, block_}; }

    /// A sample of the host's copy.
    [[nodiscard]] std::byte* at(Index index) {
        const Strides& by = view_.strides;
        return bytes_.data() + origin_ + index.item * by.batch + index.y * by.row + index.x * by.pixel +
               index.channel * by.channel;
    }

    /// All of the host's copy, gaps and guards too.
    [[nodiscard]] std::vector<std::byte>& bytes() { return bytes_; }

    void upload();

    /// What the device holds now, laid out as `bytes()`.
    [[nodiscard]] std::vector<std::byte> download() const;

    /// Empty if the device holds `want` and the bytes around it have not changed; otherwise what is wrong.
    [[nodiscard]] std::string check(const Array& want);

    /// Whether the bytes before and after the image have not changed.
    [[nodiscard]] bool guards_hold() const;

    /// Whether the device still holds exactly `bytes()`.
    [[nodiscard]] bool unchanged() const { return download() == bytes_; }

    [[nodiscard]] std::string describe() const;

private:
    Memory(const Stream& stream, DType dtype, Shape shape, Placement placement, int guard, std::byte fill);

    Stream stream_;
    Placement placement_;
    std::vector<std::byte> bytes_;
    std::shared_ptr<Image> block_;
    std::int64_t origin_ = 0;
    std::int64_t first_ = 0;
    std::int64_t guard_ = 0;
    AnyView view_;
};

/// Gives new images and scratch exactly the bytes that they ask for, uninitialised and between guards.
class GuardedAllocator final : public Allocator {
public:
    /// Blocks start `offset` bytes from an aligned address.
    GuardedAllocator(Stream stream, int offset) : stream_(std::move(stream)), offset_(offset) {}

    void* allocate(std::size_t bytes, NativeStream stream) override;
    void deallocate(void* data, std::size_t bytes, NativeStream stream) noexcept override;

    /// Of the blocks that have been released.
    [[nodiscard]] const std::string& faults() const { return faults_; }

private:
    Stream stream_;
    int offset_;
    std::map<void*, Memory> blocks_;
    std::string faults_;
};

/// The values of an image on any device.
Array read_back(const Image& image);

}  // namespace pixfuse::test
