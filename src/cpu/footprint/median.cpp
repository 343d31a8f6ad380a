// The median of any number of rows, by the bisection of ir/shared/rank.hpp.

#define HWY_TARGET_INCLUDE "cpu/footprint/median.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/footprint/median.hpp"
#include "cpu/simd/common-inl.hpp"
#include "ir/shared/rank.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Median {
    using Key = hwy::MakeUnsigned<T>;
    using V = hn::Vec<Tag<T>>;
    using Keys = hn::Vec<Tag<Key>>;
    static constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());

    static HWY_INLINE V number_of(Keys key) {
        const Tag<Key> dk;
        const auto flips = [&](bool upper) PIXFUSE_LAMBDA {
            return splat(dk, ir::key_flips<Key>(std::is_signed_v<T>, is_real<T>, upper));
        };
        return hn::BitCast(Tag<T>(), hn::Xor(key, hn::IfThenElse(hn::TestBit(key, splat(dk, hwy::SignMask<T>())),
                                                                 flips(true), flips(false))));
    }

    /// All ones where `x` is at least `guess`. Nothing is at least a NaN.
    static HWY_INLINE Keys reaches(V x, V guess) {
        const Tag<T> d;
        if constexpr (is_real<T>) {
            return hn::BitCast(Tag<Key>(), hn::VecFromMask(d, hn::Ge(x, guess)));
        } else {
            return hn::BitCast(Tag<Key>(), hn::VecFromMask(d, hn::Eq(hn::Min(x, guess), guess)));
        }
    }

    template <int Count>
    static HWY_INLINE void block(const Step& step, std::byte* const* registers, std::size_t first) {
        const Tag<T> d;
        const Tag<Key> dk;
        const auto at = [&](int index) { return reinterpret_cast<T*>(registers[index]) + first; };
        Keys found[Count];
        std::fill_n(found, Count, hn::Zero(dk));
        for (Key bit = hwy::SignMask<T>(); bit != 0; bit >>= 1) {
            V guesses[Count];
            Keys counts[Count];
            for (int k = 0; k < Count; ++k) {
                guesses[k] = number_of(hn::Or(found[k], splat(dk, bit)));
                counts[k] = hn::Zero(dk);
            }
            for (const Term& term : step.terms) {
                const T* in = at(term.samples);
                for (int k = 0; k < Count; ++k) {
                    counts[k] = hn::Sub(counts[k], reaches(hn::LoadU(d, in + k * lanes), guesses[k]));
                }
            }
            for (int k = 0; k < Count; ++k) {
                found[k] = hn::Or(
                    found[k], hn::IfThenElseZero(hn::Gt(counts[k], splat(dk, step.terms.size() / 2)), splat(dk, bit)));
            }
        }
        for (int k = 0; k < Count; ++k) {
            V median = number_of(is_real<T> ? hn::Max(found[k], splat(dk, ir::lowest_float_key<Key>)) : found[k]);
            if constexpr (is_real<T>) {
                for (const Term& term : step.terms) {
                    const V x = hn::LoadU(d, at(term.samples) + k * lanes);
                    median = hn::IfThenElse(hn::IsNaN(x), x, median);
                }
            }
            hn::StoreU(median, d, at(step.result) + k * lanes);
        }
    }

    static HWY_FLATTEN void loop(const Step& step, std::byte* const* registers, std::size_t count,
                                 const std::byte* /*ahead*/) {
        constexpr int vectors = std::min<int>(4, vector_bytes / lanes);
        const std::size_t last = std::max(count, vectors * lanes) - vectors * lanes;
        for (std::size_t i = 0; i < count; i += vectors * lanes) {
            block<vectors>(step, registers, std::min(i, last));
        }
    }
};

Loop median_loop(DType dtype) {
    return visit(dtype, []<class T>(T) -> Loop { return &Median<T>::loop; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, median_loop, (DType dtype), (dtype));
