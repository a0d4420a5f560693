#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_words.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

// Without a dot product, bytes are widened to words too: vpmaddubsw would saturate partway.
template <bool kFused>
struct WordArithmetic : IntegerSums {
  template <int kLane>
  static HWY_INLINE Integers accumulate(Integers sum, Integers input, Integers weights) {
#if defined(__aarch64__)
    return dot_words_by_lane<kLane>(sum, input, weights);
#else
    return dot_words<kFused>(sum, input, weights);
#endif
  }
};

}  // namespace

GemmKernels word_gemm(InstructionSet set) {
  return has_dot_product(set) ? gemm_kernels<WordArithmetic<kMayFuseWords>>()
                              : gemm_kernels<WordArithmetic<false>>();
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, word_gemm)
}  // namespace sanderling::kernels
#endif
