#include "kernels/gemm.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_dots.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

constexpr int kDotRows = 8;

void multiply_column(const GemmCall& given) {
  const GemmCall call = given;  // A copy, which stores cannot change.
  const auto* panel = reinterpret_cast<const float*>(call.panel);
  const std::int64_t row_count = std::ssize(call.rows);
  for (std::int64_t first = 0; first < row_count; first += kDotRows) {
    std::array<const std::byte*, kDotRows> rows;
    std::array<Floats, kDotRows> sums;
    SANDERLING_UNROLL
    for (int r = 0; r < kDotRows; ++r) {
      rows[r] = call.rows[std::min(first + r, row_count - 1)];
      sums[r] = Zero(kFloats);
    }
    const float* weights = panel + 1;
    for (const std::int64_t segment : call.segment_offsets) {
      for_each_vector(
          call.segment_words, [&](std::int64_t word, std::int64_t count) SANDERLING_LAMBDA {
            const Floats column = load_first(kFloats, weights + word, count);
            const std::int64_t offset = segment + word * std::int64_t{sizeof(float)};
            SANDERLING_UNROLL
            for (int r = 0; r < kDotRows; ++r) {
              sums[r] = MulAdd(
                  load_first(kFloats, reinterpret_cast<const float*>(rows[r] + offset), count),
                  column, sums[r]);
            }
          });
      weights += call.segment_words;
    }
    SANDERLING_UNROLL
    for (int r = 0; r < kDotRows; ++r) {
      if (first + r >= row_count) continue;
      const std::int64_t place = (first + r) * call.output_stride;
      Floats sum = SumOfLanes(kFloats, sums[r]) + splat(*panel);
      if (call.residual) sum += splat(call.residual[place]);
      reinterpret_cast<float*>(call.output)[place] =
          GetLane(clamp(sum, splat(call.range.lowest), splat(call.range.highest)));
    }
  }
}

}  // namespace

GemmKernels float_dots(InstructionSet /*set*/) { return {1, 1, 1, {&multiply_column}}; }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(GemmKernels, float_dots)
}  // namespace sanderling::kernels
#endif
