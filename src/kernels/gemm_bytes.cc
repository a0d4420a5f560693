#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_bytes.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

struct ByteArithmetic : IntegerSums {
  template <int kLane>
  static HWY_INLINE Integers accumulate(Integers sum, Integers input, Integers weights) {
#if defined(__aarch64__)
    // The compiler flips each vector of inputs once, for all its uses.
    const Integers flip = BitCast(kIntegers, Set(kBytes, kByteInputOffset));
    return dot_bytes_by_lane<kLane>(sum, input ^ flip, weights);
#else
    return dot_bytes(sum, input, weights);
#endif
  }
};

}  // namespace

GemmKernels byte_gemm(InstructionSet /*set*/) {
  if constexpr (kMayHaveDotProduct) return gemm_kernels<ByteArithmetic>();
  return {};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, byte_gemm)
}  // namespace sanderling::kernels
#endif
