// The n-ary loops: weighted sums, and the least or greatest of many values. A block of vectors stays in the processor's
// registers while each term is taken in.

#define HWY_TARGET_INCLUDE "cpu/simd/nary.cpp"
#include "cpu/simd/each_target.hpp"

#include <memory>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Calls `f(k)` for each k under `Count`, unrolled.
template <int Count, class F>
HWY_INLINE void unroll(F f) {
    HWY_UNROLL(8)
    for (int k = 0; k < Count; ++k) {
        f(k);
    }
}

/// `samples + first`, in one register. Left to itself, GCC keeps an offset for each vector of a block, and runs out.
template <class T>
HWY_INLINE T* offset_by(T* samples, std::size_t first) {
    samples += first;
    asm("" : "+r"(samples));
    return samples;
}

/// GCC 12 carries an x86 vector of integers round a loop once for each type of lane that it is used as, and spills.
template <class V>
HWY_INLINE V in_one_register(V v) {
#if HWY_ARCH_X86 && PIXFUSE_SIMD
    asm("" : "+v"(v.raw));
#endif
    return v;
}

/// Clamps the bits of `Count` vectors, as signed integers, to the unsigned `Out`, and stores them. Highway 1.0 narrows
/// vectors one by one, in up to four times the instructions.
template <class Out, int Count, class Vectors>
HWY_INLINE void store_clamped(Vectors bits, std::byte* to) {
    using T = hwy::MakeSigned<hn::TFromV<decltype(bits(0))>>;
    auto* out = reinterpret_cast<Out*>(to);
    const Tag<T> d;
    const auto v = [&](int k) PIXFUSE_LAMBDA { return hn::BitCast(d, bits(k)); };
    [[maybe_unused]] constexpr int ratio = sizeof(T) / sizeof(Out);
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#undef PIXFUSE_MM
#if HWY_TARGET == HWY_AVX3
#define PIXFUSE_MM(name) _mm512_##name
#else
#define PIXFUSE_MM(name) _mm256_##name
#endif
    if constexpr (Count % ratio == 0) {
        // Packing works within 16-byte blocks, each of which then has a piece of every source.
        const Tag<std::uint32_t> dw;
        constexpr int words = hn::MaxLanes(dw);
        HWY_ALIGN static constexpr auto order = [] {
            std::array<std::uint32_t, words> all{};
            for (int i = 0, piece = 4 / ratio, share = words / ratio; i < words; ++i) {
                all.at(i) = i % share / piece * 4 + i / share * piece + i % piece;
            }
            return all;
        }();
        HWY_UNROLL(4)
        for (int k = 0; k < Count; k += ratio) {
            hn::Vec<decltype(dw)> mixed;
            if constexpr (ratio == 4) {
                mixed.raw = PIXFUSE_MM(packus_epi16)(PIXFUSE_MM(packs_epi32)(v(k).raw, v(k + 1).raw),
                                                     PIXFUSE_MM(packs_epi32)(v(k + 2).raw, v(k + 3).raw));
            } else {
                mixed.raw = sizeof(T) == 4 ? PIXFUSE_MM(packus_epi32)(v(k).raw, v(k + 1).raw)
                                           : PIXFUSE_MM(packus_epi16)(v(k).raw, v(k + 1).raw);
            }
            hn::StoreU(hn::TableLookupLanes(mixed, hn::SetTableIndices(dw, order.data())), dw,
                       reinterpret_cast<std::uint32_t*>(out + k * lanes));
        }
        return;
    }
#endif
    unroll<Count>([&](int k) PIXFUSE_LAMBDA {
        const auto clamped = hn::Min(hn::Max(v(k), hn::Zero(d)), splat(d, std::numeric_limits<Out>::max()));
        hn::StoreU(narrow<Out>(clamped), hn::Rebind<Out, Tag<T>>(), out + k * lanes);
    });
}

/// The blocks from sample `begin` until `end` is passed. None starts after `last`. `ahead` may be null.
struct Blocks {
    std::size_t begin, end, last;
    const std::byte* ahead;

    /// Calls `f` with the first sample of each block of `Count` vectors.
    template <class T, int Count, class F>
    HWY_INLINE void each(F f) const {
        constexpr std::size_t length = Count * hn::MaxLanes(Tag<T>());
        for (std::size_t i = begin; i < end; i += length) {
            if (ahead != nullptr) {
                prefetch(ahead, i * sizeof(T), length * sizeof(T));
            }
            f(std::min(i, last));
        }
    }
};

