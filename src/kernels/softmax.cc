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

/// Each pass over a row ends in a chain of latencies, which the same pass over the next row hides.
constexpr std::int64_t kRowsTogether = 8;

HWY_INLINE Floats greatest_of(const float* row, std::int64_t length) {
  Floats greatest = splat(kLowest);
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    Floats x = load_first(kFloats, row + first, count);
    if (count < kLanes) x = IfThenElse(FirstN(kFloats, count), x, greatest);
    greatest = max_or_second(x, greatest);
  });
  return MaxOfLanes(kFloats, greatest);
}

/// Stores 2 to the power of `slope * (x - greatest)`, and returns the sum.
HWY_INLINE Floats weigh(const float* row, std::int64_t length, Floats greatest, Floats slope,
                        float* weights) {
  Floats sum = Zero(kFloats);
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats weight = quick_exp2((load_first(kFloats, row + first, count) - greatest) * slope);
    sum += count < kLanes ? IfThenElseZero(FirstN(kFloats, count), weight) : weight;
    store_first(weight, kFloats, weights + first, count);
  });
  return SumOfLanes(kFloats, sum);
}

void along_rows(const MapCall& given, float beta) {
  const MapCall call = given;  // A copy, which stores cannot change.
  const std::int64_t length = call.extent.columns;
  for (std::int64_t row = 0; row < call.extent.rows; row += kRowsTogether) {
    const std::int64_t rows = std::min(kRowsTogether, call.extent.rows - row);
    const float* input = reinterpret_cast<const float*>(call.input) + row * call.stride;
    float* output = reinterpret_cast<float*>(call.output) + row * call.stride;
    std::array<Floats, kRowsTogether> greatest;
    std::array<Floats, kRowsTogether> scales;
    for (std::int64_t r = 0; r < rows; ++r)
      greatest[r] = greatest_of(input + r * call.stride, length);
    for (std::int64_t r = 0; r < rows; ++r) {
      scales[r] = splat(1) / weigh(input + r * call.stride, length, greatest[r],
                                   splat(beta * kLog2E), output + r * call.stride);
    }
    for (std::int64_t r = 0; r < rows; ++r, output += call.stride) {
      const Floats scale = scales[r];
      for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
        store_first(load_first(kFloats, output + first, count) * scale, kFloats, output + first,
                    count);
      });
    }
  }
}

void scale_and_mask(float* row, std::int64_t length, float scale, const float* mask) {
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats added = mask ? load_first(kFloats, mask + first, count) : Zero(kFloats);
    store_first(MulAdd(load_first(kFloats, row + first, count), splat(scale), added), kFloats,
                row + first, count);
  });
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
  return {&along_rows, &down_columns, &scale_and_mask};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(SoftmaxKernels, softmax_kernels)
}  // namespace sanderling::kernels
#endif
