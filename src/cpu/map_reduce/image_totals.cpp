#include "cpu/map_reduce/image_totals.hpp"

#include <utility>

namespace pixfuse::cpu {

namespace {

ir::Arguments with_images_as_rows(ir::Arguments arguments, Worker& worker) {
    const std::span outputs(worker.take<ir::Plane>(arguments.outputs.size()), arguments.outputs.size());
    std::ranges::transform(arguments.outputs, outputs.begin(), [](ir::Plane plane) {
        plane.strides.row = plane.strides.batch;
        return plane;
    });
    arguments.outputs = outputs;
    return arguments;
}

}  // namespace

ImageTotals::Finalize::Finalize(const ImageTotals& owner, const ir::Arguments& arguments, Worker& worker)
    : owner_(owner),
      arguments_(with_images_as_rows(arguments, worker)),
      results_(owner.finalize_, arguments_, worker) {}

void ImageTotals::Finalize::run(const Total* totals, std::int64_t first, std::int64_t count) {
    const Tile images{.y = first, .rows = count, .columns = 1};
    const std::size_t accumulators = owner_.reducers_.size();
    results_.begin(images);
    for (const Code::Leaf& input : owner_.finalize_.inputs) {
        const ir::Instruction& total = input.instruction;
        const Reducer& reducer = *owner_.reducers_[total.index];
        visit_size(size_of(total.dtype), [&]<class T>(T) {
            for (std::int64_t i = 0; i < count; ++i) {
                const std::uint64_t bits = reducer.read(totals[i * accumulators + total.index],
                                                        static_cast<ir::Field>(total.part), arguments_.place_width);
                std::memcpy(results_.at<T>(input.value) + i, &bits, sizeof(T));
            }
        });
    }
    results_.compute(images.size());
    results_.store(images);
}

ImageTotals::Part::Part(const ImageTotals& owner, const ir::Arguments& arguments, std::int64_t parts, Worker& worker)
    : owner_(owner),
      arguments_(arguments),
      parts_(parts),
      waiting_(worker.take<Total>((vector_bytes + 1) * owner.reducers_.size())),
      totals_(waiting_) {
    if (parts == 1 && !owner.finalize_.stores.empty()) {
        finalize_.emplace(owner, arguments, worker);
    }
    reset();
}

void ImageTotals::Part::reset() {
    for (std::size_t i = 0; i < owner_.reducers_.size(); ++i) {
        owner_.reducers_[i]->reset(totals_[i]);
    }
}

void ImageTotals::Part::end(std::int64_t task) {
    const std::size_t accumulators = owner_.reducers_.size();
    if (finalize_) {
        if (task != first_waiting_ + waiting_count_ || waiting_count_ == vector_bytes) {
            flush();
            if (totals_ != waiting_) {
                std::copy_n(std::exchange(totals_, waiting_), accumulators, waiting_);
            }
            first_waiting_ = task;
        }
        ++waiting_count_;
        totals_ += accumulators;
    } else if (parts_ > 1) {
        std::copy_n(totals_, accumulators, reinterpret_cast<Total*>(arguments_.scratch) + task * accumulators);
    }
    reset();
}

void ImageTotals::Part::flush() {
    if (finalize_ && waiting_count_ != 0) {
        finalize_->run(waiting_, first_waiting_, std::exchange(waiting_count_, 0));
    }
}

ImageTotals::ImageTotals(const ir::ReducingStage& stage, CodeBuilder& prologue)
    : finalize_(CodeBuilder(stage, stage.finalize).finish(stage.results, vector_bytes)) {
    for (const ir::Accumulator& accumulator : stage.accumulators) {
        reducers_.push_back(make_reducer(accumulator, prologue));
        exact_ &= reducers_.back()->exact();
    }
}

void ImageTotals::combine(const ir::Arguments& arguments, std::int64_t parts) const {
    if (parts == 1 || finalize_.stores.empty()) {
        return;
    }
    parallel(arguments.batch, 0, [&](Worker& worker) {
        Finalize finalize(*this, arguments, worker);
        const std::size_t accumulators = reducers_.size();
        for (std::int64_t image = worker.next(); image >= 0; image = worker.next()) {
            Total* totals = reinterpret_cast<Total*>(arguments.scratch) + image * parts * accumulators;
            for (std::int64_t part = 1; part < parts; ++part) {
                for (std::size_t i = 0; i < accumulators; ++i) {
                    reducers_[i]->merge(totals[i], totals[part * accumulators + i]);
                }
            }
            finalize.run(totals, image, 1);
        }
    });
}

}  // namespace pixfuse::cpu