/// Room for something of each term. Only a large footprint has too many for the stack, and it repays the heap.
template <class T>
class TermRoom {
public:
    explicit TermRoom(const Step& step)
        : many_(step.terms.size() > few ? std::make_unique_for_overwrite<T[]>(step.terms.size()) : nullptr) {}

    T* data() { return many_ ? many_.get() : few_.data(); }

private:
    static constexpr std::size_t few = 128;
    std::array<T, few> few_;
    std::unique_ptr<T[]> many_;
};

/// Long blocks hide the choice of each term.
constexpr int long_block = 8;

/// As `Term::How`, with two more.
enum class Way : std::uint8_t { add, subtract, multiply_add, fma, short_multiply_add, constant };

/// A sum of floats, or of unsigned integers. What does not change from block to block is decided once.
template <class T>
class Sum {
public:
    using Sample = T;

    Sum(const Step& step, std::byte* const* registers)
        : out_(registers[step.result]), shift_(step.shift), ending_(step.ending), room_(step) {
        for (const Term& term : step.terms) {
            const auto first_of = [&](int index, bool negates) {
                const T value = *reinterpret_cast<const T*>(registers[index]);
                return negates ? T(-value) : value;
            };
            Addend next{registers[term.samples], T(1), term.dtype, static_cast<Way>(term.how), 1};
            if (term.is_uniform) {
                next.way = Way::constant;
                next.weight = first_of(term.samples, term.how == Term::How::subtract);
                if (!is_real<T> || count_ == 0) {
                    start_ += next.weight;
                    continue;
                }
            } else if (term.how >= Term::How::multiply_add) {
                next.weight = first_of(term.weight, term.negates);
            } else if (step.multiplies_all) {
                next.way = Way::multiply_add;
                next.weight = term.how == Term::How::add ? T(1) : T(-1);
            }
            if constexpr (has_short_products) {
                if (next.way == Way::multiply_add && (term.dtype == DType::u8 || term.dtype == DType::s16) &&
                    static_cast<std::int32_t>(next.weight) == static_cast<std::int16_t>(next.weight)) {
                    next.way = Way::short_multiply_add;
                    next.weight &= 0xffff;
                }
            }
            addends_[count_++] = next;
        }
        for (int i = count_ - 1; i-- > 0;) {
            const Addend& after = addends_[i + 1];
            addends_[i].run += addends_[i].way == after.way && addends_[i].dtype == after.dtype ? after.run : 0;
        }
    }

    template <int Count>
    HWY_INLINE void run(Blocks blocks) const {
        const auto each_block = [&, start = start_, out = out_, shift = shift_, ending = ending_](auto add)
                                    PIXFUSE_LAMBDA {
                                        blocks.each<T, Count>([&](std::size_t first) PIXFUSE_LAMBDA {
                                            V sums[Count];
                                            unroll<Count>([&](int k) PIXFUSE_LAMBDA { sums[k] = splat(D(), start); });
                                            add(sums, first);
                                            finish<Count>(sums, shift, ending, out + first * ending.size);
                                        });
                                    };
        if constexpr (Count == long_block && PIXFUSE_SIMD) {
            // Most sums have terms of one kind, which is then chosen only once.
            if (count_ > 0 && addends_[0].run == count_) {
                return with_adder<Count>(addends_, each_block);
            }
        }
        each_block([&](V* sums, std::size_t first) PIXFUSE_LAMBDA {
            for (const Addend* next = addends_; next != addends_ + count_; next += next->run) {
                with_adder<Count>(next, [&](auto add) PIXFUSE_LAMBDA { add(sums, first); });
            }
        });
    }

private:
    using D = Tag<T>;
    using V = hn::Vec<D>;
    static constexpr std::size_t lanes = hn::MaxLanes(D());

    /// `pmaddwd` takes half as long as a product of 32 bits.
    static constexpr bool has_short_products = HWY_ARCH_X86 && PIXFUSE_SIMD && std::is_same_v<T, std::uint32_t>;

    /// A term, with its registers looked up.
    struct Addend {
        const std::byte* samples;
        T weight;
        DType dtype;
        Way way;
        /// How many terms from this one on have its dtype and its way.
        int run;
    };

    /// Calls `f` with the function that adds a run of terms to a block.
    template <int Count, class F>
    static HWY_INLINE void with_adder(const Addend* run, F f) {
        if (run->dtype == DType::u8) {
            return with_adder_of<std::uint8_t, Count>(run, f);
        }
        if constexpr (sizeof(T) > 2) {
            if (run->dtype == DType::u16) {
                return with_adder_of<std::uint16_t, Count>(run, f);
            }
            if (run->dtype == DType::s16) {
                return with_adder_of<std::int16_t, Count>(run, f);
            }
        }
        with_adder_of<T, Count>(run, f);
    }

