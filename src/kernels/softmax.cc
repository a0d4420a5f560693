#include "kernels/reduce.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"
#include "kernels/math-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

void softmax_row(const float* input, float* output, std::int64_t length, Floats slope) {
  Floats greatest = splat(kLowest);
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats x = load_first(kFloats, input + first, count);
    greatest = max_or_second(IfThenElse(FirstN(kFloats, count), x, greatest), greatest);
  });
  greatest = MaxOfLanes(kFloats, greatest);
  Floats sum = Zero(kFloats);
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats weight =
        quick_exp2((load_first(kFloats, input + first, count) - greatest) * slope);
    sum += IfThenElseZero(FirstN(kFloats, count), weight);
    store_first(weight, kFloats, output + first, count);
  });
  const Floats scale = splat(1) / SumOfLanes(kFloats, sum);
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    store_first(load_first(kFloats, output + first, count) * scale, kFloats, output + first, count);
  });
}

void along_rows(const MapCall& call, float beta) {
  for (std::int64_t row = 0; row < call.extent.rows; ++row) {
    softmax_row(reinterpret_cast<const float*>(call.input) + row * call.stride,
                reinterpret_cast<float*>(call.output) + row * call.stride, call.extent.columns,
                splat(beta * kLog2E));
  }
}

void masked_row(float* row, std::int64_t length, float scale, const float* mask) {
  if (!mask && scale > 0) return softmax_row(row, row, length, splat(scale * kLog2E));
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats added = mask ? load_first(kFloats, mask + first, count) : Zero(kFloats);
    store_first(MulAdd(load_first(kFloats, row + first, count), splat(scale), added), kFloats,
                row + first, count);
  });
  softmax_row(row, row, length, splat(kLog2E));
}

void down_columns(const MapCall& call, float beta) {
  const auto* input = reinterpret_cast<const float*>(call.input);
  auto* output = reinterpret_cast<float*>(call.output);
  const std::int64_t stride = call.stride;
  const std::int64_t end = call.extent.rows * stride;
  for_each_vector(
      call.extent.columns, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
        Floats greatest = splat(kLowest);
        for (std::int64_t i = first; i < end; i += stride) {
          greatest = max_or_second(load_first(kFloats, input + i, count), greatest);
        }
        Floats sum = Zero(kFloats);
        for (std::int64_t i = first; i < end; i += stride) {
          const Floats weight =
              quick_exp2((load_first(kFloats, input + i, count) - greatest) * splat(beta * kLog2E));
          sum += weight;
          store_first(weight, kFloats, output + i, count);
        }
        const Floats scale = splat(1) / sum;
        for (std::int64_t i = first; i < end; i += stride) {
          store_first(load_first(kFloats, output + i, count) * scale, kFloats, output + i, count);
        }
      });
}

}  // namespace

SoftmaxKernels softmax_kernels(InstructionSet /*set*/) {
  return {&along_rows, &down_columns, &masked_row};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(SoftmaxKernels, softmax_kernels)
}  // namespace sanderling::kernels
#endif
