#pragma once

// One call, planned and ready to run.

#include <optional>
#include <span>
#include <vector>

#include "pixfuse/eval.hpp"
#include "plan/bind.hpp"
#include "runtime/buffer.hpp"
#include "runtime/plan_cache.hpp"

namespace pixfuse::detail {

/// Memory for one call: the workspace, which must be large enough, or else the stream's.
class Scratch {
public:
    Scratch(const Submission& submission, std::optional<Workspace> workspace, std::size_t bytes);

    [[nodiscard]] std::byte* data() const { return data_; }

private:
    std::optional<Buffer> buffer_;
    std::byte* data_ = nullptr;
};

class Job {
public:
    /// Checks the expressions against the stream and the outputs. A job with placeholders cannot be run.
    Job(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs);

    /// The views of all the images that it reads.
    [[nodiscard]] std::vector<AnyView> inputs() const;

    /// Whether writing the output could change what the job has still to read.
    [[nodiscard]] bool clobbers_input(int output, const AnyView& view) const;

    [[nodiscard]] std::size_t scratch_bytes();

    /// `scratch` has `scratch_bytes()`.
    void run(const Submission& submission, std::span<const Pixels> outputs, std::byte* scratch);

    void compile() const;
    [[nodiscard]] std::string explain();

private:
    plan::Call call_;
    std::shared_ptr<const Executable> executable_;
    plan::Binding binding_;
    /// Most jobs have one stage and no temporaries, and the arguments that sized its scratch also run it.
    std::optional<ir::AnyArguments> only_arguments_;
};

}  // namespace pixfuse::detail