    template <class In, int Count, class F>
    static HWY_INLINE void with_adder_of(const Addend* run, F f) {
        const auto by = [&](auto join) PIXFUSE_LAMBDA {
            f([join, run, end = run + run->run](V* sums, std::size_t first) PIXFUSE_LAMBDA {
                const Addend* next = run;
                do {
                    const In* in = offset_by(reinterpret_cast<const In*>(next->samples), first);
                    const V weight = hn::Set(D(), next->weight);
                    unroll<Count>([&](int k) PIXFUSE_LAMBDA {
                        sums[k] = in_one_register(join(sums[k], load_as(D(), in + k * lanes), weight));
                    });
                } while (++next != end);
            });
        };
        if constexpr (is_real<T>) {
            if (run->way == Way::fma) {
                return by([](V sum, V x, V weight) PIXFUSE_LAMBDA { return fused(x, weight, sum); });
            }
            if (std::is_same_v<In, T> && run->way == Way::constant) {
                return by([](V sum, V /*x*/, V weight) PIXFUSE_LAMBDA { return hn::Add(sum, weight); });
            }
        }
        if constexpr (has_short_products && (sizeof(In) == 1 || std::is_signed_v<In>)) {
            if (run->way == Way::short_multiply_add) {
                return by([](auto sum, V x, V weight) PIXFUSE_LAMBDA {
                    const hn::Repartition<std::int16_t, D> halves;
                    const hn::RebindToSigned<D> ints;
                    auto unused = hn::Zero(ints);
                    return hn::BitCast(
                        D(), hn::ReorderWidenMulAccumulate(ints, hn::BitCast(halves, x), hn::BitCast(halves, weight),
                                                           hn::BitCast(ints, sum), unused));
                });
            }
        }
        if (run->way == Way::add) {
            return by([](V sum, V x, V /*weight*/) PIXFUSE_LAMBDA { return hn::Add(sum, x); });
        }
        if (run->way == Way::subtract) {
            return by([](V sum, V x, V /*weight*/) PIXFUSE_LAMBDA { return hn::Sub(sum, x); });
        }
        by([](V sum, V x, V weight) PIXFUSE_LAMBDA { return hn::Add(sum, hn::Mul(x, weight)); });
    }

    /// Each branch ends in its own stores: where branches that change vectors meet, GCC spills them.
    template <int Count>
    static HWY_INLINE void finish(const V* sums, int shift, Ending ending, std::byte* out) {
        const D d;
        const auto store = [&](auto f) PIXFUSE_LAMBDA {
            const auto value = [&](int k) PIXFUSE_LAMBDA { return f(sums[k]); };
            if constexpr (sizeof(T) < 8) {
                if (ending.size == 1) {
                    return store_clamped<std::uint8_t, Count>(value, out);
                }
            }
            if constexpr (sizeof(T) == 4) {
                if (ending.size == 2) {
                    return store_clamped<std::uint16_t, Count>(value, out);
                }
            }
            unroll<Count>([&](int k)
                              PIXFUSE_LAMBDA { hn::StoreU(value(k), d, reinterpret_cast<T*>(out) + k * lanes); });
        };
        if (ending.size == sizeof(T) && shift == 0) {
            return unroll<Count>([&](int k)
                                     PIXFUSE_LAMBDA { hn::StoreU(sums[k], d, reinterpret_cast<T*>(out) + k * lanes); });
        }
        const auto most = static_cast<std::uint32_t>(~std::uint64_t{0} >> (64 - 8 * ending.size));
        if constexpr (std::is_same_v<T, float>) {
#if PIXFUSE_SIMD
            if (!ending.saturates) {
                const hn::Rebind<std::uint16_t, D> bits;
                return unroll<Count>([&](int k) PIXFUSE_LAMBDA {
                    hn::StoreU(hn::BitCast(bits, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), sums[k])), bits,
                               reinterpret_cast<std::uint16_t*>(out) + k * lanes);
                });
            }
#endif
            // The sum has no room for a fraction, so it rounds half to even, and leaves the integer in the low bits.
            const V rounder = splat(d, hwy::MantissaEnd<float>());
            store([&](V v) PIXFUSE_LAMBDA {
                return hn::Xor(hn::Add(hn::IfThenElseZero(hn::Gt(v, hn::Zero(d)), hn::Min(v, splat(d, most))), rounder),
                               rounder);
            });
        } else if constexpr (!is_real<T>) {
            const auto with_sign = [&](V v) PIXFUSE_LAMBDA {
                return hn::BitCast(d, hn::ShiftRightSame(hn::BitCast(hn::RebindToSigned<D>(), v), shift));
            };
            if (!ending.saturates) {
                const V kept = splat(d, ending.is_signed ? most : most & std::numeric_limits<T>::max() >> shift);
                store([&](V v) PIXFUSE_LAMBDA { return hn::And(with_sign(v), kept); });
            } else if (ending.is_signed) {
                store_clamped<std::uint8_t, Count>([&](int k) PIXFUSE_LAMBDA { return with_sign(sums[k]); }, out);
            } else {
                store_clamped<std::uint8_t, Count>(
                    [&](int k) PIXFUSE_LAMBDA { return hn::Min(hn::ShiftRightSame(sums[k], shift), splat(d, most)); },
                    out);
            }
        }
    }

    std::byte* out_;
    int shift_;
    Ending ending_;
    /// Adding to -0 changes no float.
    T start_ = is_real<T> ? T(-0.0) : T(0);
    int count_ = 0;
    TermRoom<Addend> room_;
    Addend* addends_ = room_.data();
};

