#pragma once

// The accumulators and the finalize step of a stage over whole images. Each image is cut into as many parts, whose
// totals combine in order.

#include <optional>

#include "cpu/map_reduce/reducers.hpp"

namespace pixfuse::cpu {

class ImageTotals {
    /// Runs the finalize step on up to `vector_bytes` images at once, as the rows of one.
    class Finalize {
    public:
        Finalize(const ImageTotals& owner, const ir::Arguments& arguments, Worker& worker);
        Finalize(const Finalize&) = delete;
        Finalize& operator=(const Finalize&) = delete;
        ~Finalize() = default;

        /// `totals` has all the accumulators of one image after another.
        void run(const Total* totals, std::int64_t first, std::int64_t count);

    private:
        const ImageTotals& owner_;
        ir::Arguments arguments_;
        Interpreter results_;
    };

public:
    /// One thread's totals, of one part at a time.
    class Part {
    public:
        Part(const ImageTotals& owner, const ir::Arguments& arguments, std::int64_t parts, Worker& worker);

        /// Takes in the tile that `pixels` has just run. A part's tiles come in row order.
        void add(const Interpreter& pixels, const Tile& tile) {
            for (std::size_t i = 0; i < owner_.reducers_.size(); ++i) {
                owner_.reducers_[i]->add(totals_[i], pixels, tile, arguments_.width);
            }
        }

        /// Hands in what has been added, as part `task % parts` of image `task / parts`, and starts afresh.
        void end(std::int64_t task);

        /// Call it after the last `end`.
        void flush();

    private:
        void reset();

        const ImageTotals& owner_;
        const ir::Arguments& arguments_;
        std::int64_t parts_;
        /// The totals of neighbouring images that wait for the finalize step, and after them `totals_`.
        Total* waiting_;
        std::int64_t first_waiting_ = 0;
        std::int64_t waiting_count_ = 0;
        Total* totals_;
        std::optional<Finalize> finalize_;
    };

    /// Adds to `prologue` what the accumulators need computed.
    ImageTotals(const ir::ReducingStage& stage, CodeBuilder& prologue);

    [[nodiscard]] std::size_t scratch_bytes(std::int64_t batch, std::int64_t parts) const {
        return parts == 1 ? 0 : batch * parts * reducers_.size() * sizeof(Total);
    }

    /// As `Reducer::exact`, of all the accumulators.
    [[nodiscard]] bool exact() const { return exact_; }

    /// Call it when all the parts have ended.
    void combine(const ir::Arguments& arguments, std::int64_t parts) const;

private:
    Code finalize_;
    std::vector<std::unique_ptr<Reducer>> reducers_;
    bool exact_ = true;
};

}  // namespace pixfuse::cpu
