#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_pairs.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// Even lanes sum the even steps of depth, and odd lanes the odd ones.
struct PairArithmetic : FloatSums {
  using Input = double;

  template <int kLane>
  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weights) {
    return MulAdd(input, weights, sum);
  }

  template <int kVectors>
  class Finisher {
   public:
    HWY_INLINE Finisher(const GemmCall& call, std::int64_t row) : floats_(call, row) {}

    HWY_INLINE void store(const std::array<Floats, kVectors>& pairs) {
      std::array<Floats, kResults> sums;
      SANDERLING_UNROLL
      for (int v = 0; v < kResults; ++v) {
        const Floats low = pairs[2 * v];
        const Floats high = pairs[std::min(2 * v + 1, kVectors - 1)];
        sums[v] = ConcatEven(kFloats, high, low) + ConcatOdd(kFloats, high, low);
      }
      floats_.store(sums);
    }

   private:
    static constexpr int kResults = (kVectors + 1) / 2;
    FloatFinisher<kResults> floats_;
  };
};

}  // namespace

GemmKernels float_pair_gemm(InstructionSet /*set*/) { return gemm_kernels<PairArithmetic>(); }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, float_pair_gemm)
}  // namespace sanderling::kernels
#endif
