// The vector types of the kernels. It is included once for each target.
#if defined(SANDERLING_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_VECTORS_INL_H
#undef SANDERLING_VECTORS_INL_H
#else
#define SANDERLING_VECTORS_INL_H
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

HWY_INLINE Floats splat(float value) { return Set(kFloats, value); }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
