#include "kernels/depthwise.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_bytes.cc"
#include <hwy/foreach_target.h>

#include "kernels/depthwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

template <bool kFused>
class ByteArithmetic {
 public:
  using Element = std::uint8_t;
  using Word = std::int32_t;
  using Vector = Integers;
  static constexpr int kHeaderVectors = 2;

  HWY_INLINE explicit ByteArithmetic(const OutputRange& range) : rounder_(range) {}

  static HWY_INLINE Integers load(const std::uint8_t* from) { return load_for_taps(from); }
  static HWY_INLINE Integers accumulate(Integers sum, Integers input, Integers weight) {
    return add_tap<kFused>(sum, input, weight);
  }
  HWY_INLINE void store(Integers sum, const std::int32_t* header, std::uint8_t* to) const {
    const Floats scale = BitCast(kFloats, Load(kIntegers, header + kLanes));
    StoreU(rounder_(ConvertTo(kFloats, sum) * scale), kLaneBytes, to);
  }

 private:
  ByteRounder rounder_;
};

}  // namespace

DepthwiseKernels byte_depthwise(InstructionSet set) {
  return has_dot_product(set) ? depthwise_kernels<ByteArithmetic<kMayFuseWords>>()
                              : depthwise_kernels<ByteArithmetic<false>>();
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(DepthwiseKernels, byte_depthwise)
}  // namespace sanderling::kernels
#endif
