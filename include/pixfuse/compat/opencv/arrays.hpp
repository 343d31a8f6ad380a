#pragma once

// The parameter types. `cv::InputArray` and `cv::OutputArray` cannot be extended to a new matrix class, so these types
// accept the same arguments, and `cvcompat::GpuMat` too. Like them, they borrow their argument for one call.

#include <concepts>
#include <opencv2/core.hpp>
#include <optional>
#include <type_traits>
#include <utility>

namespace pixfuse::cvcompat {

class GpuMat;

namespace detail {

struct Input {
    /// No array.
    Input() = default;
    Input(const GpuMat& matrix) : ours(&matrix) {}
    Input(double value) : number(value) {}

    template <class T>
        requires(std::is_class_v<T> && std::convertible_to<const T&, cv::InputArray>)
    Input(const T& array) : theirs(array) {}

    const GpuMat* ours = nullptr;
    std::optional<double> number;
    cv::_InputArray theirs;
    mutable cv::Mat held;  ///< The pixels of a `cv::UMat` are on the host only while this header lives.
};

struct Output {
    Output(GpuMat& matrix) : ours(&matrix), resizable(&matrix) {}

    /// A region such as `image(rect)`, whose size and type must be the result's.
    Output(const GpuMat& matrix) : ours(&matrix) {}

    template <class T>
        requires std::convertible_to<T&&, cv::OutputArray>
    Output(T&& array) : theirs(std::forward<T>(array)) {}  // NOLINT(bugprone-forwarding-reference-overload)

    const GpuMat* ours = nullptr;
    GpuMat* resizable = nullptr;
    cv::_OutputArray theirs;
};

/// The names differ from OpenCV's, so that a program can have `using` directives for both namespaces.
using In = const Input&;
using Out = const Output&;

}  // namespace detail
}  // namespace pixfuse::cvcompat
