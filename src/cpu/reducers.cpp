#include "cpu/reducers.hpp"

#include <cmath>
#include <new>

#include "core/fail.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Field;
using ir::SinkKind;

/// A register, and the loop that folds it.
class Folder {
public:
    Folder() = default;

    Folder(Fold fold, ir::Value value, CodeBuilder& prologue) {
        value = summand(fold, value, prologue);
        dtype_ = prologue.dtype(value);
        loop_ = row_fold(fold, dtype_);
        value_ = prologue.keep(value);
    }

    explicit operator bool() const { return loop_ != nullptr; }
    [[nodiscard]] DType dtype() const { return dtype_; }
    [[nodiscard]] Register value() const { return value_; }

    template <class T>
    T fold(T start, const Interpreter& pixels, const Tile& tile) const {
        loop_(pixels.at(value_), 1, tile.size(), &start);
        return start;
    }

private:
    FoldLoop loop_ = nullptr;
    Register value_ = ir::no_value;
    DType dtype_{};
};

std::vector<Folder> folders(Fold fold, const ir::Sink& sink, CodeBuilder& prologue) {
    std::vector<Folder> list;
    for (const ir::Value value : sink.values) {
        list.emplace_back(fold, value, prologue);
    }
    return list;
}

/// What a sink's mask selects. Without one, everything.
class Selection {
public:
    Selection(ir::Value mask, CodeBuilder& prologue) {
        if (mask != ir::no_value) {
            ones_ = Folder(Fold::sum, prologue.truth(mask), prologue);
        }
    }

    [[nodiscard]] long long count(const Interpreter& pixels, const Tile& tile) const {
        return ones_ ? ones_.fold(0LL, pixels, tile) : static_cast<long long>(tile.size());
    }

    [[nodiscard]] const std::uint8_t* mask(const Interpreter& pixels) const {
        return ones_ ? pixels.at<std::uint8_t>(ones_.value()) : nullptr;
    }

    /// Something must be selected.
    [[nodiscard]] std::size_t first(const Interpreter& pixels, const Tile& tile) const {
        const std::uint8_t* ones = mask(pixels);
        return ones == nullptr ? 0 : static_cast<const std::uint8_t*>(std::memchr(ones, 1, tile.size())) - ones;
    }

private:
    Folder ones_;
};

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

/// A tile adds up in `Partial`.
template <class Partial, class State = ir::Sum<std::conditional_t<std::is_same_v<Partial, double>, double, ir::Int128>>>
class SumReducer final : public ReducerOf<State> {
public:
    explicit SumReducer(std::vector<Folder> folders) : folders_(std::move(folders)) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t /*width*/) const override {
        for (const Folder& folder : folders_) {
            this->state(total).merge({folder.fold(Partial{}, pixels, tile)});
        }
    }

    [[nodiscard]] std::uint64_t read(const Total& total, Field field, std::int64_t /*place_width*/) const override {
        return field == Field::integer ? bits_of(this->state(total).integer()) : bits_of(this->state(total).value());
    }

private:
    std::vector<Folder> folders_;
};

template <class T, bool Largest>
struct Extreme {
    T best = weakest<T, Largest>();

    void merge(const Extreme& other) { best = ir::beats<Largest>(other.best, best) ? other.best : best; }
};

template <class T, bool Largest>
class ExtremeReducer final : public ReducerOf<Extreme<T, Largest>> {
public:
    ExtremeReducer(const ir::Sink& sink, CodeBuilder& prologue)
        : folders_(folders(Largest ? Fold::max : Fold::min, sink, prologue)) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t /*width*/) const override {
        T& best = this->state(total).best;
        for (const Folder& folder : folders_) {
            best = folder.fold(best, pixels, tile);
        }
    }

    [[nodiscard]] std::uint64_t read(const Total& total, Field /*field*/, std::int64_t /*place_width*/) const override {
        return bits_of(this->state(total).best);
    }

private:
    std::vector<Folder> folders_;
};

/// Finds each tile's extreme, and looks for its place only if it could be the image's.
template <class T, bool Largest>
class PlaceReducer final : public ReducerOf<ir::FirstExtreme<T, Largest>> {
public:
    PlaceReducer(const ir::Sink& sink, CodeBuilder& prologue)
        : folder_(Largest ? Fold::max : Fold::min, prologue.masked(sink.values[0], sink.mask, bits_of(none)), prologue),
          mask_(sink.mask == ir::no_value ? ir::no_value : prologue.keep(sink.mask)),
          find_(find_loop(folder_.dtype())) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t width) const override {
        auto& found = this->state(total);
        const T best = folder_.fold(none, pixels, tile);
        const std::int64_t corner = tile.y * width + tile.x;
        if (found.index >= 0 &&
            (corner < found.index ? ir::beats<Largest>(found.best, best) : !ir::beats<Largest>(best, found.best))) {
            return;
        }
        const T* samples = pixels.at<T>(folder_.value());
        std::int64_t i = 0;
        if (mask_ == ir::no_value || best != none) {
            i = static_cast<std::int64_t>(find_(samples, tile.size(), &best));
        } else {
            // What the mask excludes looks just like what it selects, if it selects anything.
            const auto* mask = pixels.at<std::uint8_t>(mask_);
            std::uint8_t any = 0;
            any_(mask, 1, tile.size(), &any);
            if (any == 0) {
                return;
            }
            i = std::find_if(mask, mask + tile.size(), [](std::uint8_t byte) { return byte != 0; }) - mask;
        }
        found.merge({corner + (tile.rows == 1 ? i : i / tile.columns * width + i % tile.columns), samples[i]});
    }

    [[nodiscard]] std::uint64_t read(const Total& total, Field field, std::int64_t place_width) const override {
        const auto& found = this->state(total);
        if (field == Field::value) {
            return bits_of(found.value());
        }
        return bits_of(field == Field::x ? found.x(place_width) : found.y(place_width));
    }

