#include "kernels/rows.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// The mean of `term(x - center)` over a row, in every lane.
template <typename Term>
HWY_INLINE Floats mean_around(const float* row, std::int64_t length, Floats center,
                              const Term& term) {
  std::array<Floats, 2> sums = {Zero(kFloats), Zero(kFloats)};
  for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    Floats x = load_first(kFloats, row + first, count) - center;
    if (count < kLanes) x = IfThenElseZero(FirstN(kFloats, count), x);
    sums = {sums[1], sums[0] + term(x)};
  });
  return SumOfLanes(kFloats, sums[0] + sums[1]) / splat(static_cast<float>(length));
}

void normalize(const NormCall& given) {
  const NormCall call = given;  // A copy, which stores cannot change.
  const std::int64_t length = call.extent.columns;
  for (std::int64_t offset = 0; offset < call.extent.rows * length; offset += length) {
    const float* row = call.input + offset;
    Floats mean = Zero(kFloats);
    // Summing distances from the first element keeps a large mean from swamping the deviation.
    if (call.subtract_mean) {
      mean = splat(*row) +
             mean_around(row, length, splat(*row), [](Floats x) SANDERLING_LAMBDA { return x; });
    }
    const Floats variance =
        mean_around(row, length, mean, [](Floats x) SANDERLING_LAMBDA { return x * x; });
    const Floats factor = splat(1) / Sqrt(variance + splat(call.epsilon));
    for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
      Floats y = (load_first(kFloats, row + first, count) - mean) * factor;
      if (call.scale) y *= load_first(kFloats, call.scale + first, count);
      if (call.bias) y += load_first(kFloats, call.bias + first, count);
      store_first(y, kFloats, call.output + offset + first, count);
    });
  }
}

void blend(const float* pixels, const Blend* blends, Extent output_extent, float* output) {
  const std::int64_t channels = output_extent.columns;
  for (std::int64_t i = 0; i < output_extent.rows; ++i, output += channels) {
    const float weight = blends[i].weight;
    const float* a = pixels + blends[i].first * channels;
    const float* b = pixels + blends[i].second * channels;
    for_each_vector(channels, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
      Floats y = load_first(kFloats, a + first, count);
      if (weight != 0)
        y = MulAdd(splat(weight), load_first(kFloats, b + first, count), splat(1 - weight) * y);
      store_first(y, kFloats, output + first, count);
    });
  }
}

void scale_sums(const ScaleCall& given) {
  const ScaleCall call = given;  // A copy, which stores cannot change.
  const std::int64_t length = call.extent.columns;
  for (std::int64_t row = 0; row < call.extent.rows * length; row += length) {
    for_each_vector(length, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
      Integers sum = load_first(kIntegers, call.sums + row + first, count);
      if (call.offsets) sum -= load_first(kIntegers, call.offsets + first, count);
      Floats y = ConvertTo(kFloats, sum) * (call.has_one_scale
                                                ? splat(*call.scales)
                                                : load_first(kFloats, call.scales + first, count));
      if (call.bias) y += load_first(kFloats, call.bias + first, count);
      store_first(y, kFloats, call.output + row + first, count);
    });
  }
}

}  // namespace

RowKernels row_kernels(InstructionSet /*set*/) { return {&normalize, &blend, &scale_sums}; }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(RowKernels, row_kernels)
}  // namespace sanderling::kernels
#endif
