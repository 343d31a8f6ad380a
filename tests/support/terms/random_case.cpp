#include "support/terms/random_case.hpp"

#include <algorithm>
#include <map>

#include "support/terms/random_sources.hpp"

namespace pixfuse::test {
namespace {

/// A height and a width. Terms are shared by `id`, so that sizes which happen to be equal do not change the structure.
struct Frame {
    int id = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
};

class Generator {
public:
    Generator(Stream stream, Family family, std::uint64_t seed, CaseSize size, int variant)
        : stream_(std::move(stream)),
          family_(family),
          size_(size),
          choice_(seed * 5 + static_cast<int>(family)),
          data_(choice_.bits() + 16 * variant + static_cast<int>(size)),
          values_(data_.pick({Values::any, Values::any, Values::few, Values::awkward})),
          channels_(choice_.one_in(6) ? choice_.between(5, max_channels) : choice_.pick({1, 1, 1, 2, 3, 3, 4})),
          batch_(choice_.one_in(4) ? data_.between(2, 3) : 1),
          usual_dtype_(any_dtype()),
          usual_layout_(choice_.pick({Layout::packed, Layout::packed, Layout::pitched, choice_.pick(all_layouts)})),
          aligned_(data_.one_in(2)) {}

    RandomCase make() {
        const Frame frame = first_frame();
        RandomCase result;
        const int count = family_ == Family::statistics ? choice_.between(1, 4) : choice_.pick({1, 1, 1, 2});
        for (int i = 0; i < count; ++i) {
            add_results(frame, result.terms);
        }
        if (!choice_.one_in(4)) {
            for (std::size_t i = 0; i < result.terms.size(); ++i) {
                const auto dtype = choice_.one_in(3) ? std::optional(any_dtype()) : std::nullopt;
                result.destinations.push_back({dtype, placement()});
            }
        }
        result.inputs = std::move(inputs_);
        return result;
    }

private:
    [[nodiscard]] bool has_sources() const { return family_ >= Family::windows && family_ <= Family::cameras; }

    Frame first_frame() {
        const int around = data_.pick({4, 8, 16, 32, 64, 128}) + data_.between(-2, 2);
        const int length = data_.pick({256, 512, 1024, 2048, 4096}) / (channels_ > 4 ? 4 : 1) + data_.between(-1, 1);
        const auto either_way = [&](int a, int b) { return data_.one_in(2) ? Frame{0, a, b} : Frame{0, b, a}; };
        switch (size_) {
            case CaseSize::small:
                return either_way(data_.between(2, 9), around);
            case CaseSize::narrow:
                return either_way(data_.between(1, 2), data_.pick({1, 2, 3, around, length / 4}));
            case CaseSize::wide:
                return {0, data_.between(2, 3), length};
            case CaseSize::empty:
                return either_way(0, data_.pick({0, 1, around}));
            default:
                const int side = data_.pick({67, 256, 333, 1031});
                return either_way(side, (has_sources() ? 60'000 : 300'000) / (side * channels_ * batch_) + 2);
        }
    }

    void add_results(const Frame& frame, std::vector<Term>& terms) {
        const Family family = has_sources()
                                  ? choice_.pick({Family::layout, Family::layout, Family::layout, Family::statistics,
                                                  Family::sweeps, Family::feedback, Family::regions})
                                  : family_;
        if (family == Family::sweeps) {
            add_axis_statistic(frame, terms);
        } else if (family == Family::regions) {
            const Term x = pixels(frame, channels_, choice_.between(0, 2));
            sources_.add_regions(x, mask(frame), terms);
        } else if (family == Family::statistics ? terms.empty() || !choice_.one_in(5)
                                                : family == Family::feedback && choice_.one_in(2)) {
            add_statistics(frame, terms);
        } else if (has_sources() && choice_.one_in(2)) {
            terms.push_back(pixels(frame, channels_, 0));
        } else {
            terms.push_back(family == Family::feedback ? fed(frame, channels_, 2)
                                                       : operation(frame, channels_, choice_.between(1, 3)));
        }
    }

