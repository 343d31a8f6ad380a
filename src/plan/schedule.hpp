#pragma once

// Decides which stage computes what. Reductions over the same pixels share a stage unless one needs another's result,
// and arithmetic on the totals of a single stage runs in that stage's finalize step.

#include <compare>
#include <map>
#include <optional>
#include <vector>

#include "plan/cut.hpp"
#include "plan/plan.hpp"

namespace pixfuse::plan {

/// Names a stage. A stage needs only stages of lower levels.
struct StageId {
    /// Odd for those that only write a temporary.
    int level = 0;
    /// Without one, the stage runs over the pixels of its `owner`.
    int domain = 0;
    graph::Grouping grouping = graph::Grouping::image;
    /// A histogram has a stage to itself, and so has any value but a total that goes to a temporary.
    int owner = Call::none;
    /// Integrals share one only with others of as many channels.
    int channels = 0;

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0 that this stands for.
    friend auto operator<=>(const StageId&, const StageId&) = default;
};

/// A value that a stage must write.
struct Result {
    int entry = 0;
    Location destination;
    ir::Access access;
    bool saturates = false;
    /// Whether it is computed at each pixel, rather than by the stage's accumulators.
    bool is_store = false;
};

class Schedule {
public:
    Schedule(const Call& call, const ir::Capabilities& backend);

    /// The stage whose accumulators and finalize step give this value, if one does.
    [[nodiscard]] const std::optional<StageId>& home(int entry) const { return homes_[entry]; }

    [[nodiscard]] bool is_kept(int entry) const { return cuts_.is_kept(entry); }

    /// Has the entry's home, or else a new stage, write it to a temporary, and returns that.
    int temporary_for(int entry);

    /// Takes the last stage that has not been taken. Lowering it may add results to earlier ones.
    std::optional<std::pair<StageId, std::vector<Result>>> take_last();

    [[nodiscard]] const std::vector<int>& temporaries() const { return temporaries_; }

private:
    [[nodiscard]] std::optional<StageId> find_home(int entry) const;
    void add_root(int index);
    void add_to_home(Result result);
    [[nodiscard]] Result as_store(Result result) const;

    const Call& call_;
    Cuts cuts_;
    std::vector<int> levels_;
    std::vector<std::optional<StageId>> homes_;
    std::vector<int> temporaries_;
    Index temporary_index_;
    std::map<StageId, std::vector<Result>> stages_;
};

}  // namespace pixfuse::plan
