#include "cpu/image_totals.hpp"

namespace pixfuse::cpu {

ImageTotals::Part::Part(const ImageTotals& owner, const ir::Arguments& arguments, std::int64_t parts, Worker& worker)
    : owner_(owner), arguments_(arguments), parts_(parts), totals_(worker.take<Total>(owner.reducers_.size())) {
    if (parts == 1 && !owner.finisher_.stores.empty()) {
        finisher_.emplace(owner.finisher_, arguments, worker);
    }
    reset();
}

void ImageTotals::Part::reset() {
    for (std::size_t i = 0; i < owner_.reducers_.size(); ++i) {
        owner_.reducers_[i]->reset(totals_[i]);
    }
}

void ImageTotals::Part::end(std::int64_t task) {
    const std::size_t sinks = owner_.reducers_.size();
    if (finisher_) {
        owner_.finish(*finisher_, totals_, task, arguments_);
    } else if (parts_ > 1) {
        std::copy_n(totals_, sinks, reinterpret_cast<Total*>(arguments_.scratch) + task * sinks);
    }
    reset();
}

ImageTotals::ImageTotals(const ir::Stage& stage, CodeBuilder& prologue)
    : finisher_(CodeBuilder(stage, stage.finisher).finish(stage.results, vector_bytes)) {
    for (const ir::Sink& sink : stage.sinks) {
        reducers_.push_back(make_reducer(sink, prologue));
    }
}

void ImageTotals::combine(const ir::Arguments& arguments, std::int64_t parts) const {
    if (parts == 1 || finisher_.stores.empty()) {
        return;
    }
    parallel(arguments.batch, 0, [&](Worker& worker) {
        Interpreter finisher(finisher_, arguments, worker);
        const std::size_t sinks = reducers_.size();
        for (std::int64_t image = worker.next(); image >= 0; image = worker.next()) {
            Total* totals = reinterpret_cast<Total*>(arguments.scratch) + image * parts * sinks;
            for (std::int64_t part = 1; part < parts; ++part) {
                for (std::size_t i = 0; i < sinks; ++i) {
                    reducers_[i]->merge(totals[i], totals[part * sinks + i]);
                }
            }
            finish(finisher, totals, image, arguments);
        }
    });
}

void ImageTotals::finish(Interpreter& finisher, const Total* totals, std::int64_t image,
                         const ir::Arguments& arguments) const {
    const Tile pixel{.image = image, .rows = 1, .columns = 1};
    finisher.begin(pixel);
    for (const auto& [value, total] : finisher_.inputs) {
        const auto field = static_cast<ir::Field>(total.part);
        std::uint64_t bits = reducers_[total.index]->read(totals[total.index], field, arguments.place_width);
        if ((field == ir::Field::x || field == ir::Field::y) && static_cast<std::int64_t>(bits) >= 0) {
            bits += field == ir::Field::x ? arguments.place_x : arguments.place_y;
        }
        std::memcpy(finisher.at(value), &bits, sizeof bits);
    }
    finisher.compute(1);
    finisher.store(pixel);
}

}  // namespace pixfuse::cpu
