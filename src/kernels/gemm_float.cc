#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_float.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

struct FloatArithmetic {
  using Word = float;
  using Vector = Floats;
  static constexpr int kHeaderVectors = 1;
  static constexpr int kWidestPanel = std::max(kUsualPanel, 3);

  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weights) {
    return MulAdd(input, weights, sum);
  }

  template <int kVectors>
  class Finisher {
   public:
    HWY_INLINE Finisher(const GemmCall& call, std::int64_t row)
        : output_(reinterpret_cast<float*>(call.output)),
          residual_(call.residual),
          offset_(row * call.output_stride),
          stride_(call.output_stride),
          last_lanes_(call.columns - (kVectors - 1) * kLanes),
          range_(call.range) {}

    HWY_INLINE void store(std::array<Floats, kVectors>& sums) {
      if (residual_) {
        SANDERLING_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[v] += load_first(kFloats, residual_ + offset_ + v * kLanes, lanes(v));
        }
      }
      SANDERLING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats result = clamp(sums[v], splat(range_.lowest), splat(range_.highest));
        store_first(result, kFloats, output_ + offset_ + v * kLanes, lanes(v));
      }
      offset_ += stride_;
    }

   private:
    HWY_INLINE std::int64_t lanes(int vector) const {
      return vector + 1 < kVectors ? kLanes : last_lanes_;
    }

    float* output_;
    const float* residual_;
    std::int64_t offset_;
    std::int64_t stride_;
    std::int64_t last_lanes_;
    OutputRange range_;
  };
};

}  // namespace

GemmKernels float_gemm(InstructionSet /*set*/) { return gemm_kernels<FloatArithmetic>(); }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, float_gemm)
}  // namespace sanderling::kernels
#endif
