#include "kernels/pool.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// For each vector of each pixel, folds the taps into `start` with `combine(total, input)`, and
/// stores `finish(total, pixel)`.
template <typename Tag, typename Total, typename Combine, typename Finish>
HWY_INLINE void pool(WindowLine line, Tag tag, Total start, const Combine& combine,
                     const Finish& finish) {
  using Element = TFromD<Tag>;
  for (std::int64_t pixel = 0; pixel < line.pixels; ++pixel) {
    Element* output = reinterpret_cast<Element*>(line.output) + pixel * line.channels;
    for_each_vector<MaxLanes(Tag())>(
        line.channels, [&](std::int64_t channel, std::int64_t count) SANDERLING_LAMBDA {
          Total total = start;
          for (const std::byte* const* table : line.tables) {
            const auto* input = reinterpret_cast<const Element*>(table[pixel * line.stride]);
            total = combine(total, load_first(tag, input + channel, count));
          }
          store_first(finish(total, pixel), tag, output + channel, count);
        });
  }
}

void float_maximum(const WindowLine& line) {
  pool(
      line, kFloats, splat(-std::numeric_limits<float>::infinity()),
      [](Floats greatest, Floats x) SANDERLING_LAMBDA { return max_or_second(x, greatest); },
      [](Floats greatest, std::int64_t /*pixel*/) SANDERLING_LAMBDA { return greatest; });
}

void byte_maximum(const WindowLine& line) {
  pool(
      line, kBytes, Zero(kBytes),
      [](Bytes greatest, Bytes x) SANDERLING_LAMBDA { return Max(x, greatest); },
      [](Bytes greatest, std::int64_t /*pixel*/) SANDERLING_LAMBDA { return greatest; });
}

void float_average(const WindowLine& line, const float* divisors) {
  pool(
      line, kFloats, Zero(kFloats), [](Floats sum, Floats x) SANDERLING_LAMBDA { return sum + x; },
      [&](Floats sum, std::int64_t pixel)
          SANDERLING_LAMBDA { return sum / splat(divisors[pixel]); });
}

void byte_average(const WindowLine& line, const float* divisors, const AverageScaling& scaling) {
  const ByteRounder rounder(scaling.range);
  const Floats scale = splat(scaling.scale);
  pool(
      line, kLaneBytes, Set(kIntegers, -scaling.offset),
      [](Integers sum, LaneBytes x) SANDERLING_LAMBDA { return sum + PromoteTo(kIntegers, x); },
      [&](Integers sum, std::int64_t pixel) SANDERLING_LAMBDA {
        return rounder(ConvertTo(kFloats, sum) * scale / splat(divisors[pixel]));
      });
}

}  // namespace

PoolKernels pool_kernels(InstructionSet /*set*/) {
  return {&float_maximum, &byte_maximum, &float_average, &byte_average};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(PoolKernels, pool_kernels)
}  // namespace sanderling::kernels
#endif
