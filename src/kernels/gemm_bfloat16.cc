#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_bfloat16.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
namespace {

struct BFloatArithmetic : FloatSums {
  template <int kLane>
  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weights) {
    return dot_bfloat16(sum, input, weights);
  }
};

}  // namespace

GemmKernels bfloat16_gemm(InstructionSet /*set*/) { return gemm_kernels<BFloatArithmetic>(); }
#else
GemmKernels bfloat16_gemm(InstructionSet /*set*/) { return {}; }
#endif

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, bfloat16_gemm)
}  // namespace sanderling::kernels
#endif