    void add_statistics(const Frame& frame, std::vector<Term>& terms) {
        const Term x =
            family_ == Family::feedback ? fed(frame, channels_, 1) : pixels(frame, channels_, choice_.between(0, 2));
        const Term selected = mask(frame);
        const Norm kind = choice_.pick({Norm::inf, Norm::l1, Norm::l2});
        const bool per_channel = choice_.one_in(2);
        const auto add = [&](Stat first, Stat last) {
            for (int stat = static_cast<int>(first); stat <= static_cast<int>(last); ++stat) {
                terms.push_back(statistic(static_cast<Stat>(stat), x, selected));
            }
        };
        switch (choice_.between(0, 7)) {
            case 0:
                return add(Stat::mean, Stat::std);
            case 1:
                return add(Stat::min, Stat::max);
            case 2:
                return add(Stat::first_min, Stat::max_y);
            case 3:
                return terms.push_back(norm(x, kind, selected, per_channel));
            case 4: {
                const Term other = pixels(frame, channels_, choice_.between(0, 1));
                return terms.push_back(norm_diff(x, other, kind, selected, choice_.one_in(3), per_channel));
            }
            default:
                const Stat stat =
                    choice_.pick({Stat::sum, Stat::sum, Stat::abs_sum, Stat::sqr_sum, Stat::count_nonzero});
                return add(stat, stat);
        }
    }

    void add_axis_statistic(const Frame& frame, std::vector<Term>& terms) {
        const Term x = pixels(frame, channels_, choice_.between(0, 2));
        const int kind = choice_.between(0, 3);
        if (kind == 0) {
            const int bins = choice_.pick({1, 7, 64, 256, 1000, 5000});
            const auto range = choice_.pick<Interval>({{0, 256}, {-1, 1}, {-100.5, 300}, {0, 65536}, {-3e9, 3e9}});
            terms.push_back(histogram(x, bins, range, mask(frame)));
        } else if (kind == 1) {
            const DType dtype = is_float(x.want().dtype)
                                    ? choice_.pick({DType::f32, DType::f64})
                                    : choice_.pick({DType::u32, DType::s32, DType::s64, DType::f64});
            const int tables = choice_.between(1, 3);
            if (tables != 2) {
                terms.push_back(integral(x, {dtype, !is_float(dtype)}));
            }
            if (tables != 1) {
                const bool whole_squares = !is_float(dtype) && !is_float(apply(Op::sqr, {x}).want().dtype);
                terms.push_back(
                    sqr_integral(x, {whole_squares || is_float(dtype) ? dtype : DType::f64, whole_squares}));
            }
        } else {
            const auto reduction = choice_.pick({Reduction::sum, Reduction::mean, Reduction::min, Reduction::max});
            const auto dtype = choice_.one_in(3) ? std::optional(any_dtype()) : std::nullopt;
            terms.push_back(reduce(x, reduction, kind == 2 ? Over::height : Over::width, mask(frame), dtype));
        }
    }

    /// Pixels that a statistic goes into.
    Term fed(const Frame& frame, int channels, int depth) {
        const Op op = choice_.pick({Op::subtract, Op::subtract, Op::multiply, Op::divide, Op::greater, Op::minimum});
        return apply(op, {pixels(frame, channels, depth - 1), real_statistic(frame, channels, depth)});
    }

    Term real_statistic(const Frame& frame, int channels, int depth) {
        if (depth > 0 && choice_.one_in(3)) {
            const Op op = choice_.pick({Op::add, Op::subtract, Op::multiply, Op::divide, Op::maximum});
            return apply(op, {real_statistic(frame, channels, depth - 1),
                              choice_.one_in(2) ? real_statistic(frame, channels, 0) : number()});
        }
        const Frame source = choice_.one_in(5) ? Frame{++frames_, frame.height + 2, frame.width / 2 + 1} : frame;
        const Term x = depth > 1 && choice_.one_in(3) ? fed(source, channels, 1) : pixels(source, channels, 0);
        const Term selected = mask(source);
        if (choice_.one_in(4)) {
            return norm(x, choice_.pick({Norm::inf, Norm::l1, Norm::l2}), selected);
        }
        return statistic(choice_.pick({Stat::sum, Stat::mean, Stat::mean, Stat::std, Stat::min, Stat::max}), x,
                         selected);
    }

