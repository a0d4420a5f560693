// What names Arm's own instructions. x86-inl.h has the contracts of the names that both give.
#if defined(SANDERLING_NEON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_NEON_INL_H
#undef SANDERLING_NEON_INL_H
#else
#define SANDERLING_NEON_INL_H
#endif

#include <arm_neon.h>

#include "kernels/vectors-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

inline constexpr int kRegisters = 32;
inline constexpr bool kMayHaveDotProduct = true;
inline constexpr bool kMayFuseWords = false;

/// In a product, each row takes a register for its inputs beside those for its sums. The weights
/// take as many as a row's sums, and two stay free.
constexpr int tallest_tile(int vectors) {
  return std::min((kRegisters - 2 - vectors) / (vectors + 1), 8);
}

// Arm's own maximum either always keeps NaN or always drops it.
HWY_INLINE Floats max_or_second(Floats first, Floats second) {
  return IfThenElse(first > second, first, second);
}
HWY_INLINE Floats min_or_second(Floats first, Floats second) {
  return IfThenElse(first < second, first, second);
}

/// A bound that is NaN is no bound, as on x86. The compiler lifts that choice out of loops.
HWY_INLINE Floats clamp(Floats x, Floats lowest, Floats highest) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Floats least = max_or_second(lowest, splat(-kInfinity));
  const Floats most = min_or_second(highest, splat(kInfinity));
  return Floats(vminq_f32(vmaxq_f32(x.raw, least.raw), most.raw));
}

/// Loads four bytes into the first lane. With intrinsics, g++ 12 also fills the others.
HWY_INLINE Integers load_first_lane(const void* from) {
  Integers word;
  asm("ldr %s0, %1" : "=w"(word.raw) : "m"(*static_cast<const std::uint8_t(*)[4]>(from)));
  return word;
}

// These three add to each lane of `sum` the product of that lane's weights and lane kLane of the
// inputs, so one load of a row serves four words of depth. They are assembly because g++ 12 moves
// and spills the sums around the intrinsics.

template <int kLane>
HWY_INLINE Floats multiply_by_lane(Floats sum, Floats inputs, Floats weights) {
  asm("fmla %0.4s, %1.4s, %2.s[%3]"
      : "+w"(sum.raw)
      : "w"(weights.raw), "w"(inputs.raw), "i"(kLane));
  return sum;
}

// Only the assembler is told of `sdot`, so the code around it still runs on Armv8.0.
#if defined(__ARM_FEATURE_DOTPROD)
#define SANDERLING_SDOT "sdot"
#else
#define SANDERLING_SDOT ".arch armv8.2-a+dotprod\n\tsdot"
#endif

/// Both operands are signed bytes. Needs has_dot_product().
template <int kLane>
HWY_INLINE Integers dot_bytes_by_lane(Integers sum, Integers inputs, Integers weights) {
  asm(SANDERLING_SDOT " %0.4s, %1.16b, %2.4b[%3]"
      : "+w"(sum.raw)
      : "w"(weights.raw), "w"(inputs.raw), "i"(kLane));
  return sum;
}
#undef SANDERLING_SDOT

/// The weights are as arrange_word_weights() leaves them.
template <int kLane>
HWY_INLINE Integers dot_words_by_lane(Integers sum, Integers inputs, Integers weights) {
  // "x" is one of the first 16 registers, the only ones whose 16-bit lanes can be named.
  asm("smlal %0.4s, %1.4h, %2.h[%3]"
      : "+w"(sum.raw)
      : "w"(weights.raw), "x"(inputs.raw), "i"(2 * kLane));
  asm("smlal2 %0.4s, %1.8h, %2.h[%3]"
      : "+w"(sum.raw)
      : "w"(weights.raw), "x"(inputs.raw), "i"(2 * kLane + 1));
  return sum;
}

/// The first four 16-bit lanes hold them.
HWY_INLINE Integers load_for_taps(const std::uint8_t* from) {
  const uint8x16_t bytes = vreinterpretq_u8_s32(load_first_lane(from).raw);
  return Integers(vreinterpretq_s32_u16(vmovl_u8(vget_low_u8(bytes))));
}

template <bool kFused>
HWY_INLINE Integers add_tap(Integers sum, Integers inputs, Integers weights) {
  const int16x4_t words = vget_low_s16(vreinterpretq_s16_s32(inputs.raw));
  return Integers(vmlal_s16(sum.raw, words, vmovn_s32(weights.raw)));
}

HWY_INLINE Integers round_to_integers(Floats x) { return NearestInt(x); }

HWY_INLINE Bytes pack_blocks(Integers a, Integers b, Integers c, Integers d, int zero_point) {
  const int16x8_t offset = vdupq_n_s16(static_cast<std::int16_t>(zero_point));
  const int16x8_t low = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw), offset);
  const int16x8_t high = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(c.raw), d.raw), offset);
  return Bytes(vqmovun_high_s16(vqmovun_s16(low), high));
}

HWY_INLINE Bytes unweave(Bytes packed) { return packed; }

HWY_INLINE LaneBytes low_bytes(Integers x) {
  const uint16x4_t words = vmovn_u32(vreinterpretq_u32_s32(x.raw));
  return LaneBytes(vmovn_u16(vcombine_u16(words, words)));
}

/// A lookup reads 64 entries, and leaves the lanes whose indices lie beyond them as they were.
HWY_INLINE Bytes table_entries(const std::array<std::uint8_t, 256>& table, Bytes indices) {
  constexpr std::uint8_t kPart = 64;
  uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table.data()), indices.raw);
  SANDERLING_UNROLL
  for (std::size_t first = kPart; first < table.size(); first += kPart) {
    indices -= Set(kBytes, kPart);
    found = vqtbx4q_u8(found, vld1q_u8_x4(&table[first]), indices.raw);
  }
  return Bytes(found);
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
