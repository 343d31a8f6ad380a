#pragma once

#include <initializer_list>
#include <utility>

#include "pixfuse/eval.hpp"

namespace pixfuse {

/// A function from images and numbers to an expression, a group or a tuple of them, compiled ahead of its use.
/// Arguments of other sizes compile nothing more; another dtype, channel count or layout compiles on first use.
template <class Function>
class Plan {
public:
    Plan(Stream stream, Function function) : stream_(std::move(stream)), function_(std::move(function)) {}

    /// The scratch that `run` needs for these arguments. Their pixels are not read.
    template <class... Args>
    [[nodiscard]] std::size_t workspace_bytes(const Args&... args) const {
        return workspace_bytes_all(stream_, detail::list_exprs(function_(args...)));
    }

    /// Evaluates into `outputs`, one for each expression in order, and allocates no memory on the device.
    template <class... Args>
    void run(const Stream& stream, std::span<const Pixels> outputs, Workspace workspace, const Args&... args) const {
        eval_all_into(stream, outputs, detail::list_exprs(function_(args...)), workspace);
    }

    template <class... Args>
    void run(const Stream& stream, std::initializer_list<Pixels> outputs, Workspace workspace,
             const Args&... args) const {
        run(stream, std::span(outputs.begin(), outputs.size()), workspace, args...);
    }

private:
    Stream stream_;
    Function function_;
};

/// Compiles `function` for arguments like `args`, on the stream's device.
template <class Function, class... Args>
Plan<Function> prepare(const Stream& stream, Function function, const Args&... args) {
    compile_all(stream, detail::list_exprs(function(args...)));
    return {stream, std::move(function)};
}

}  // namespace pixfuse
