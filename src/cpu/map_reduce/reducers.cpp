#include "cpu/map_reduce/reducers.hpp"

#include <new>

#include "cpu/map_reduce/loops.hpp"

namespace pixfuse::cpu {
namespace {

using ir::AccumulatorKind;
using ir::Field;

std::vector<TileTotal> tile_totals(Reduction reduction, const ir::Accumulator& accumulator, CodeBuilder& prologue) {
    std::vector<TileTotal> list;
    for (const ir::Value value : accumulator.values) {
        list.push_back(prologue.reduce(reduction, prologue.reducible(reduction, value), accumulator.mask));
    }
    return list;
}

template <class State>
class ReducerOf : public Reducer {
public:
    void reset(Total& total) const final { new (&total) State{}; }
    void merge(Total& total, const Total& other) const final { state(total).merge(state(other)); }

protected:
    static_assert(sizeof(State) <= sizeof(Total));
    static State& state(Total& total) { return *std::launder(reinterpret_cast<State*>(&total)); }
    static const State& state(const Total& total) { return *std::launder(reinterpret_cast<const State*>(&total)); }
};

/// A sum or an extreme. Each tile gives a `Partial` for each of the accumulator's values, which merges into `State`.
template <class Partial, class State>
class MergingReducer final : public ReducerOf<State> {
public:
    MergingReducer(Reduction reduction, const ir::Accumulator& accumulator, CodeBuilder& prologue)
        : totals_(tile_totals(reduction, accumulator, prologue)) {}

    [[nodiscard]] bool exact() const override { return !std::is_same_v<State, ir::Sum<double>>; }

    void add(Total& total, const Interpreter& pixels, const Tile& /*tile*/, std::int64_t /*width*/) const override {
        for (const TileTotal tile_total : totals_) {
            this->state(total).merge({pixels.total<Partial>(tile_total)});
        }
    }

    [[nodiscard]] std::uint64_t read(const Total& total, [[maybe_unused]] Field field,
                                     std::int64_t /*place_width*/) const override {
        if constexpr (std::is_same_v<State, ir::Sum<ir::Int128>>) {
            if (field == Field::integer) {
                return bits_of(this->state(total).integer());
            }
        }
        return bits_of(this->state(total).value());
    }

private:
    std::vector<TileTotal> totals_;
};

template <class T, bool Largest>
using ExtremeReducer = MergingReducer<T, ir::Extreme<T, Largest>>;

/// Finds each tile's extreme, and looks for its place only if it could be the image's.
template <class T, bool Largest>
class PlaceReducer final : public ReducerOf<ir::FirstExtreme<T, Largest>> {
public:
    PlaceReducer(Reduction reduction, const ir::Accumulator& accumulator, CodeBuilder& prologue)
        : best_(tile_totals(reduction, accumulator, prologue).front()),
          value_(prologue.keep(accumulator.values[0])),
          mask_(accumulator.mask == ir::no_value ? ir::no_value : prologue.keep(accumulator.mask)) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t width) const override {
        auto& found = this->state(total);
        const T best = pixels.total<T>(best_);
        const std::int64_t corner = tile.y * width + tile.x;
        if (found.index >= 0 &&
            (corner < found.index ? ir::beats<Largest>(found.best, best) : !ir::beats<Largest>(best, found.best))) {
            return;
        }
        const T* samples = pixels.at<T>(value_);
        const auto* mask = mask_ == ir::no_value ? nullptr : pixels.at<std::uint8_t>(mask_);
        const auto i = static_cast<std::int64_t>(find_(samples, mask, tile.size(), &best));
        if (i < tile.rows * tile.columns) {
            found.merge({corner + (tile.rows == 1 ? i : i / tile.columns * width + i % tile.columns), samples[i]});
        }
    }

