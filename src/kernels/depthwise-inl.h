// The one micro-kernel behind depthwise.h. An Arithmetic is made from an OutputRange, and gives it
//
//   Element, Word, Vector   what memory holds, what a lane holds, and a vector of those;
//   kHeaderVectors          how many vectors come before the taps' weights;
//   load(from), accumulate(sum, input, weight), store(sum, header, to).
#if defined(SANDERLING_DEPTHWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_DEPTHWISE_INL_H
#undef SANDERLING_DEPTHWISE_INL_H
#else
#define SANDERLING_DEPTHWISE_INL_H
#endif

#include "base/checked.h"
#include "kernels/depthwise.h"
#include "kernels/simd-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

/// A window one tap wide takes its stride at run time, and kStride is then 1. A dilated
/// one takes only the outputs that lie whole dilations on from `phase`, and `pixels` counts those.
template <typename Arithmetic, int kWidth, int kStride, bool kDilated, int kPixels>
class DepthwiseTile {
 public:
  static void run(const WindowLine& given, const std::byte* packed, const OutputRange& range,
                  std::int64_t phase) {
    const WindowLine line = given;  // A copy, which stores to the output cannot change.
    const Arithmetic arithmetic(range);
    const std::int64_t spacing = kDilated ? line.dilation : 1;
    for (std::int64_t pixel = 0; pixel < line.pixels; pixel += kPixels) {
      const std::int64_t place = kDilated ? phase + pixel * spacing : pixel;
      const auto* weights = reinterpret_cast<const Word*>(packed);
      for (std::int64_t next = 0; next < line.channels; next += kLanes) {
        const std::int64_t channel = std::min(next, line.channels - kLanes);
        const Word* header = weights;
        Sums sums;
        SANDERLING_UNROLL
        for (Vector& sum : sums) sum = Load(kWords, header);
        weights += Arithmetic::kHeaderVectors * kLanes;
        for (const std::byte* const* table : line.tables) {
          slide(table + place * line.stride, kWidth == 1 ? line.stride : spacing, channel, weights,
                sums);
          weights += kWidth * kLanes;
        }
        Element* output = reinterpret_cast<Element*>(line.output) + place * line.channels + channel;
        SANDERLING_UNROLL
        for (int p = 0; p < kPixels; ++p, output += spacing * line.channels) {
          if (HWY_LIKELY(pixel + p < line.pixels)) arithmetic.store(sums[p], header, output);
        }
      }
    }
  }

 private:
  using Element = typename Arithmetic::Element;
  using Word = typename Arithmetic::Word;
  using Vector = typename Arithmetic::Vector;
  using Sums = std::array<Vector, kPixels>;
  static constexpr ScalableTag<Word> kWords = {};

  /// Adds one row of the window to every sum.
  static HWY_INLINE void slide(const std::byte* const* table, std::int64_t step,
                               std::int64_t channel, const Word* weights, Sums& sums) {
    std::array<Vector, kWidth> taps;
    SANDERLING_UNROLL
    for (int tap = 0; tap < kWidth; ++tap) taps[tap] = Load(kWords, weights + tap * kLanes);
    SANDERLING_UNROLL
    for (int column = 0; column < (kPixels - 1) * kStride + kWidth; ++column) {
      const Vector input =
          Arithmetic::load(reinterpret_cast<const Element*>(table[column * step]) + channel);
      SANDERLING_UNROLL
      for (int tap = 0; tap < kWidth; ++tap) {
        const int start = column - tap;
        if (start < 0 || start % kStride != 0 || start / kStride >= kPixels) continue;
        sums[start / kStride] = Arithmetic::accumulate(sums[start / kStride], input, taps[tap]);
      }
    }
  }
};

/// Picks the number of pixels at a time that computes the fewest spare ones.
template <typename Arithmetic, int kWidth, int kStride, bool kDilated>
auto tile_for(std::int64_t pixels) {
  const std::int64_t least =
      std::min({round_up(pixels, 8), round_up(pixels, 7), round_up(pixels, 5)});
  if (least % 8 == 0) return &DepthwiseTile<Arithmetic, kWidth, kStride, kDilated, 8>::run;
  if (least % 7 == 0) return &DepthwiseTile<Arithmetic, kWidth, kStride, kDilated, 7>::run;
  return &DepthwiseTile<Arithmetic, kWidth, kStride, kDilated, 5>::run;
}

template <typename Arithmetic, int kWidth, int kStride>
void depthwise_line(const WindowLine& line, const std::byte* weights, const OutputRange& range) {
  tile_for<Arithmetic, kWidth, kStride, false>(line.pixels)(line, weights, range, 0);
}

template <typename Arithmetic>
void dilated_line(const WindowLine& line, const std::byte* weights, const OutputRange& range) {
  WindowLine part = line;
  for (std::int64_t phase = 0; phase < std::min(line.dilation, line.pixels); ++phase) {
    part.pixels = divide_up(line.pixels - phase, line.dilation);
    tile_for<Arithmetic, 3, 1, true>(part.pixels)(part, weights, range, phase);
  }
}

template <typename Arithmetic>
DepthwiseKernel sliding_depthwise(std::int64_t width, std::int64_t stride) {
  if (width == 3 && stride == 1) return &depthwise_line<Arithmetic, 3, 1>;
  if (width == 3 && stride == 2) return &depthwise_line<Arithmetic, 3, 2>;
  if (width == 5 && stride == 1) return &depthwise_line<Arithmetic, 5, 1>;
  if (width == 5 && stride == 2) return &depthwise_line<Arithmetic, 5, 2>;
  if (width == 7 && stride == 1) return &depthwise_line<Arithmetic, 7, 1>;
  return nullptr;
}

template <typename Arithmetic>
DepthwiseKernels depthwise_kernels() {
  return {kLanes, &sliding_depthwise<Arithmetic>, &dilated_line<Arithmetic>,
          &depthwise_line<Arithmetic, 1, 1>};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
