#include "cpu/projection/line_accumulator.hpp"

namespace pixfuse::cpu {
namespace {

/// The `LinesLoop` for column sums in 128 bits, which have no vector instructions.
template <class T>
void sum_wide_columns(const void* tile, std::size_t rows, std::size_t columns, void* totals, const void* /*ahead*/) {
    for (std::size_t y = 0; y < rows; ++y) {
        for (std::size_t x = 0; x < columns; ++x) {
            static_cast<ir::Int128*>(totals)[x] += static_cast<const T*>(tile)[y * columns + x];
        }
    }
}

}  // namespace

LineAccumulator::LineAccumulator(const ir::Accumulator& accumulator, CodeBuilder& prologue)
    : reduction_(accumulator.kind == ir::AccumulatorKind::sum
                     ? Reduction::sum
                     : (accumulator.kind == ir::AccumulatorKind::min ? Reduction::min : Reduction::max)) {
    for (ir::Value value : accumulator.values) {
        value = prologue.reducible(reduction_, value);
        // The narrow totals only just hold the lines of one value.
        if (reduction_ == Reduction::sum && accumulator.values.size() > 1 && !is_float(prologue.dtype(value))) {
            value = prologue.convert(value, DType::s64);
        }
        dtype_ = prologue.dtype(value);
        values_.push_back(prologue.keep(value));
    }
    movers_ = movers(sample_size());
    add_rows_ = row_loop(reduction_, dtype_);
    add_columns_ = column_loop(reduction_, dtype_);
    if (reduction_ == Reduction::sum) {
        const DType total = is_float(dtype_) ? DType::f64 : DType::s64;
        total_size_ = visit(dtype_, []<class T>(T) { return sizeof(SumOf<T>); });
        const bool wide = total_size_ == sizeof(ir::Int128);
        add_columns_ = wide ? &sum_wide_columns<std::int64_t> : add_columns_;
        merge_ = wide ? &sum_wide_columns<ir::Int128> : column_sum(total, total);
        const DType shorts = dtype_ == DType::u16 ? DType::u32 : DType::u16;
        add_shorts_ = column_sum(dtype_, shorts);
        merge_shorts_ = column_loop(Reduction::sum, shorts);
    } else {
        total_size_ = sample_size();
        merge_ = add_columns_;
    }
}

void LineAccumulator::reset(std::byte* totals, std::int64_t count) const {
    if (reduction_ == Reduction::sum) {
        std::memset(totals, 0, count * total_size_);
        return;
    }
    visit(dtype_, [&]<class T>(T) {
        std::fill_n(reinterpret_cast<T*>(totals), count,
                    reduction_ == Reduction::max ? ir::weakest<T, true>() : ir::weakest<T, false>());
    });
}

void LineAccumulator::add(const std::byte* samples, std::int64_t rows, std::int64_t columns, Totals totals,
                          std::int64_t line, const std::byte* ahead) const {
    if (totals.shorts != nullptr) {
        add_shorts_(samples, rows, columns, totals.shorts + line * short_size(), ahead);
    } else {
        add_columns_(samples, rows, columns, totals.data + line * total_size_, ahead);
    }
}

void LineAccumulator::add_columns(Interpreter& pixels, const Tile& tile, Totals totals, std::int64_t line) const {
    for (const Register value : values_) {
        add(pixels.at(value), tile.rows, tile.columns, totals, line, pixels.ahead(tile.size() * sample_size()));
    }
}

void LineAccumulator::add_rows(Interpreter& pixels, const Tile& tile, Totals totals, std::int64_t line,
                               std::byte* room) const {
    const std::int64_t size = sample_size();
    for (const Register value : values_) {
        const std::byte* ahead = pixels.ahead(tile.size() * size);
        if (room == nullptr) {
            add_rows_(pixels.at(value), tile.rows, tile.columns, totals.data + line * total_size_, ahead);
        } else {
            movers_.copy({room, tile.rows * size, size}, {pixels.at(value), size, tile.columns * size}, tile.columns,
                         tile.rows);
            add(room, tile.columns, tile.rows, totals, line, ahead);
        }
    }
}

void LineAccumulator::flush(Totals totals, std::int64_t count) const {
    if (totals.shorts != nullptr) {
        merge_shorts_(totals.shorts, 1, count, totals.data, totals.shorts);
        std::memset(totals.shorts, 0, count * short_size());
    }
}

void LineAccumulator::read(const std::byte* totals, std::size_t count, ir::Field field, std::byte* out) const {
    const bool integer = field == ir::Field::integer;
    if (total_size_ == sizeof(ir::Int128)) {
        for (std::size_t i = 0; i < count; ++i) {
            const ir::Sum<ir::Int128> sum{reinterpret_cast<const ir::Int128*>(totals)[i]};
            const std::uint64_t bits = integer ? bits_of(sum.integer()) : bits_of(sum.value());
            std::memcpy(out + i * sizeof bits, &bits, sizeof bits);
        }
    } else if (reduction_ == Reduction::sum && !is_float(dtype_) && !integer) {
        std::copy_n(reinterpret_cast<const long long*>(totals), count, reinterpret_cast<double*>(out));
    } else {
        std::memcpy(out, totals, count * total_size_);
    }
}

}  // namespace pixfuse::cpu
