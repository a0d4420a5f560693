#include "kernels/depthwise.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_float.cc"
#include <hwy/foreach_target.h>

#include "kernels/depthwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

class FloatArithmetic {
 public:
  using Element = float;
  using Word = float;
  using Vector = Floats;
  static constexpr int kHeaderVectors = 1;

  HWY_INLINE explicit FloatArithmetic(const OutputRange& range)
      : lowest_(splat(range.lowest)), highest_(splat(range.highest)) {}

  static HWY_INLINE Floats load(const float* from) { return LoadU(kFloats, from); }
  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weight) {
    return MulAdd(input, weight, sum);
  }
  HWY_INLINE void store(Floats sum, const float* /*header*/, float* to) const {
    StoreU(clamp(sum, lowest_, highest_), kFloats, to);
  }

 private:
  Floats lowest_;
  Floats highest_;
};

}  // namespace

DepthwiseKernels float_depthwise(InstructionSet /*set*/) {
  return depthwise_kernels<FloatArithmetic>();
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(DepthwiseKernels, float_depthwise)
}  // namespace sanderling::kernels
#endif
