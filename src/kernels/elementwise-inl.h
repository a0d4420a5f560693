// How elementwise kernels walk a block, and read and write it as floats.
#if defined(SANDERLING_ELEMENTWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_ELEMENTWISE_INL_H
#undef SANDERLING_ELEMENTWISE_INL_H
#else
#define SANDERLING_ELEMENTWISE_INL_H
#endif

#include "kernels/elementwise.h"
#include "kernels/simd-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

/// Marks a lambda in a kernel: it is compiled for the target, and always inlined.
#define SANDERLING_LAMBDA HWY_ATTR __attribute__((always_inline))

/// Calls `visit(first, count)` for each vector of kWidth lanes in a row. Only the last call may
/// have a smaller count, so the loop before it has no test for one.
template <std::int64_t kWidth = kLanes, typename Visit>
HWY_INLINE void for_each_vector(std::int64_t length, const Visit& visit) {
  std::int64_t first = 0;
  for (; first + kWidth <= length; first += kWidth) visit(first, kWidth);
  if (first < length) visit(first, length - first);
}

/// Calls `visit(from, to, count)` for each vector of the block.
template <typename From, typename To, std::int64_t kWidth = kLanes, typename Visit>
HWY_INLINE void map_vectors(MapCall call, const Visit& visit) {
  for (std::int64_t row = 0; row < call.extent.rows; ++row) {
    const From* from = reinterpret_cast<const From*>(call.input) + row * call.stride;
    To* to = reinterpret_cast<To*>(call.output) + row * call.stride;
    for_each_vector<kWidth>(call.extent.columns,
                            [&](std::int64_t first, std::int64_t count)
                                SANDERLING_LAMBDA { visit(from + first, to + first, count); });
  }
}

struct FloatCodec {
  using Element = float;
  HWY_INLINE explicit FloatCodec(const ByteCoding& /*unused*/) {}
  static HWY_INLINE Floats broadcast(float element) { return splat(element); }
  static HWY_INLINE Floats load(const float* from, std::int64_t count) {
    return load_first(kFloats, from, count);
  }
  static HWY_INLINE void store(Floats x, float* to, std::int64_t count) {
    store_first(x, kFloats, to, count);
  }
};

class ByteCodec {
 public:
  using Element = std::uint8_t;
  HWY_INLINE explicit ByteCodec(const ByteCoding& coding)
      : scale_(splat(coding.scale)),
        zero_point_(Set(kIntegers, coding.range.zero_point)),
        rounder_(coding.range),
        flip_(Set(kLaneBytes, coding.flip)) {}

  HWY_INLINE Floats broadcast(std::uint8_t element) const { return real(Set(kLaneBytes, element)); }
  HWY_INLINE Floats load(const std::uint8_t* from, std::int64_t count) const {
    return real(load_first(kLaneBytes, from, count));
  }
  // A true division: the reciprocal would round some ties the other way.
  HWY_INLINE void store(Floats x, std::uint8_t* to, std::int64_t count) const {
    store_first(rounder_(x / scale_) ^ flip_, kLaneBytes, to, count);
  }

 private:
  HWY_INLINE Floats real(LaneBytes bytes) const {
    return ConvertTo(kFloats, PromoteTo(kIntegers, bytes ^ flip_) - zero_point_) * scale_;
  }

  Floats scale_;
  Integers zero_point_;
  ByteRounder rounder_;
  LaneBytes flip_;
};

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
