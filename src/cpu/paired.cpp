#include "cpu/paired.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Pairing;
using ir::Sampling;

/// A `Step` of 0 is the run-time `step`. The common ones are constants, so that the loop is vectorised.
template <class T, int Step>
void repeat_each(const T* __restrict stored, std::int64_t step, std::int64_t count, T* __restrict out) {
    for (std::int64_t i = 0; i < count; ++i) {
        out[2 * i] = out[2 * i + 1] = stored[i * (Step == 0 ? step : Step)];
    }
}

template <class T>
void repeat_row(Pairing pairing, const T* row, std::int64_t step, const Tile& tile, T* out) {
    const auto stored = [&](std::int64_t i) { return row + Sampling::stored(pairing, tile.x + i) * step; };
    std::int64_t done = 0;
    if (pairing != Pairing::none) {
        const std::int64_t head = (tile.x + (pairing == Pairing::odd ? 1 : 0)) % 2;
        const std::int64_t pairs = (tile.columns - head) / 2;
        out[0] = *stored(0);
        const auto repeat = step == 1   ? repeat_each<T, 1>
                            : step == 2 ? repeat_each<T, 2>
                            : step == 4 ? repeat_each<T, 4>
                                        : repeat_each<T, 0>;
        repeat(stored(head), step, pairs, out + head);
        done = head + 2 * pairs;
    }
    for (; done < tile.columns; ++done) {
        out[done] = *stored(done);
    }
}

}  // namespace

void load_paired(const Operand& operand, const ir::Plane& plane, const Tile& tile, int channel, std::byte* samples) {
    const Sampling sampling = operand.access.sampling;
    const std::int64_t pixel = plane.strides.pixel;
    for (std::int64_t y = tile.y; y < tile.y + tile.rows; ++y, samples += tile.columns * operand.size) {
        const auto* row = reinterpret_cast<const std::uint8_t*>(
            grid_of(plane, {.image = tile.image, .y = Sampling::stored(sampling.y, y)}, channel).data);
        auto* words = reinterpret_cast<std::uint16_t*>(samples);
        if (sampling.packing != ir::Packing::none) {
            for (std::int64_t x = tile.x; x < tile.x + tile.columns; ++x) {
                *words++ = sampling.unpack(row + Sampling::stored(sampling.x, x) * pixel, y, x);
            }
        } else if (operand.size == 1) {
            repeat_row(sampling.x, row, pixel, tile, reinterpret_cast<std::uint8_t*>(samples));
        } else {
            repeat_row(sampling.x, reinterpret_cast<const std::uint16_t*>(row), pixel / 2, tile, words);
        }
    }
}

}  // namespace pixfuse::cpu