    [[nodiscard]] std::uint64_t read(const Total& total, Field field, std::int64_t place_width) const override {
        const auto& found = this->state(total);
        if (field == Field::value) {
            return bits_of(found.value());
        }
        return bits_of(field == Field::x ? found.x(place_width) : found.y(place_width));
    }

private:
    TileTotal best_;
    Register value_;
    Register mask_;
    FindLoop find_ = find_loop(dtype_of<T>);
};

template <class State>
class MomentsReducer : public ReducerOf<State> {
public:
    [[nodiscard]] std::uint64_t read(const Total& total, Field field, std::int64_t /*place_width*/) const final {
        return bits_of(field == Field::mean ? this->state(total).mean() : this->state(total).variance());
    }
};

class ExactMomentsReducer final : public MomentsReducer<ir::ExactMoments<ir::Int128>> {
public:
    ExactMomentsReducer(const ir::Accumulator& accumulator, CodeBuilder& prologue)
        : sum_(tile_totals(Reduction::sum, accumulator, prologue).front()),
          squares_(tile_totals(Reduction::sqr_sum, accumulator, prologue).front()) {
        if (accumulator.mask != ir::no_value) {
            count_ = prologue.reduce(Reduction::count, accumulator.mask);
        }
    }

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t /*width*/) const override {
        state(total).merge({pixels.total<long long>(squares_), pixels.total<long long>(sum_),
                            count_ ? pixels.total<long long>(*count_) : tile.rows * tile.columns});
    }

private:
    TileTotal sum_;
    TileTotal squares_;
    std::optional<TileTotal> count_;
};

class PivotMomentsReducer final : public MomentsReducer<ir::PivotMoments> {
public:
    PivotMomentsReducer(const ir::Accumulator& accumulator, CodeBuilder& prologue)
        : moments_(tile_totals(Reduction::moments, accumulator, prologue).front()) {}

    [[nodiscard]] bool exact() const override { return false; }

    void add(Total& total, const Interpreter& pixels, const Tile& /*tile*/, std::int64_t /*width*/) const override {
        auto moments = pixels.total<ir::PivotMoments>(moments_);
        moments.centre();
        state(total).merge(moments);
    }

private:
    TileTotal moments_;
};

std::unique_ptr<Reducer> make_sum(Reduction reduction, const ir::Accumulator& accumulator, CodeBuilder& prologue) {
    const DType dtype = prologue.dtype(prologue.reducible(reduction, accumulator.values[0]));
    return visit(dtype, [&]<class T>(T) -> std::unique_ptr<Reducer> {
        using State = ir::Sum<std::conditional_t<std::is_floating_point_v<T>, double, ir::Int128>>;
        return std::make_unique<MergingReducer<SumOf<T>, State>>(reduction, accumulator, prologue);
    });
}

template <template <class, bool> class Kind>
std::unique_ptr<Reducer> make_extreme(bool largest, const ir::Accumulator& accumulator, CodeBuilder& prologue) {
    return visit(prologue.dtype(accumulator.values[0]), [&]<class T>(T) {
        return std::unique_ptr<Reducer>(
            largest ? static_cast<Reducer*>(new Kind<T, true>(Reduction::max, accumulator, prologue))
                    : new Kind<T, false>(Reduction::min, accumulator, prologue));
    });
}

}  // namespace

std::unique_ptr<Reducer> make_reducer(const ir::Accumulator& accumulator, CodeBuilder& prologue) {
    switch (accumulator.kind) {
        case AccumulatorKind::sum:
            return make_sum(Reduction::sum, accumulator, prologue);
        case AccumulatorKind::sqr_sum:
            return make_sum(Reduction::sqr_sum, accumulator, prologue);
        case AccumulatorKind::min:
        case AccumulatorKind::max:
            return make_extreme<ExtremeReducer>(accumulator.kind == AccumulatorKind::max, accumulator, prologue);
        case AccumulatorKind::first_min:
        case AccumulatorKind::first_max:
            return make_extreme<PlaceReducer>(accumulator.kind == AccumulatorKind::first_max, accumulator, prologue);
        case AccumulatorKind::moments:
            break;
    }
    if (size_of(prologue.dtype(accumulator.values[0])) <= 2) {
        return std::make_unique<ExactMomentsReducer>(accumulator, prologue);
    }
    return std::make_unique<PivotMomentsReducer>(accumulator, prologue);
}

}  // namespace pixfuse::cpu