template <class T, bool Largest>
class Extreme {
public:
    using Sample = T;

    Extreme(const Step& step, std::byte* const* registers)
        : out_(reinterpret_cast<T*>(registers[step.result])), count_(step.terms.size()), room_(step) {
        std::ranges::transform(step.terms, samples_,
                               [&](const Term& term) { return reinterpret_cast<const T*>(registers[term.samples]); });
    }

    template <int Count>
    HWY_INLINE void run(Blocks blocks) const {
        blocks.each<T, Count>([&](std::size_t first) PIXFUSE_LAMBDA { run_block<Count>(first); });
    }

private:
    template <int Count>
    HWY_INLINE void run_block(std::size_t first) const {
        const Tag<T> d;
        hn::Vec<Tag<T>> best[Count];
        const T* in = offset_by(samples_[0], first);
        unroll<Count>([&](int k) PIXFUSE_LAMBDA { best[k] = hn::LoadU(d, in + k * hn::Lanes(d)); });
        for (std::size_t i = 1; i < count_; ++i) {
            in = offset_by(samples_[i], first);
            unroll<Count>([&](int k) PIXFUSE_LAMBDA {
                best[k] = in_one_register(extreme<Largest>(best[k], hn::LoadU(d, in + k * hn::Lanes(d))));
            });
        }
        T* out = offset_by(out_, first);
        unroll<Count>([&](int k) PIXFUSE_LAMBDA { hn::StoreU(best[k], d, out + k * hn::Lanes(d)); });
    }

    T* out_;
    std::size_t count_;
    TermRoom<const T*> room_;
    const T** samples_ = room_.data();
};

/// What long blocks leave is in blocks that any register has room for.
template <class Terms>
HWY_FLATTEN void in_blocks(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    constexpr std::size_t lanes = hn::MaxLanes(Tag<typename Terms::Sample>());
    constexpr int most = long_block;
    constexpr int fewest = std::min<int>(most, vector_bytes / lanes);
    constexpr std::size_t longest = most * lanes;
    constexpr std::size_t shortest = fewest * lanes;
    const Terms terms(step, registers);
    const std::size_t done =
        fewest == most || (count > longest && count % longest > shortest) ? count : count / longest * longest;
    ahead = ahead == nothing_ahead(registers) ? nullptr : ahead;
    terms.template run<most>({0, done, std::max(count, longest) - longest, ahead});
    if constexpr (fewest < most) {
        terms.template run<fewest>({done, count, std::max(count, shortest) - shortest, ahead});
    }
}

Loop sum_loop(DType dtype) {
    if (dtype == DType::f32 || dtype == DType::f64) {
        return dtype == DType::f32 ? &in_blocks<Sum<float>> : &in_blocks<Sum<double>>;
    }
    return size_of(dtype) == 2   ? &in_blocks<Sum<std::uint16_t>>
           : size_of(dtype) == 4 ? &in_blocks<Sum<std::uint32_t>>
                                 : nullptr;
}

Loop extreme_loop(ir::Opcode opcode, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> Loop {
        return opcode == ir::Opcode::max ? &in_blocks<Extreme<T, true>> : &in_blocks<Extreme<T, false>>;
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, sum_loop, (DType dtype), (dtype));
PIXFUSE_DISPATCH(Loop, extreme_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
