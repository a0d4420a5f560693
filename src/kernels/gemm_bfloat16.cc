#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_bfloat16.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

struct BFloatArithmetic : FloatSums {
  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weights) {
    return dot_bfloat16(sum, input, weights);
  }
};

}  // namespace

GemmKernels bfloat16_gemm(InstructionSet /*set*/) {
  if constexpr (kMayHaveBFloat16) return gemm_kernels<BFloatArithmetic>();
  return {};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, bfloat16_gemm)
}  // namespace sanderling::kernels
#endif
