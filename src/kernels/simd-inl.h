// What the kernels need and Highway 1.0.3 lacks. It is included once for each target.
#if defined(SANDERLING_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_SIMD_INL_H
#undef SANDERLING_SIMD_INL_H
#else
#define SANDERLING_SIMD_INL_H
#endif

#if defined(__aarch64__)
#include "kernels/neon-inl.h"
#else
#include "kernels/x86-inl.h"
#endif

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

/// A product's usual panel, in vectors.
inline constexpr int kUsualPanel = kRegisters / 8;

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
