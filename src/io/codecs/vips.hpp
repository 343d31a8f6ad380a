#pragma once

// All that pixfuse asks of libvips: one loader, and one saver.

#include <vips/vips.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "formats.hpp"

namespace pixfuse::io {

struct VipsUnref {
    void operator()(void* object) const { g_object_unref(object); }
};

template <class T>
using VipsPtr = std::unique_ptr<T, VipsUnref>;

/// A file whose header one of libvips's loaders has read.
class VipsLoader {
public:
    /// `file` holds the contents of `input`, and must outlive this. `options` are libvips's, such as "page=2".
    VipsLoader(const Input& input, std::string_view file, const char* loader, const std::string& options = "");

    /// What each of the loaded pages holds.
    [[nodiscard]] Page page() const;
    [[nodiscard]] int pages_in_file() const;

    /// Decodes the loaded pages into a batch of that shape, on this thread. A one-channel view gets channel 0.
    void decode_into(const AnyView& pixels) const;

private:
    const Input& input_;
    VipsPtr<VipsImage> image_;
};

/// Why libvips wrote nothing. It does not name the file.
struct EncoderError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Encodes interleaved u8 or u16 pixels with no padding, and passes the whole file to `use`. Throws
/// `EncoderError`.
void vips_encode(const Image& image, const char* saver, const std::string& options, const AppendBytes& use);

}  // namespace pixfuse::io
