// The loops that repeat, count and unpack samples.

#define HWY_TARGET_INCLUDE "cpu/simd/upsample.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
/// Each sample is read as the low end of a lane that is `Step` samples wide.
template <class T, int Step, bool Short = false>
HWY_FLATTEN int64_t repeat_vectors(const T* stored, int64_t count, T* out) {
    using Pair = hwy::MakeWide<T>;
    using Spaced = hwy::UnsignedFromSize<Step * sizeof(T)>;
    using Lane = std::conditional_t<(Step > 2), Spaced, Pair>;
    using D = std::conditional_t<Short, Block<Lane>, Tag<Lane>>;
    const hn::Rebind<Pair, D> pairs;
    const int64_t whole = count - (Step > 1 ? 1 : 0);
    if (whole < lanes_of<D>) {
        if constexpr (blocks_of<D> > 1) {
            return repeat_vectors<T, Step, true>(stored, count, out);
        }
        return 0;
    }
    each_piece(whole, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
        const auto lanes = load(hn::Rebind<Spaced, D>(), reinterpret_cast<const std::byte*>(stored + Step * i));
        const auto low = hn::And(narrow<Pair>(widen(D(), lanes)), splat(pairs, std::numeric_limits<T>::max()));
        store(hn::Or(low, hn::ShiftLeft<8 * sizeof(T)>(low)), pairs, reinterpret_cast<std::byte*>(out + 2 * i));
    });
    return whole;
}
#endif

template <class T>
void repeat_each(const T* stored, int64_t step, int64_t count, T* out) {
    int64_t i = 0;
#if PIXFUSE_SIMD
    if (step == 1 || step == 2 || step == 4) {
        i = (step == 1 ? repeat_vectors<T, 1> : (step == 2 ? repeat_vectors<T, 2> : repeat_vectors<T, 4>))(stored,
                                                                                                           count, out);
    }
#endif
    for (; i < count; ++i) {
        out[2 * i] = out[2 * i + 1] = stored[i * step];
    }
}

void repeat_samples(const std::byte* stored, int size, int64_t step, int64_t count, std::byte* out) {
    if (size == 1) {
        repeat_each(reinterpret_cast<const std::uint8_t*>(stored), step, count, reinterpret_cast<std::uint8_t*>(out));
    } else {
        repeat_each(reinterpret_cast<const std::uint16_t*>(stored), step, count, reinterpret_cast<std::uint16_t*>(out));
    }
}

void count_samples(std::uint64_t first, int64_t step, int size, int64_t count, std::byte* out) {
    visit_size(size, [&]<class T>(T) HWY_ATTR {
        const Tag<T> d;
        HWY_ALIGN T start[hn::MaxLanes(d)];
        for (int64_t i = 0; i < std::ssize(start); ++i) {
            start[i] = static_cast<T>(first + i * step);
        }
        auto next = hn::Load(d, start);
        for (int64_t i = 0; i < count; i += std::ssize(start)) {
            hn::StoreU(next, d, reinterpret_cast<T*>(out) + i);
            next = hn::Add(next, splat(d, step * std::ssize(start)));
        }
    });
}

#if PIXFUSE_SIMD
int64_t unpack_pairs(const std::uint8_t* stored, ir::Packing packing, int64_t count, std::uint16_t* out) {
    const Tag<std::uint16_t> d;
    constexpr int64_t pairs = lanes_of<decltype(d)> / 2;
    // A block holds 4 pairs, and is read with the 4 bytes after them.
    const int64_t whole = count - 2;
    if (whole < pairs) {
        return 0;
    }
    // Each pixel's two bytes, the more significant one last.
    alignas(16) static constexpr std::array<std::array<std::uint8_t, 16>, 2> orders{
        {{0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11}, {1, 0, 1, 2, 4, 3, 4, 5, 7, 6, 7, 8, 10, 9, 10, 11}}};
    const bool low_first = packing == ir::Packing::mono12p;
    // The bits that are in place as they are: all others are 4 too high.
    const auto placed = hn::BitCast(d, splat(Tag<std::uint32_t>(), low_first ? 0xfff : 0xf));
    each_piece(whole, pairs, [&](int64_t i) PIXFUSE_LAMBDA {
        const auto* bytes = reinterpret_cast<const std::byte*>(stored + 3 * i);
        const auto v = shuffle(d, load_blocks(d, bytes, 12), orders[low_first ? 0 : 1]);
        const auto pixels = hn::OrAnd(hn::AndNot(placed, hn::ShiftRight<4>(v)), placed, v);
        hn::StoreU(pixels, d, out + 2 * i);
    });
    return whole;
}
#else
int64_t unpack_pairs(const std::uint8_t* /*stored*/, ir::Packing /*packing*/, int64_t /*count*/,
                     std::uint16_t* /*out*/) {
    return 0;
}
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(void, repeat_samples,
                 (const std::byte* stored, int size, std::int64_t step, std::int64_t count, std::byte* out),
                 (stored, size, step, count, out));
PIXFUSE_DISPATCH(void, count_samples,
                 (std::uint64_t first, std::int64_t step, int size, std::int64_t count, std::byte* out),
                 (first, step, size, count, out));
PIXFUSE_DISPATCH(std::int64_t, unpack_pairs,
                 (const std::uint8_t* stored, ir::Packing packing, std::int64_t count, std::uint16_t* out),
                 (stored, packing, count, out));
