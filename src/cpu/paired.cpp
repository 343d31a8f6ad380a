#include "cpu/paired.hpp"

#include <bit>

#include "cpu/simd/spread.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Pairing;
using ir::Sampling;

/// 1 if the tile starts with the second pixel of a pair.
std::int64_t head_of(Pairing pairing, const Tile& tile) { return (tile.x + (pairing == Pairing::odd ? 1 : 0)) % 2; }

template <class T>
void repeat_row(Pairing pairing, const T* row, std::int64_t step, const Tile& tile, T* out) {
    const auto stored = [&](std::int64_t i) { return row + Sampling::stored(pairing, tile.x + i) * step; };
    std::int64_t done = 0;
    if (pairing != Pairing::none) {
        const std::int64_t head = head_of(pairing, tile);
        const std::int64_t pairs = (tile.columns - head) / 2;
        out[0] = *stored(0);
        repeat_samples(reinterpret_cast<const std::byte*>(stored(head)), sizeof(T), step, pairs,
                       reinterpret_cast<std::byte*>(out + head));
        done = head + 2 * pairs;
    }
    for (; done < tile.columns; ++done) {
        out[done] = *stored(done);
    }
}

/// Stored pairs are `pitch` bytes apart.
void unpack_row(Sampling sampling, const std::uint8_t* row, std::int64_t pitch, std::int64_t y, const Tile& tile,
                std::uint16_t* out) {
    const auto stored = [&](std::int64_t i) { return row + Sampling::stored(sampling.x, tile.x + i) * pitch; };
    std::int64_t done = 0;
    if (sampling.x != Pairing::none && !sampling.backwards && pitch == 3) {
        const std::int64_t head = head_of(sampling.x, tile);
        out[0] = sampling.unpack(stored(0), y, tile.x);
        done = head + 2 * unpack_pairs(stored(head), sampling.packing, (tile.columns - head) / 2, out + head);
    }
    for (; done < tile.columns; ++done) {
        out[done] = sampling.unpack(stored(done), y, tile.x + done);
    }
}

/// The stored row below a tile's, which is in no stream of the interpreter.
void fetch_below(Sampling sampling, const std::uint8_t* row, const Strides& by, const Tile& tile) {
    const std::uintptr_t below = std::bit_cast<std::uintptr_t>(row) + by.row;
    const std::int64_t end = Sampling::stored(sampling.x, tile.x + tile.columns) * by.pixel;
    for (std::int64_t at = Sampling::stored(sampling.x, tile.x) * by.pixel; at < end; at += 64) {
        __builtin_prefetch(std::bit_cast<const void*>(below + at), 0, 2);
    }
}

}  // namespace

void load_paired(const Operand& operand, const ir::Plane& plane, const Tile& tile, int channel, std::byte* samples) {
    const Sampling sampling = operand.access.sampling;
    const std::int64_t pixel = plane.strides.pixel;
    for (std::int64_t y = tile.y; y < tile.y + tile.rows; ++y, samples += tile.columns * operand.size) {
        const auto* row = reinterpret_cast<const std::uint8_t*>(
            grid_of(plane, {.image = tile.image, .y = Sampling::stored(sampling.y, y)}, channel).data);
        if (tile.rows == 1 && operand.access.step > 0 && !operand.access.stored_down &&
            channel == operand.channels.front().index) {
            fetch_below(sampling, row, plane.strides, tile);
        }
        auto* words = reinterpret_cast<std::uint16_t*>(samples);
        if (sampling.packing != ir::Packing::none) {
            unpack_row(sampling, row, pixel, y, tile, words);
        } else if (operand.size == 1) {
            repeat_row(sampling.x, row, pixel, tile, reinterpret_cast<std::uint8_t*>(samples));
        } else {
            repeat_row(sampling.x, reinterpret_cast<const std::uint16_t*>(row), pixel / 2, tile, words);
        }
    }
}

}  // namespace pixfuse::cpu
