#include <bit>

#include "cpu/interpreter/interpreter.hpp"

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
void fetch_below(Sampling sampling, const Grid& stored, const Tile& tile) {
    const std::uintptr_t below =
        std::bit_cast<std::uintptr_t>(stored.data) + (Sampling::stored(sampling.y, tile.y) + 1) * stored.row;
    const std::int64_t begin = Sampling::stored(sampling.x, tile.x) * stored.column;
    prefetch_lines<2>(below + begin, Sampling::stored(sampling.x, tile.x + tile.columns) * stored.column - begin);
}

void load_rows(Sampling sampling, int size, const Grid& stored, const Tile& tile, std::byte* samples) {
    const std::int64_t bytes = tile.columns * size;
    for (std::int64_t y = tile.y; y < tile.y + tile.rows; ++y, samples += bytes) {
        const std::int64_t line = Sampling::stored(sampling.y, y);
        const auto* row = reinterpret_cast<const std::uint8_t*>(stored.data + line * stored.row);
        auto* words = reinterpret_cast<std::uint16_t*>(samples);
        if (sampling.packing != ir::Packing::none) {
            unpack_row(sampling, row, stored.column, y, tile, words);
        } else if (y > tile.y && line == Sampling::stored(sampling.y, y - 1)) {
            std::memcpy(samples, samples - bytes, bytes);
        } else if (size == 1) {
            repeat_row(sampling.x, row, stored.column, tile, reinterpret_cast<std::uint8_t*>(samples));
        } else {
            repeat_row(sampling.x, reinterpret_cast<const std::uint16_t*>(row), stored.column / 2, tile, words);
        }
    }
}

/// Vectors repeat samples only forwards along memory, so these are repeated that way in `room`, and then transposed.
void load_rearranged(const Port& port, Grid stored, Tile tile, std::byte* samples, std::byte* room) {
    const std::int64_t size = port.size;
    Sampling sampling = port.access.sampling;
    Grid target{samples, tile.columns * size, size};
    if (port.access.stored_transposed) {
        sampling = sampling.transposed();
        stored = stored.transposed();
        target = target.transposed();
        tile = {tile.image, tile.x, tile.y, tile.columns, tile.rows};
    }
    Grid repeated{room, tile.columns * size, size};
    if (stored.column < 0 && sampling.x != Pairing::none) {
        const std::int64_t last = tile.x + tile.columns - 1;
        stored = {stored.data + Sampling::stored(sampling.x, last) * stored.column, stored.row, -stored.column};
        tile.x = 1 - head_of(sampling.x, {.x = last});
        sampling.x = Pairing::even;
        repeated = {room + (tile.columns - 1) * size, repeated.row, -size};
    }
    load_rows(sampling, port.size, stored, tile, room);
    port.movers.copy(target, repeated, tile.rows, tile.columns);
}

}  // namespace

void load_paired(const Port& port, const ir::Plane& plane, const Tile& tile, int channel, std::byte* samples,
                 std::byte* room) {
    constexpr std::int64_t least_rearranged = 16;
    const ir::Access& access = port.access;
    const Grid stored = grid_of(plane, {.image = tile.image}, channel);
    if (access.sampling.packing == ir::Packing::none && tile.columns >= least_rearranged &&
        (access.stored_transposed ? tile.rows >= least_rearranged : stored.column < 0)) {
        load_rearranged(port, stored, tile, samples, room);
        return;
    }
    if (tile.rows == 1 && access.step > 0 && !access.stored_transposed && channel == port.channels.front().index) {
        fetch_below(access.sampling, stored, tile);
    }
    load_rows(access.sampling, port.size, stored, tile, samples);
}

}  // namespace pixfuse::cpu