private:
    static constexpr T none = weakest<T, Largest>();

    Folder folder_;
    Register mask_;
    FindLoop find_;
    FoldLoop any_ = row_fold(Fold::max, DType::u8);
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
    ExactMomentsReducer(const ir::Sink& sink, CodeBuilder& prologue)
        : selection_(sink.mask, prologue),
          sums_(Fold::sum, prologue.masked(sink.values[0], sink.mask), prologue),
          squares_(Fold::sqr_sum, prologue.masked(sink.values[0], sink.mask), prologue) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t /*width*/) const override {
        state(total).merge(
            {squares_.fold(0LL, pixels, tile), sums_.fold(0LL, pixels, tile), selection_.count(pixels, tile)});
    }

private:
    Selection selection_;
    Folder sums_;
    Folder squares_;
};

/// Each tile is taken about its own first sample.
template <class T>
class PivotMomentsReducer final : public MomentsReducer<ir::PivotMoments> {
public:
    PivotMomentsReducer(const ir::Sink& sink, CodeBuilder& prologue)
        : selection_(sink.mask, prologue), value_(prologue.keep(prologue.convert(sink.values[0], dtype_of<T>))) {}

    void add(Total& total, const Interpreter& pixels, const Tile& tile, std::int64_t /*width*/) const override {
        const long long count = selection_.count(pixels, tile);
        if (count == 0) {
            return;
        }
        const T* samples = pixels.at<T>(value_);
        const double first = samples[selection_.first(pixels, tile)];
        ir::PivotMoments moments{.count = static_cast<double>(count), .pivot = std::isfinite(first) ? first : 0};
        loop_(samples, selection_.mask(pixels), tile.size(), moments);
        moments.centre();
        state(total).merge(moments);
    }

private:
    Selection selection_;
    Register value_;
    DeviationLoop loop_ = deviation_loop(dtype_of<T>);
};

std::unique_ptr<Reducer> make_sum(std::vector<Folder> folders) {
    return visit(folders.front().dtype(), [&]<class T>(T) -> std::unique_ptr<Reducer> {
        return std::make_unique<SumReducer<SumOf<T>>>(std::move(folders));
    });
}

template <template <class, bool> class Kind>
std::unique_ptr<Reducer> make_extreme(bool largest, const ir::Sink& sink, CodeBuilder& prologue) {
    return visit(prologue.dtype(sink.values[0]), [&]<class T>(T) {
        return std::unique_ptr<Reducer>(largest ? static_cast<Reducer*>(new Kind<T, true>(sink, prologue))
                                                : new Kind<T, false>(sink, prologue));
    });
}

std::unique_ptr<Reducer> make_moments(const ir::Sink& sink, CodeBuilder& prologue) {
    const DType dtype = prologue.dtype(sink.values[0]);
    if (size_of(dtype) <= 2) {
        return std::make_unique<ExactMomentsReducer>(sink, prologue);
    }
    if (dtype == DType::f32) {
        return std::make_unique<PivotMomentsReducer<float>>(sink, prologue);
    }
    return std::make_unique<PivotMomentsReducer<double>>(sink, prologue);
}

}  // namespace

ir::Value summand(Fold fold, ir::Value value, CodeBuilder& prologue) {
    const DType dtype = prologue.dtype(value);
    if (fold == Fold::sum && dtype == DType::s8) {
        return prologue.convert(value, DType::s16);
    }
    if (fold == Fold::sqr_sum && (dtype == DType::s8 || dtype == DType::s16)) {
        return prologue.add(
            {ir::Opcode::abs, dtype == DType::s8 ? DType::u8 : DType::u16, {value, ir::no_value, ir::no_value}});
    }
    if (fold == Fold::sqr_sum && size_of(dtype) > 2 && !is_float(dtype)) {
        return prologue.convert(value, DType::f64);
    }
    return value;
}

std::unique_ptr<Reducer> make_reducer(const ir::Sink& sink, CodeBuilder& prologue) {
    switch (sink.kind) {
        case SinkKind::sum:
            return make_sum(folders(Fold::sum, sink, prologue));
        case SinkKind::sqr_sum:
            return make_sum(folders(Fold::sqr_sum, sink, prologue));
        case SinkKind::min:
        case SinkKind::max:
            return make_extreme<ExtremeReducer>(sink.kind == SinkKind::max, sink, prologue);
        case SinkKind::first_min:
        case SinkKind::first_max:
            return make_extreme<PlaceReducer>(sink.kind == SinkKind::first_max, sink, prologue);
        case SinkKind::moments:
            return make_moments(sink, prologue);
        default:
            fail<InternalError>("cpu", "a histogram or an integral needs a sweep of its own");
    }
}

}  // namespace pixfuse::cpu
