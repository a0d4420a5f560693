// What names x86's own instructions. neon-inl.h gives the same names for Arm.
#if defined(SANDERLING_X86_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_X86_INL_H
#undef SANDERLING_X86_INL_H
#else
#define SANDERLING_X86_INL_H
#endif

#include "kernels/vectors-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 ? 32 : 16;

/// In a product, sums take three quarters of the registers. More than 8 row pointers would not fit
/// in theirs.
constexpr int tallest_tile(int vectors) { return std::min(kRegisters * 3 / 4 / vectors, 8); }

/// Both give `second` if either is NaN.
HWY_INLINE Floats max_or_second(Floats first, Floats second) { return Max(first, second); }
HWY_INLINE Floats min_or_second(Floats first, Floats second) { return Min(first, second); }

/// NaN passes, and `highest` wins if the bounds cross.
HWY_INLINE Floats clamp(Floats x, Floats lowest, Floats highest) {
  return min_or_second(highest, max_or_second(lowest, x));
}

// The dot products are assembly because g++ 12 surrounds their intrinsics with moves that halve the
// speed. It also lets them share a target with processors that lack them.
#if HWY_TARGET == HWY_AVX3
#define SANDERLING_DOT(name) name " %2, %1, %0"
#else
#define SANDERLING_DOT(name) "%{vex%} " name " %2, %1, %0"
#endif
inline constexpr bool kMayHaveDotProduct = HWY_TARGET != HWY_SSE4;
/// Whether has_dot_product() also brings a faster product of 16-bit words.
inline constexpr bool kMayFuseWords = kMayHaveDotProduct;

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

/// A byte for each lane, in the form that add_tap() takes.
HWY_INLINE Integers load_for_taps(const std::uint8_t* from) {
  return PromoteTo(kIntegers, LoadU(kLaneBytes, from));
}

/// Adds to each lane its input times its weight, an int16 in the lane's low half.
template <bool kFused>
HWY_INLINE Integers add_tap(Integers sum, Integers inputs, Integers weights) {
  return dot_words<kFused>(sum, inputs, weights);
}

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

/// A byte shuffle reads 16 entries, and gives zero for an index with its top bit set. Each part of
/// the table is tried in turn, with the indices outside it pushed up to that bit.
HWY_INLINE Bytes table_entries(const std::array<std::uint8_t, 256>& table, Bytes indices) {
  constexpr std::uint8_t kPart = 16;
  Bytes found = Zero(kBytes);
  SANDERLING_UNROLL
  for (std::size_t first = 0; first < table.size(); first += kPart) {
    const Bytes within = SaturatedAdd(indices, Set(kBytes, 0x80 - kPart));
    found |= TableLookupBytesOr0(LoadDup128(kBytes, &table[first]), within);
    indices -= Set(kBytes, kPart);
  }
  return found;
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
