#include "kernels/matrix_vector.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix_vector.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// Enough independent sums to keep two multiply-add units busy.
constexpr int kWideVectors = 8;

template <int kVectors>
using VectorRow = std::array<Floats, kVectors>;

template <int kVectors>
HWY_INLINE void finish_row(const GemmCall& call, const VectorRow<kVectors>& sums) {
  SANDERLING_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const std::int64_t count = call.columns - v * kLanes;
    Floats sum = sums[v];
    if (call.residual) sum += load_first(kFloats, call.residual + v * kLanes, count);
    store_first(clamp(sum, splat(call.range.lowest), splat(call.range.highest)), kFloats,
                reinterpret_cast<float*>(call.output) + v * kLanes, count);
  }
}

const float* only_row(const GemmCall& call) {
  return reinterpret_cast<const float*>(call.rows[0] + call.segment_offsets[0]);
}

void multiply_wide(const GemmCall& call) {
  constexpr std::int64_t kWidth = kUsualPanel * kLanes;
  const std::int64_t panel_stride = (call.segment_words + 1) * kWidth;
  const auto* weights = reinterpret_cast<const float*>(call.panel);
  const auto load = [&](int v) SANDERLING_LAMBDA {
    return Load(kFloats, weights + v / kUsualPanel * panel_stride + v % kUsualPanel * kLanes);
  };
  VectorRow<kWideVectors> sums;
  SANDERLING_UNROLL
  for (int v = 0; v < kWideVectors; ++v) sums[v] = load(v);
  for (const float input : std::span(only_row(call), call.segment_words)) {
    weights += kWidth;
    SANDERLING_UNROLL
    for (int v = 0; v < kWideVectors; ++v) sums[v] = MulAdd(splat(input), load(v), sums[v]);
  }
  finish_row<kWideVectors>(call, sums);
}

/// Reads a narrow panel from the top down.
template <int kVectors>
class NarrowReader {
 public:
  HWY_INLINE explicit NarrowReader(const std::byte* panel)
      : next_(reinterpret_cast<const std::uint8_t*>(panel)) {}

  HWY_INLINE VectorRow<kVectors> floats() {
    VectorRow<kVectors> row;
    SANDERLING_UNROLL
    for (Floats& vector : row) {
      vector = BitCast(kFloats, LoadU(kBytes, next_));
      next_ += kVectorBytes;
    }
    return row;
  }

  /// Calls `visit(vector, step of depth, real weights)` for all that follows the biases.
  template <typename Visit>
  HWY_INLINE void for_each_weight(const NarrowFormat& format, const Visit& visit) {
    for (std::int64_t step = 0; step < format.depth;) {
      const std::int64_t end = std::min(step + format.block, format.depth);
      const VectorRow<kVectors> scales = floats();
      const IntegerRow zero_points = bytes();
      const auto give = [&](const IntegerRow& stored, const auto& field) SANDERLING_LAMBDA {
        SANDERLING_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          visit(v, step, ConvertTo(kFloats, field(stored[v]) - zero_points[v]) * scales[v]);
        }
        ++step;
      };
      while (!format.has_nibbles && step < end)
        give(bytes(), [](Integers x) SANDERLING_LAMBDA { return x; });
      while (step < end) {
        const IntegerRow pairs = bytes();
        give(pairs, [](Integers x) SANDERLING_LAMBDA { return x & Set(kIntegers, 15); });
        if (step < end) give(pairs, [](Integers x) SANDERLING_LAMBDA { return ShiftRight<4>(x); });
      }
    }
  }

 private:
  using IntegerRow = std::array<Integers, kVectors>;

  HWY_INLINE IntegerRow bytes() {
    IntegerRow row;
    SANDERLING_UNROLL
    for (Integers& vector : row) {
      vector = PromoteTo(kIntegers, LoadU(kLaneBytes, next_));
      next_ += kLanes;
    }
    return row;
  }

  const std::uint8_t* next_;
};

template <int kVectors>
void multiply_narrow(const GemmCall& call, const NarrowFormat& format) {
  NarrowReader<kVectors> reader(call.panel);
  VectorRow<kVectors> sums = reader.floats();
  const float* input = only_row(call);
  reader.for_each_weight(format, [&](int v, std::int64_t step, Floats weights) SANDERLING_LAMBDA {
    sums[v] = MulAdd(splat(input[step]), weights, sums[v]);
  });
  finish_row<kVectors>(call, sums);
}

template <int kVectors>
void widen(const std::byte* narrow, const NarrowFormat& given, float* panel) {
  const NarrowFormat format = given;  // A copy, which stores cannot change.
  NarrowReader<kVectors> reader(narrow);
  const VectorRow<kVectors> biases = reader.floats();
  SANDERLING_UNROLL
  for (int v = 0; v < kVectors; ++v) Store(biases[v], kFloats, panel + v * kLanes);
  reader.for_each_weight(format, [&](int v, std::int64_t step, Floats weights) SANDERLING_LAMBDA {
    Store(weights, kFloats, panel + ((step + 1) * kVectors + v) * kLanes);
  });
}

}  // namespace

MatrixVectorKernels matrix_vector_kernels(InstructionSet /*set*/) {
  return {kWideVectors / kUsualPanel,
          &multiply_wide,
          {&multiply_narrow<1>, &multiply_narrow<2>, &multiply_narrow<3>, &multiply_narrow<4>},
          {&widen<1>, &widen<2>, &widen<3>, &widen<4>}};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(MatrixVectorKernels, matrix_vector_kernels)
}  // namespace sanderling::kernels
#endif
