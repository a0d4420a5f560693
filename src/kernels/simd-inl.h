// The vector types of the kernels, and what Highway 1.0.3 lacks. All code that names a processor's
// own instructions is here. It is included once for each target.
#if defined(SANDERLING_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_SIMD_INL_H
#undef SANDERLING_SIMD_INL_H
#else
#define SANDERLING_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/types.h"

// Fully unrolls the next loop, which keeps the arrays of vectors that it indexes in registers.
#define SANDERLING_UNROLL _Pragma("GCC unroll 32")

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

using namespace hwy::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

inline constexpr ScalableTag<float> kFloats;
inline constexpr ScalableTag<std::int32_t> kIntegers;
inline constexpr ScalableTag<std::uint8_t> kBytes;
inline constexpr Rebind<std::uint8_t, ScalableTag<float>> kLaneBytes;  // One for each float.
using Floats = Vec<ScalableTag<float>>;
using Integers = Vec<ScalableTag<std::int32_t>>;
using Bytes = Vec<ScalableTag<std::uint8_t>>;
using LaneBytes = Vec<Rebind<std::uint8_t, ScalableTag<float>>>;

inline constexpr std::int64_t kLanes = MaxLanes(kFloats);
inline constexpr std::int64_t kVectorBytes = MaxLanes(kBytes);
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 ? 32 : 16;

/// A product's usual panel, in vectors.
inline constexpr int kUsualPanel = kRegisters / 8;

HWY_INLINE Floats splat(float value) { return Set(kFloats, value); }

/// Both give `second` if either is NaN.
HWY_INLINE Floats max_or_second(Floats first, Floats second) { return Max(first, second); }
HWY_INLINE Floats min_or_second(Floats first, Floats second) { return Min(first, second); }

/// NaN passes, and `highest` wins if the bounds cross.
HWY_INLINE Floats clamp(Floats x, Floats lowest, Floats highest) {
  return min_or_second(highest, max_or_second(lowest, x));
}

/// Copies fewer than 2 * kPiece bytes without a call, which would empty the vector registers.
template <std::int64_t kPiece>
HWY_INLINE void copy_short(const void* from, void* to, std::int64_t bytes) {
  if constexpr (kPiece > 0) {
    const std::int64_t done = bytes & kPiece;
    if (done != 0) std::memcpy(to, from, kPiece);
    copy_short<kPiece / 2>(static_cast<const char*>(from) + done, static_cast<char*>(to) + done,
                           bytes);
  }
}

/// Loads `count` lanes, from 1 to all, and zeroes the rest.
template <typename Tag>
HWY_INLINE Vec<Tag> load_first(Tag tag, const TFromD<Tag>* from, std::int64_t count) {
  constexpr std::int64_t kCount = MaxLanes(Tag());
  if (HWY_LIKELY(count >= kCount)) return LoadU(tag, from);
#if HWY_TARGET == HWY_AVX3
  return MaskedLoad(FirstN(tag, count), tag, from);
#else
  // AVX2 has a true masked load for whole words. The way through memory stalls.
  if constexpr (HWY_TARGET == HWY_AVX2 && sizeof(*from) == 4) {
    return MaskedLoad(FirstN(tag, count), tag, from);
  }
  std::array<TFromD<Tag>, kCount> lanes = {};
  copy_short<sizeof(lanes) / 2>(from, lanes.data(), count * sizeof(*from));
  return LoadU(tag, lanes.data());
#endif
}

/// Stores `count` lanes, from 1 to all.
template <typename Tag>
HWY_INLINE void store_first(Vec<Tag> vector, Tag tag, TFromD<Tag>* to, std::int64_t count) {
  constexpr std::int64_t kCount = MaxLanes(Tag());
  if (HWY_LIKELY(count >= kCount)) return StoreU(vector, tag, to);
#if HWY_TARGET == HWY_AVX3
  BlendedStore(vector, FirstN(tag, count), tag, to);
#else
  std::array<TFromD<Tag>, kCount> lanes;
  StoreU(vector, tag, lanes.data());
  copy_short<sizeof(lanes) / 2>(lanes.data(), to, count * sizeof(*to));
#endif
}

// The dot products are assembly because g++ 12 surrounds their intrinsics with moves that halve the
// speed. It also lets them share a target with processors that lack them.
#if HWY_TARGET == HWY_AVX3
#define SANDERLING_DOT(name) name " %2, %1, %0"
#else
#define SANDERLING_DOT(name) "%{vex%} " name " %2, %1, %0"
#endif
inline constexpr bool kMayHaveDotProduct = HWY_TARGET != HWY_SSE4;