    Term mask(const Frame& frame) {
        switch (choice_.between(0, 5)) {
            case 0:
            case 1:
                return image(frame, 1, choice_.pick({DType::u8, DType::boolean, any_dtype()}), Values::few);
            case 2:
                return condition(frame, 1, 1);
            default:
                return {};
        }
    }

    Term condition(const Frame& frame, int channels, int depth) {
        const Op op =
            choice_.pick({Op::equal, Op::not_equal, Op::less, Op::less_equal, Op::greater, Op::greater_equal});
        return apply(op, {pixels(frame, channels, depth - 1), operand(frame, channels, depth - 1)});
    }

    /// An expression with exactly this frame and these channels.
    Term pixels(const Frame& frame, int channels, int depth) {
        std::vector<Term>& earlier = made_[{frame.id, channels}];
        if (!earlier.empty() && choice_.one_in(3)) {
            return choice_.pick(earlier);
        }
        const Term term = depth <= 0 || choice_.one_in(6) ? leaf(frame, channels) : operation(frame, channels, depth);
        earlier.push_back(term);
        return term;
    }

    /// Something that broadcasts to this frame and these channels.
    Term operand(const Frame& frame, int channels, int depth) {
        return choice_.one_in(3) ? number() : pixels(frame, choice_.one_in(5) ? 1 : channels, depth);
    }

    Term whole(const Term& x) {
        return is_float(x.want().dtype) ? cast(x, choice_.pick({DType::u8, DType::s16, DType::u32, DType::s64})) : x;
    }

    Term operation(const Frame& frame, int channels, int depth) {
        if (family_ != Family::pointwise && choice_.one_in(family_ == Family::layout ? 2 : 6)) {
            return rearrangement(frame, channels, depth);
        }
        if (choice_.one_in(10)) {
            const Term x = pixels(frame, channels, depth - 1);
            return cast(x, any_dtype());
        }
        const auto op = choice_.one_in(4) ? choice_.pick({Op::add, Op::subtract, Op::multiply, Op::absdiff, Op::where})
                                          : static_cast<Op>(choice_.between(0, std::ssize(all_ops) - 1));
        const Term x = pixels(frame, channels, depth - 1);
        const auto other = [&] { return operand(frame, channels, depth - 1); };
        switch (op) {
            case Op::bit_not:
                return apply(op, {cast(x, arithmetic_dtypes[choice_.between(0, 7)])});
            case Op::bit_and:
            case Op::bit_or:
            case Op::bit_xor:
                return apply(op, {whole(x), choice_.one_in(3) ? integer() : whole(pixels(frame, channels, depth - 1))});
            case Op::shift_left:
            case Op::shift_right:
                return apply(op, {whole(x), choice_.pick({0, 1, 3, 7, 8, 15, 16, 31, 33, 62})});
            case Op::pow:
                return apply(op, {x, choice_.one_in(4) ? pixels(frame, channels, 0)
                                                       : choice_.pick<Term>({0, 1, 2, 3, 4, -1, 0.5, 2.2, -0.75})});
            case Op::where:
                return apply(op, {choice_.one_in(3) ? x : condition(frame, channels, depth), other(), other()});
            case Op::fma:
            case Op::clamp:
                return apply(op, {x, other(), other()});
            default:
                if (info(op).operands == 1) {
                    return apply(op, {x});
                }
                return choice_.one_in(3) ? apply(op, {other(), x}) : apply(op, {x, other()});
        }
    }

    Term rearrangement(const Frame& frame, int channels, int depth) {
        const int inner = depth - choice_.between(0, 1);
        switch (choice_.between(0, 4)) {
            case 0: {
                const Box box{data_.between(0, 5), data_.between(0, 2), frame.width, frame.height};
                const Frame outer{++frames_, frame.height + box.y + 1, frame.width + box.x + data_.between(1, 3)};
                return crop(pixels(outer, channels, inner), box);
            }
            case 1: {
                const Flip how = choice_.pick({Flip::horizontal, Flip::vertical, Flip::both});
                return flip(pixels(frame, channels, inner), how);
            }
            case 2:
                return transpose(pixels({~frame.id, frame.width, frame.height}, channels, inner));
            default:
                return channels == 1 ? one_channel(frame, depth) : merged(frame, channels, depth);
        }
    }

