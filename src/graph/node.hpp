#pragma once

// The nodes of an expression. There are few kinds: norms, PSNR and the like are compositions, in src/ops.

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "base/reindex.hpp"
#include "graph/range.hpp"
#include "ir/footprint.hpp"
#include "ir/resize.hpp"
#include "ir/window.hpp"
#include "pixfuse/expr.hpp"

namespace pixfuse::graph {

enum class Kind : std::uint8_t {
    load,       ///< A `Source`.
    number,     ///< A `Number` that is an argument of the kernel.
    constant,   ///< A `Number` that is part of the kernel.
    pointwise,  ///< `opcode` on the inputs, converted to `operand_dtype`. Inputs beyond its operands only lend a shape.
    channel,    ///< Channel `index` of the input.
    merge,      ///< The channels of two inputs.
    reduction,  ///< `field` of an `accumulator` over the first input, as `operand_dtype`. A second input is its mask.
    neighbourhood,  ///< Result `index` of a window or a resize of each channel of the input, as `operand_dtype`.
    footprint,      ///< An `ir::Footprint` of each channel of the input, as `operand_dtype`. The second is its fill.
    reindexed,      ///< A `Reindex` of what holds one of those three, which it cannot pass through.
};

/// What a node varies over. A node combines with any that varies more.
enum class Extent : std::uint8_t { number, statistic, pixels };

/// Which pixels a reduction takes together: those of an image (or a box), a row, a column or a histogram's bin, or all
/// that lie above and to the left of each entry of an integral.
enum class Grouping : std::uint8_t { image, row, column, bin, prefix };

/// All of a node that a plan may depend on, besides its inputs and a constant's value. It is the node's word in the
/// key of the plan cache.
struct Form {
    Kind kind{};
    Extent extent{};
    DType dtype{};
    DType operand_dtype{};
    ir::Opcode opcode{};
    ir::AccumulatorKind accumulator{};
    Grouping grouping : 4 = Grouping::image;
    ir::Field field : 4 = ir::Field::value;
    /// A channel or a shift count. For a reduction, 1 if it pools the channels.
    std::uint8_t index = 0;
};
static_assert(sizeof(Form) == sizeof(std::uint64_t));

struct Source {
    AnyView view;
    std::shared_ptr<const void> owner;
    /// The owner, if it is an `Image`'s memory, whose uses the runtime orders.
    detail::Buffer* buffer = nullptr;
    /// Unless it is plain, `view` is of the stored pixels, which are fewer than the node's.
    ir::Sampling sampling{};
    /// Under a resize of a list: this source in each of the images, of which it is itself the first.
    std::shared_ptr<const std::vector<Source>> list{};

    [[nodiscard]] std::span<const Source> all() const { return list ? std::span(*list) : std::span(this, 1); }
};

/// An integer or a bool is in `integer`, and a float in `real`.
struct Number {
    std::int64_t integer = 0;
    double real = 0;
};

/// The boxes that a reduction runs over.
struct Regions : ir::Regions {
    std::int64_t items = 0;
    /// The images that `list` points into; the second may be empty.
    std::array<Expr, 2> tables;
};

struct Node {
    // Provided, so that making a node does not first zero all of it.
    Node() noexcept {}  // NOLINT(modernize-use-equals-default)

    /// A call builds and drops dozens of nodes, so each thread keeps the memory of some.
    static void* operator new(std::size_t bytes);
    static void operator delete(void* memory) noexcept;

    Form form;
    Shape shape{1, 1, 1, 1};
    /// Meaningless for floats.
    Range range;
    /// Meaningless for numbers.
    Device device;
    std::array<Expr, 3> inputs;
    std::variant<std::monostate, Source, Number, Reindex, ir::WindowSpec, std::shared_ptr<const ir::ResizeSpec>,
                 std::shared_ptr<const ir::Footprint>, std::shared_ptr<const Regions>>
        payload;
    /// Whether the caller chose the dtype, rather than the range.
    bool declared = false;
    /// Whether it is pointwise work on a footprint, or is one.
    bool has_footprint = false;
    /// How far each pixel depends on the pixels around it, through windows and footprints that keep their size. With a
    /// border that wraps, it is `unbounded`.
    std::int16_t reach = 0;
    static constexpr int unbounded = 32767;
    /// At least the count of nodes under this one, itself included.
    int size = 1;
    /// The last census that counted it: see `finish`.
    mutable std::atomic<std::uint64_t> census{0};
    /// 0 for a node that is never destroyed.
    mutable std::atomic<int> references{1};

    [[nodiscard]] const Node& input(int index) const { return *inputs[index].node(); }
    [[nodiscard]] bool is_integer() const { return !is_float(form.dtype); }
    [[nodiscard]] const ir::Footprint& footprint() const {
        return *std::get<std::shared_ptr<const ir::Footprint>>(payload);
    }
    [[nodiscard]] bool keeps_size() const {
        return shape.height == input(0).shape.height && shape.width == input(0).shape.width;
    }
    [[nodiscard]] bool is(ir::Opcode opcode) const { return form.kind == Kind::pointwise && form.opcode == opcode; }
};

/// The node of `x`. Refuses an empty `Expr`.
const Node& node_of(std::string_view operation, const Expr& x);

/// A node with these inputs (empty ones are left out), and their common extent, device, batch, size and channels.
/// Refuses inputs that do not fit together.
std::unique_ptr<Node> combine(std::string_view operation, Kind kind, std::initializer_list<const Expr*> inputs);

/// A node like `node`, but with no inputs or payload yet.
std::unique_ptr<Node> like(const Node& node);

/// Refuses a node that is past the limit of an expression's size.
Expr finish(std::string_view operation, std::unique_ptr<Node> node);

Expr load(Source source, Extent extent);

/// The pixels of an image of `size`, from a source that stores fewer.
Expr load_paired(Source source, ir::Sampling sampling, Shape size);

enum class Axis : std::uint8_t { x, y };

/// The column or the row of each pixel of `like`, modulo the width of the integer `dtype`.
Expr coordinate(const Node& like, Axis axis, DType dtype);

/// A number or a constant.
Expr leaf(Kind kind, DType dtype, Range range, Number value);

/// A count of pixels, which is an argument whose type does not depend on its value.
Expr count(std::int64_t value);

/// A value that is compiled in, and whose range is itself.
Expr constant(std::int64_t value);
Expr constant(double value);

/// The commonest constants, which are made only once.
const Expr& zero();
const Expr& not_a_number();

/// The value of a number or a constant, or null.
inline const Number* number_of(const Node& node) { return std::get_if<Number>(&node.payload); }

/// The bits of a number or a constant as `dtype`, which is f32, f64, or an integer type for an integer.
std::uint64_t bits_of(const Node& node, DType dtype);

}  // namespace pixfuse::graph
