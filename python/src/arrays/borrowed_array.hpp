#pragma once

// Borrowing the memory of any Python array.

#include <memory>
#include <optional>
#include <vector>

#include "arrays/framework.hpp"
#include "fused_call.hpp"

namespace pixfuse::python {

struct OwnedArray;

/// An array that a call reads or writes, and what keeps its memory alive. Release it only with the GIL.
struct BorrowedArray {
    BorrowedArray(nb::handle given, Argument argument);

    /// An array that pixfuse has just allocated `like` this, which needs fewer checks, and is writable.
    BorrowedArray(nb::handle given, const Array& like, Argument argument);

    /// The stream that orders the memory's uses and its release, if the producer names one.
    [[nodiscard]] std::optional<StreamHandle> home() const;

    /// Checks an array again before an expression is evaluated: its producer may have written or moved it since.
    void refresh(const char* operation);

    nb::object object;
    Framework* framework;
    Array array;
    bool may_be_on_host = false;  ///< Even if the other operands are on a GPU, as for boxes.
    OwnedArray* owned = nullptr;  ///< Set for a `pixfuse.Image`.

private:
    void read(Argument argument);
    void read_buffer(nb::handle exporter, Argument argument);
    void read_exchange(Argument argument);
    void read_torch_capsule(Argument argument);
    void read_dlpack(Argument argument);
    void read_capsule(Argument argument);
    void read_cuda_interface(const nb::dict& interface, Argument argument);

    std::uint64_t fused_call_ = FusedCall::id();  ///< The fused call that read the array, or 0.
    nb::object capsule_;
    std::optional<std::uintptr_t> stream_;
};

using BorrowedArrays = std::vector<std::shared_ptr<BorrowedArray>>;

}  // namespace pixfuse::python
