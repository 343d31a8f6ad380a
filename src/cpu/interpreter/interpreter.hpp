#pragma once

// Runs `Code` on one thread, a tile at a time.

#include <bit>

#include "cpu/interpreter/code.hpp"
#include "cpu/interpreter/tiles.hpp"
#include "cpu/threads.hpp"

namespace pixfuse::cpu {

/// Whether any output shares memory with any load.
bool outputs_overlap_loads(const Code& code, const ir::Arguments& arguments);

/// Fills a register with one channel of the tile. It works in `room`, which is as large.
void load_paired(const Port& port, const ir::Plane& plane, const Tile& tile, int channel, std::byte* samples,
                 std::byte* room);

class Interpreter {
public:
    /// Computes the tables, and all that is uniform. Unless `overlap`, results go straight to the outputs if they can.
    Interpreter(const Code& code, const ir::Arguments& arguments, Worker& worker, bool overlap = false);

    [[nodiscard]] const Code& code() const { return code_; }

    /// Takes in that the planes of its arguments have changed.
    void rebind();

    /// Reads the loads, in place where it can, and settles where each result will go.
    void begin(const Tile& tile) {
        if (code_.varies_by_image && tile.image != image_) {
            compute_uniforms(tile.image);
        }
        for (Prefetched* stream = streams_; stream != streams_end_; ++stream) {
            const Strides& by = stream->strides;
            std::byte* first = stream->data + tile.image * by.batch + tile.y * by.row + tile.x * by.pixel;
            stream->next = std::bit_cast<std::uintptr_t>(first) + tile.next_y * by.row + tile.next_x * by.pixel;
            stream->end = stream->next + tile.size() * by.pixel;
            if (stream->in_place != nullptr) {
                *stream->in_place = first;
            }
        }
        fetching_ = streams_;
        in_place_ = all_in_place_ && tile.rows == 1 && tile.columns >= vector_bytes;
        if (!in_place_) {
            begin_slowly(tile);
        }
    }

    /// Runs the steps. `Code::inputs` must have been filled in since `begin`.
    void compute(std::size_t count) {
        if (second_row_) {
            for (const Step& step : code_.second_row_steps) {
                step.loop(step, registers_, count, ahead(count * step.width));
            }
            return;
        }
        const Step* step = code_.steps.data();
        for (const Step* end = step + code_.first_fetching; step != end; ++step) {
            step->loop(*step, registers_, count, nothing_ahead(registers_));
        }
        for (const Step* end = code_.steps.data() + code_.steps.size(); step != end; ++step) {
            step->loop(*step, registers_, count, ahead(count * step->width));
        }
    }

    /// The next `bytes` that a loop should prefetch of the tile after this one.
    const std::byte* ahead(std::size_t bytes) {
        if (fetching_ == streams_end_) {
            return nothing_ahead(registers_);
        }
        Prefetched& stream = *fetching_;
        stream.next += bytes;
        fetching_ += stream.next >= stream.end ? 1 : 0;
        return std::bit_cast<const std::byte*>(stream.next - bytes);
    }

    /// Prefetches at once all that is left of the tile after this one.
    void fetch_rest();

    /// Writes the results that are not yet in place.
    void store(const Tile& tile) {
        if (!in_place_) {
            store_slowly(tile);
        }
    }

    void run(const Tile& tile) {
        begin(tile);
        compute(tile.size());
    }

    template <class T = std::byte>
    [[nodiscard]] T* at(Register value) const {
        return reinterpret_cast<T*>(registers_[value]);
    }

    /// After `begin`, has a tap read this memory, or a step that is no store's write it.
    void place(Register value, std::byte* memory) { registers_[value] = memory; }

    /// One of `Stage::tables`, for the image of the latest tile.
    [[nodiscard]] const std::byte* table(int index) const { return registers_[code_.offsets.size() + index]; }

    template <class T>
    [[nodiscard]] T total(TileTotal tile_total) const {
        return *reinterpret_cast<const T*>(registers_[tile_total.value] + tile_total.offset);
    }

private:
    /// A channel whose samples are contiguous along a row, or all the channels of interleaved pixels.
    struct Prefetched {
        std::byte* data;
        Strides strides;
        /// The register that can be this memory, or null.
        std::byte** in_place;
        /// What has yet to be fetched of the next tile.
        std::uintptr_t next;
        std::uintptr_t end;
    };

    void add_streams(const Port& port, const ir::Plane& plane, bool output);
    void begin_slowly(const Tile& tile);
    void store_slowly(const Tile& tile);
    void store(const Port& port, const Tile& tile);
    void store_halved(const Port& port, const Tile& tile);
    [[nodiscard]] std::byte* home(Register value) const { return frame_ + code_.offsets[value]; }
    void compute_uniforms(std::int64_t image);
    void load(const Port& port, const Tile& tile);
    bool move_interleaved(const Port& port, const ir::Plane& plane, const Tile& tile, bool storing);

    const Code& code_;
    const ir::Arguments& arguments_;
    Worker& worker_;
    bool overlap_;
    /// Idle prefetches start at the table of registers, and run on into the frame.
    std::byte** registers_;
    std::byte* frame_;
    /// The planes of a tile, for lanes that are not wanted, and for pixels that are reversed or transposed as well.
    LazyScratch planes_;
    LazyScratch halves_;
    std::array<std::byte*, max_channels> lane_planes_{};
    std::int64_t image_ = -1;
    Interpreter* tables_;
    Prefetched* streams_;
    Prefetched* streams_end_;
    Prefetched* fetching_;
    /// Whether a piece of a row needs no copy of any port, and whether this tile is one.
    bool all_in_place_ = true;
    bool in_place_ = false;
    /// The piece of a stored row whose shared values the registers hold, and whether they did before this tile.
    struct {
        std::int64_t image, row, columns, x;
    } shared_{};
    bool second_row_ = false;
};

}  // namespace pixfuse::cpu