/// Adds to each lane the products of its four unsigned and four signed bytes. Needs
/// has_dot_product().
HWY_INLINE Integers dot_bytes(Integers sum, Integers unsigned_bytes, Integers signed_bytes) {
  asm(SANDERLING_DOT("vpdpbusd") : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  return sum;
}

/// Adds to each lane the products of its two signed 16-bit words. kFused needs has_dot_product().
template <bool kFused>
HWY_INLINE Integers dot_words(Integers sum, Integers a, Integers b) {
  if constexpr (kFused && kMayHaveDotProduct) {
    asm(SANDERLING_DOT("vpdpwssd") : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  } else {
    const ScalableTag<std::int16_t> words;
    Integers unused = Zero(kIntegers);
    sum = ReorderWidenMulAccumulate(kIntegers, BitCast(words, a), BitCast(words, b), sum, unused);
    asm("" : "+v"(sum.raw));  // Stops the compiler from regrouping the sums, and spilling them.
  }
  return sum;
}
#undef SANDERLING_DOT

/// These two need kAvx512Bf16. The first adds to each lane the products of its two bfloat16.
inline constexpr bool kMayHaveBFloat16 = HWY_TARGET == HWY_AVX3;
HWY_INLINE Floats dot_bfloat16(Floats sum, Floats a, Floats b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

/// Rounds two vectors into one, ties to even.
HWY_INLINE auto round_to_bfloat16(Floats low, Floats high) {
  Vec<ScalableTag<std::uint16_t>> halves;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves.raw) : "v"(low.raw), "v"(high.raw));
  return halves;
}

#if HWY_TARGET == HWY_AVX3
#define SANDERLING_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define SANDERLING_X86(name) _mm256_##name
#else
#define SANDERLING_X86(name) _mm_##name
#endif

/// Rounds half to even. Each lane must be within the range of int32.
HWY_INLINE Integers round_to_integers(Floats x) { return {SANDERLING_X86(cvtps_epi32)(x.raw)}; }

/// Adds a zero point to four vectors and saturates them to uint8. Each 16 bytes of the result come
/// from the same 16 bytes of a, b, c and d in turn.
HWY_INLINE Bytes pack_blocks(Integers a, Integers b, Integers c, Integers d, int zero_point) {
  const auto offset = SANDERLING_X86(set1_epi16)(static_cast<std::int16_t>(zero_point));
  const auto low = SANDERLING_X86(adds_epi16)(SANDERLING_X86(packs_epi32)(a.raw, b.raw), offset);
  const auto high = SANDERLING_X86(adds_epi16)(SANDERLING_X86(packs_epi32)(c.raw, d.raw), offset);
  return {SANDERLING_X86(packus_epi16)(low, high)};
}
#undef SANDERLING_X86

/// Puts what pack_blocks() gives in the order of its operands.
HWY_INLINE Bytes unweave(Bytes packed) {
  constexpr int kBlocks = kLanes / 4;
  if constexpr (kBlocks == 1) return packed;
  static constexpr auto kOrder = [] {
    std::array<std::int32_t, kLanes> order = {};
    for (int i = 0; i < kLanes; ++i) order[i] = i % kBlocks * 4 + i / kBlocks;
    return order;
  }();
  const auto order = SetTableIndices(kIntegers, kOrder.data());
  return BitCast(kBytes, TableLookupLanes(BitCast(kIntegers, packed), order));
}

/// The low byte of each lane.
HWY_INLINE LaneBytes low_bytes(Integers x) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_cvtepi32_epi8(x.raw)};
#else
  return TruncateTo(kLaneBytes, BitCast(ScalableTag<std::uint32_t>(), x));
#endif
}

/// Rounds steps of a scale to stored bytes, by the rule of round_and_saturate().
class ByteRounder {
 public:
  HWY_INLINE explicit ByteRounder(const OutputRange& range)
      : lowest_(splat(range.lowest - static_cast<float>(range.zero_point))),
        highest_(splat(range.highest - static_cast<float>(range.zero_point))),
        zero_point_(Set(kIntegers, range.zero_point)) {}

  HWY_INLINE LaneBytes operator()(Floats steps) const {
    const Floats bounded = Min(max_or_second(steps, lowest_), highest_);
    return low_bytes(round_to_integers(bounded) + zero_point_);
  }

 private:
  Floats lowest_;
  Floats highest_;
  Integers zero_point_;
};

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