    Term one_channel(const Frame& frame, int depth) {
        const int count = choice_.pick({2, 3, 3, 4});
        if (choice_.one_in(3)) {
            const auto order = choice_.pick({ColorOrder::rgb, ColorOrder::bgr});
            const DType type = choice_.pick({DType::u8, DType::u8, DType::u16, DType::f32, DType::f64});
            return gray(image(frame, count, type, values_ == Values::awkward ? Values::any : values_), order);
        }
        const int index = choice_.between(0, count - 1);
        return channel(pixels(frame, count, depth - 1), index);
    }

    Term merged(const Frame& frame, int channels, int depth) {
        std::vector<Term> parts;
        if (choice_.one_in(2)) {
            const Term x = pixels(frame, channels, depth - 1);
            while (std::ssize(parts) < channels) {
                parts.push_back(channel(x, choice_.between(0, channels - 1)));
            }
            return merge(parts);
        }
        for (int left = channels; left > 0; left -= parts.back().want().shape.channels) {
            const int count = choice_.between(1, std::min(left, channels - 1));
            parts.push_back(!parts.empty() && choice_.one_in(5) ? integer() : pixels(frame, count, depth - 1));
        }
        return merge(parts);
    }

    Term leaf(const Frame& frame, int channels) {
        if (has_sources() && (sources_made_ == 0 || (sources_made_ < 3 && choice_.one_in(4)))) {
            ++sources_made_;
            return sources_.make(family_, {frame.height, frame.width, channels, batch_});
        }
        return image(frame, channels, dtype(), values_);
    }

    Term upload(const Array& values, Placement where) {
        inputs_.push_back(Memory::input(stream_, values, where));
        return input(inputs_.back(), values, "#" + std::to_string(inputs_.size()) + ":");
    }

    Term image(const Frame& frame, int channels, DType type, Values values) {
        const Shape shape{frame.height, frame.width, channels, choice_.one_in(5) ? 1 : batch_};
        const Placement where = placement();
        return upload(data_.array(type, shape, values), where);
    }

    Term integer() {
        return choice_.pick<std::int64_t>({0, 1, 2, 3, 16, 100, 255, 256, 1000, 65535, 100'000, -1, -7, -128, -129,
                                           -40'000, 3'000'000'000, std::int64_t{1} << 40});
    }

    Term number() {
        return choice_.one_in(2) ? integer() : Term(data_.pick({0.5, 0.1, -1.25, 3.0, 255.0, 1e-3, 127.5, 1e6, 0.0}));
    }

    DType any_dtype() {
        return choice_.one_in(3) ? choice_.pick({DType::u8, DType::f32}) : choice_.pick(arithmetic_dtypes);
    }
    DType dtype() { return choice_.one_in(3) ? any_dtype() : usual_dtype_; }

    Placement placement() {
        return {choice_.one_in(3) ? choice_.pick(all_layouts) : usual_layout_, aligned_ ? 0 : data_.between(0, 17)};
    }

    Stream stream_;
    Family family_;
    CaseSize size_;
    Random choice_;  ///< Decides the structure, so its draws must not depend on sizes or values.
    Random data_;
    Values values_;
    int channels_;
    int batch_;
    DType usual_dtype_;
    Layout usual_layout_;
    bool aligned_;
    int frames_ = 0;
    int sources_made_ = 0;
    std::vector<Memory> inputs_;
    RandomSources sources_{
        stream_, choice_, data_, [this](const Array& values) { return upload(values, placement()); },
        [this](const Array& values) { return upload(values, {Layout::pitched, placement().offset}); }};
    std::map<std::pair<int, int>, std::vector<Term>> made_;
};

}  // namespace

RandomCase random_case(const Stream& stream, Family family, std::uint64_t seed, CaseSize size, int variant) {
    return Generator(stream, family, seed, size, variant).make();
}

}  // namespace pixfuse::test
