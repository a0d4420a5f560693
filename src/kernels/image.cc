#include "kernels/image.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// A pixel's three colours, and a spare lane, make one short vector.
template <bool kGivesBytes>
HWY_INLINE void resample_across(const AcrossCall& call) {
  const FixedTag<std::int32_t, 4> colours;
  const FixedTag<std::uint8_t, 4> levels;
  std::array<const std::uint8_t*, kRowsAcross> rows;
  std::array<std::byte*, kRowsAcross> outputs;
  std::copy_n(call.rows, kRowsAcross, rows.begin());
  std::copy_n(call.outputs, kRowsAcross, outputs.begin());
  const AcrossCall local = call;  // Stores of bytes could otherwise change it.
  for (std::size_t pixel = 0; pixel + 1 < local.starts.size(); ++pixel) {
    std::array<Vec<decltype(colours)>, kRowsAcross> sums;
    sums.fill(Set(colours, local.rounding.bias));
    for (std::int32_t tap = local.starts[pixel]; tap < local.starts[pixel + 1]; ++tap) {
      const std::int64_t offset = std::int64_t{3} * local.taps[tap].position;
      const auto weight = Set(colours, local.taps[tap].weight);
      SANDERLING_UNROLL
      for (int row = 0; row < kRowsAcross; ++row)
        sums[row] += PromoteTo(colours, LoadU(levels, rows[row] + offset)) * weight;
    }
    SANDERLING_UNROLL
    for (int row = 0; row < kRowsAcross; ++row) {
      const auto result = ShiftRightSame(sums[row], local.rounding.shift);
      if constexpr (kGivesBytes) {
        StoreU(DemoteTo(levels, result), levels,
               reinterpret_cast<std::uint8_t*>(outputs[row]) + 3 * pixel);
      } else {
        StoreU(result, colours, reinterpret_cast<std::int32_t*>(outputs[row]) + 3 * pixel);
      }
    }
  }
}

void across(const AcrossCall& call) {
  call.rounding.gives_bytes ? resample_across<true>(call) : resample_across<false>(call);
}

template <typename Element>
void down(const DownCall& given) {
  const DownCall call = given;
  const auto* first_row = reinterpret_cast<const Element*>(call.first_row);
  for_each_vector<kLanes>(call.length, [&](std::int64_t at, std::int64_t count) SANDERLING_LAMBDA {
    Integers sum = Set(kIntegers, call.rounding.bias);
    for (const ImageTap& tap : call.taps) {
      const Element* elements = first_row + tap.position * call.stride + at;
      const Integers weight = Set(kIntegers, tap.weight);
      if constexpr (sizeof(Element) == 1) {
        sum += PromoteTo(kIntegers, load_first(kLaneBytes, elements, count)) * weight;
      } else {
        sum += ShiftRightSame(load_first(kIntegers, elements, count) * weight,
                              call.rounding.term_shift);
      }
    }
    const Integers level =
        Clamp(ShiftRightSame(sum, call.rounding.shift), Zero(kIntegers), Set(kIntegers, 255));
    store_first(low_bytes(level), kLaneBytes, call.output + at, count);
  });
}

}  // namespace

ImageKernels image_kernels(InstructionSet /*set*/) {
  return {&across, &down<std::uint8_t>, &down<std::int32_t>};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(ImageKernels, image_kernels)
}  // namespace sanderling::kernels
#endif
