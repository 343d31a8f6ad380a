#include "cpu/interpreter/interpreter.hpp"

#include <cstdlib>
#include <numeric>
#include <utility>

namespace pixfuse::cpu {
namespace {

void fill_uniform(std::byte* vectors, const void* sample, int size) {
    const std::uint64_t word = visit_size(size, [&]<class T>(T value) -> std::uint64_t {
        std::memcpy(&value, sample, sizeof value);
        return value * (~std::uint64_t{0} / std::numeric_limits<T>::max());
    });
    for (int i = 0; i < unrolled * vector_bytes; i += sizeof word) {
        std::memcpy(vectors + i, &word, sizeof word);
    }
}

/// Whether a register can be this memory.
bool fits_register(const Grid& grid, const Tile& tile, int size) {
    const bool dense = tile.columns == 1 ? grid.row == size
                                         : grid.column == size && (tile.rows == 1 || grid.row == tile.columns * size);
    return dense && tile.size() >= vector_bytes;
}

Grid dense_grid(std::byte* data, const Tile& tile, int size) { return {data, tile.columns * size, size}; }

struct ByteRange {
    std::intptr_t begin;
    std::intptr_t end;
};

ByteRange bytes_of(const Port& port, const ir::Plane& plane, const ir::Arguments& arguments) {
    const auto first = std::bit_cast<std::intptr_t>(plane.data);
    ByteRange bytes{first, first + port.size};
    const Strides& by = plane.strides;
    for (const std::int64_t reach : {by.batch * (arguments.batch - 1), by.row * (arguments.height - 1),
                                     by.pixel * (arguments.width - 1), by.channel * (port.access.channels - 1)}) {
        (reach < 0 ? bytes.begin : bytes.end) += reach;
    }
    return bytes;
}

}  // namespace

bool outputs_overlap_loads(const Code& code, const ir::Arguments& arguments) {
    for (const Port& output : code.stores) {
        const ByteRange written = bytes_of(output, arguments.outputs[output.index], arguments);
        for (const Port& load : code.loads) {
            const ByteRange read = bytes_of(load, arguments.loads[load.index], arguments);
            if (written.begin < read.end && read.begin < written.end) {
                return true;
            }
        }
    }
    return false;
}

Interpreter::Interpreter(const Code& code, const ir::Arguments& arguments, Worker& worker, bool overlap)
    : code_(code),
      arguments_(arguments),
      worker_(worker),
      overlap_(overlap),
      registers_(worker.take<std::byte*>(code.offsets.size() + code.tables.size())),
      frame_(worker.take(code.frame_bytes)),
      tables_(worker.take<Interpreter>(code.tables.size())),
      streams_(worker.take<Prefetched>((code.loads.size() + code.stores.size()) * max_channels)),
      streams_end_(streams_),
      fetching_(streams_) {
    rebind();
    std::byte** next = registers_;
    for (const std::size_t offset : code.offsets) {
        *next++ = frame_ + offset;
    }
    for (std::size_t i = 0; i < code.tables.size(); ++i) {
        const Code& table = code.tables[i];
        const Interpreter& entries = *new (tables_ + i) Interpreter(table, arguments, worker);
        *next++ = entries.at(table.result);
    }
    if (!code.varies_by_image) {
        compute_uniforms(0);
    }
}

void Interpreter::rebind() {
    streams_end_ = streams_;
    all_in_place_ = true;
    image_ = -1;
    shared_ = {};
    for (const Port& load : code_.loads) {
        add_streams(load, arguments_.loads[load.index], false);
    }
    for (const Port& output : code_.stores) {
        add_streams(output, arguments_.outputs[output.index], true);
    }
}

void Interpreter::add_streams(const Port& port, const ir::Plane& plane, bool output) {
    const Strides& by = plane.strides;
    if (by.pixel != port.size || !port.access.sampling.plain()) {
        all_in_place_ = false;
        if (output && code_.fetches_pixels && port.access.packed()) {
            *streams_end_++ = {plane.data, by, nullptr, 0, 0};
        }
        return;
    }
    for (const Port::Channel& channel : port.channels) {
        const bool in_place = output ? channel.direct && !overlap_ : !(overlap_ && channel.direct);
        all_in_place_ &= in_place;
        *streams_end_++ = {plane.data + channel.index * by.channel, by, in_place ? &registers_[channel.value] : nullptr,
                           0, 0};
    }
}

void Interpreter::fetch_rest() {
    for (; fetching_ != streams_end_; ++fetching_) {
        prefetch_lines(fetching_->next, static_cast<std::int64_t>(fetching_->end - fetching_->next));
    }
}

void Interpreter::compute_uniforms(std::int64_t image) {
    for (Interpreter& table : std::span(tables_, code_.tables.size())) {
        if (table.code_.varies_by_image || image_ < 0) {
            table.begin({.image = image});
            for (const Code::Leaf& entry : table.code_.inputs) {
                std::iota(table.at<std::uint8_t>(entry.value), table.at<std::uint8_t>(entry.value) + table_entries,
                          std::uint8_t{0});
            }
            table.compute(table_entries);
        }
    }
    for (const auto& [value, instruction] : code_.uniforms) {
        const void* sample = &instruction.bits;
        if (instruction.opcode == ir::Opcode::scalar) {
            sample = &arguments_.scalars[instruction.index];
        } else if (instruction.opcode == ir::Opcode::load) {
            sample = grid_of(arguments_.loads[instruction.index], {.image = image}, instruction.part).data;
        }
        fill_uniform(registers_[value], sample, size_of(instruction.dtype));
    }
    for (const auto& [step, size] : code_.uniform_steps) {
        step.loop(step, registers_, 1, frame_);
        fill_uniform(registers_[step.result], registers_[step.result], size);
    }
    image_ = image;
}

/// Moves all of a port's channels at once, if its pixels are a few samples apart and hold them all.
bool Interpreter::move_interleaved(const Port& port, const ir::Plane& plane, const Tile& tile, bool storing) {
    const ir::Access& access = port.access;
    const int lanes = std::abs(access.step);
    const bool transposed = access.pattern == ir::Pattern::column;
    if (lanes < 2 || lanes > 4 * std::ssize(port.channels) || access.channel_step == 0 ||
        (!transposed && access.pattern != ir::Pattern::row) || (storing && access.channels != lanes) ||
        tile.size() < 16) {
        return false;
    }
    const std::int64_t size = port.size;
    const Grid corner = grid_of(plane, tile, access.channel_step < 0 ? access.channels - 1 : 0);
    const Grid oriented = transposed ? corner.transposed() : corner;
    const std::int64_t pitch = oriented.row;
    const std::int64_t along = oriented.column;
    const std::int64_t lines = transposed ? tile.columns : tile.rows;
    const std::int64_t length = transposed ? tile.rows : tile.columns;
    if (along != access.step * size) {
        return false;
    }
    const int lane_step = std::abs(access.channel_step);
    const auto lane_of = [&](int channel) {
        return (access.channel_step < 0 ? access.channels - 1 - channel : channel) * lane_step;
    };
    Interleaving interleaving{oriented.data + std::min<std::int64_t>(along, 0) * (length - 1),
                              pitch,
                              lines,
                              length,
                              lanes,
                              (access.channels - 1) * lane_step + 1};
    if (interleaving.last_lanes == lanes && pitch == length * lanes * size) {
        interleaving.length *= std::exchange(interleaving.lines, 1);
    }
    interleaving.ahead = code_.fetches_pixels && storing ? 0 : oriented.ahead;

    interleaving.planes = lane_planes_.data();
    std::byte* planes = planes_.take(worker_, lanes * size * code_.tile);
    for (int lane = 0; lane < lanes; ++lane) {
        lane_planes_[lane] = planes + lane * size * code_.tile;
    }
    // The planes lie in the port's own direction, which is the registers' only if that is forwards along a row.
    const bool forwards = !transposed && along > 0;
    const auto rearrange = [&] {
        for (const Port::Channel& channel : port.channels) {
            Grid staged{lane_planes_[lane_of(channel.index)], length * size, size};
            if (along < 0) {
                staged = {staged.data + (length - 1) * size, staged.row, -size};
            }
            staged = transposed ? staged.transposed() : staged;
            const Grid held = dense_grid(registers_[channel.value], tile, port.size);
            port.movers.copy(storing ? staged : held, storing ? held : staged, tile.rows, tile.columns);
        }
    };
    for (const Port::Channel& channel : port.channels) {
        if (!storing) {
            registers_[channel.value] = home(channel.value);
        }
        if (forwards) {
            lane_planes_[lane_of(channel.index)] = registers_[channel.value];
        }
    }
    if (storing && !forwards) {
        rearrange();
    }
    (storing ? port.movers.join : port.movers.split)(interleaving);
    if (!storing && !forwards) {
        rearrange();
    }
    return true;
}

void Interpreter::load(const Port& port, const Tile& tile) {
    const ir::Plane& plane = arguments_.loads[port.index];
    if (port.access.sampling.packing == ir::Packing::coordinate) {
        const Grid corner = grid_of(plane, tile, 0);
        // The last vector of a row may run past the register's end.
        std::byte* counted = planes_.take(worker_, std::int64_t{port.size} * code_.tile + vector_bytes);
        for (std::int64_t row = 0; row < tile.rows; ++row) {
            count_samples(std::bit_cast<std::uintptr_t>(corner.data) + row * corner.row, corner.column, port.size,
                          tile.columns, counted + row * tile.columns * port.size);
        }
        const Register value = port.channels.front().value;
        std::memcpy(registers_[value] = home(value), counted, tile.size() * port.size);
        return;
    }
    if (!port.access.sampling.plain()) {
        for (const Port::Channel& channel : port.channels) {
            registers_[channel.value] = home(channel.value);
            load_paired(port, plane, tile, channel.index, home(channel.value),
                        planes_.take(worker_, std::int64_t{port.size} * code_.tile));
        }
        return;
    }
    if (plane.strides.pixel != port.size && move_interleaved(port, plane, tile, false)) {
        return;
    }
    for (const Port::Channel& channel : port.channels) {
        const Grid source = grid_of(plane, tile, channel.index);
        std::byte*& held = registers_[channel.value];
        // A value that is stored as it is could be overwritten by an earlier store.
        if (fits_register(source, tile, port.size) && !(overlap_ && channel.direct)) {
            held = source.data;
        } else {
            held = home(channel.value);
            port.movers.copy(dense_grid(held, tile, port.size), source, tile.rows, tile.columns);
        }
    }
}

void Interpreter::begin_slowly(const Tile& tile) {
    if (code_.shared_rows != ir::Pairing::none) {
        const std::int64_t row = ir::Sampling::stored(code_.shared_rows, tile.y);
        second_row_ = tile.rows == 1 && shared_.columns == tile.columns && shared_.row == row &&
                      shared_.image == tile.image && shared_.x == tile.x;
        shared_ = {tile.image, row, tile.rows == 1 ? tile.columns : 0, tile.x};
    }
    for (const Port& port : code_.loads) {
        if (!second_row_ || !port.shared) {
            load(port, tile);
        }
    }
    if (overlap_) {
        return;
    }
    for (const Port& port : code_.stores) {
        for (const Port::Channel& channel : port.channels) {
            if (channel.direct) {
                const Grid target = grid_of(arguments_.outputs[port.index], tile, channel.index);
                registers_[channel.value] = fits_register(target, tile, port.size) ? target.data : home(channel.value);
            }
        }
    }
}

void Interpreter::store(const Port& port, const Tile& tile) {
    const ir::Plane& plane = arguments_.outputs[port.index];
    if (plane.strides.pixel != port.size && move_interleaved(port, plane, tile, true)) {
        return;
    }
    for (const Port::Channel& channel : port.channels) {
        const Grid target = grid_of(plane, tile, channel.index);
        if (std::byte* held = registers_[channel.value]; held != target.data) {
            port.movers.copy(target, dense_grid(held, tile, port.size), tile.rows, tile.columns);
        }
    }
}

/// The tile is a piece of one row, from an even column.
void Interpreter::store_halved(const Port& port, const Tile& tile) {
    const ir::Sampling sampling = port.access.sampling;
    if (sampling.y != ir::Pairing::none && tile.y % 2 != 0) {
        return;
    }
    Tile half = tile;
    half.y = ir::Sampling::stored(sampling.y, tile.y);
    if (sampling.x == ir::Pairing::none) {
        return store(port, half);
    }
    half.x = tile.x / 2;
    half.columns = divide_up(tile.columns, 2);
    const std::int64_t bytes = std::int64_t{port.size} * code_.tile;
    std::byte* room = halves_.take(worker_, bytes * (port.access.channels + 1));
    std::array<std::byte*, max_channels> whole{};
    std::ranges::transform(port.channels, whole.begin(),
                           [&](const Port::Channel& channel) { return registers_[channel.value]; });
    for (const Port::Channel& channel : port.channels) {
        const std::array halves{room + (channel.index + 1) * bytes, room};
        port.movers.split(
            {whole[channel.index], 0, 1, half.columns, 2, static_cast<int>(2 - tile.columns % 2), halves.data()});
        registers_[channel.value] = halves[0];
    }
    store(port, half);
    for (const Port::Channel& channel : port.channels) {
        registers_[channel.value] = whole[channel.index];
    }
}

void Interpreter::store_slowly(const Tile& tile) {
    for (const Port& port : code_.stores) {
        port.access.sampling.plain() ? store(port, tile) : store_halved(port, tile);
    }
}

}  // namespace pixfuse::cpu
