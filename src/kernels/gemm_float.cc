#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_float.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
GemmKernels float_gemm(InstructionSet /*set*/) { return gemm_kernels<FloatSums>(); }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, float_gemm)
}  // namespace sanderling::kernels
#endif
