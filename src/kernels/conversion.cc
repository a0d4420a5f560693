#include "kernels/elementwise.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conversion.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

using Byte = std::uint8_t;

void quantize(const MapCall& call, const ByteCoding& coding) {
  const ByteCodec codec(coding);
  map_vectors<float, Byte>(
      call, [&](const float* from, Byte* to, std::int64_t count)
                SANDERLING_LAMBDA { codec.store(load_first(kFloats, from, count), to, count); });
}

void dequantize(const MapCall& call, const ByteCoding& coding) {
  const ByteCodec codec(coding);
  map_vectors<Byte, float>(
      call, [&](const Byte* from, float* to, std::int64_t count)
                SANDERLING_LAMBDA { store_first(codec.load(from, count), kFloats, to, count); });
}

void look_up(const MapCall& call, const ByteTable& given) {
  alignas(16) const ByteTable table = given;
  map_vectors<Byte, Byte, kVectorBytes>(
      call, [&](const Byte* from, Byte* to, std::int64_t count) SANDERLING_LAMBDA {
        store_first(table_entries(table, load_first(kBytes, from, count)), kBytes, to, count);
      });
}

void flip_sign(const MapCall& call) {
  map_vectors<Byte, Byte, kVectorBytes>(
      call, [](const Byte* from, Byte* to, std::int64_t count) SANDERLING_LAMBDA {
        store_first(load_first(kBytes, from, count) ^ Set(kBytes, 0x80), kBytes, to, count);
      });
}

void center(const MapCall& call, std::int32_t zero_point) {
  static constexpr ScalableTag<std::int16_t> kWords;
  const auto offset = Set(kWords, static_cast<std::int16_t>(zero_point));
  map_vectors<Byte, std::int16_t, MaxLanes(kWords)>(
      call, [&](const Byte* from, std::int16_t* to, std::int64_t count) SANDERLING_LAMBDA {
        const auto bytes = load_first(Half<ScalableTag<Byte>>(), from, count);
        store_first(PromoteTo(kWords, bytes) - offset, kWords, to, count);
      });
}

void to_bfloat16([[maybe_unused]] const MapCall& call) {
#if defined(__x86_64__)
  static constexpr ScalableTag<std::uint16_t> kHalves;
  if constexpr (!kMayHaveBFloat16) return;
  map_vectors<float, std::uint16_t, 2 * kLanes>(call, [](const float* from, std::uint16_t* to,
                                                         std::int64_t count) SANDERLING_LAMBDA {
    const Floats low = load_first(kFloats, from, count);
    const Floats high = count > kLanes ? load_first(kFloats, from + kLanes, count - kLanes) : low;
    store_first(round_to_bfloat16(low, high), kHalves, to, count);
  });
#endif
}

}  // namespace

ConversionKernels conversion_kernels(InstructionSet /*set*/) {
  return {&quantize, &dequantize, &look_up, &flip_sign, &center, &to_bfloat16};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(ConversionKernels, conversion_kernels)
}  // namespace sanderling::kernels
#endif
