#include "kernels/reduce.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"
#include "kernels/math-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Folds `count` vectors, given by `load(index)`, in four chains that hide the latency of each.
template <auto kCombine, typename Vector, typename LoadVector>
HWY_INLINE Vector fold(Vector start, std::int64_t count, const LoadVector& load) {
  constexpr int kChains = 4;
  std::array<Vector, kChains> totals = {start, start, start, start};
  std::int64_t index = 0;
  for (; index + kChains <= count; index += kChains) {
    SANDERLING_UNROLL
    for (int i = 0; i < kChains; ++i) totals[i] = kCombine(totals[i], load(index + i));
  }
  for (; index < count; ++index) totals[0] = kCombine(totals[0], load(index));
  return kCombine(kCombine(totals[0], totals[1]), kCombine(totals[2], totals[3]));
}

struct Sum {
  static constexpr auto kCombine = add;
  static constexpr float kStart = 0;
  static HWY_INLINE Floats across(Floats x) { return SumOfLanes(kFloats, x); }
};

struct Maximum {
  static constexpr auto kCombine = maximum;
  static constexpr float kStart = -kInfinity;
  static HWY_INLINE Floats across(Floats x) { return MaxOfLanes(kFloats, x); }
};

struct Minimum {
  static constexpr auto kCombine = minimum;
  static constexpr float kStart = kInfinity;
  static HWY_INLINE Floats across(Floats x) { return MinOfLanes(kFloats, x); }
};

template <typename Reduction>
struct DownColumns {
  static void run(const float* input, Extent extent, std::int64_t stride, float* results) {
    for_each_vector(extent.columns, [&](std::int64_t column, std::int64_t count) SANDERLING_LAMBDA {
      const Floats total = fold<Reduction::kCombine>(
          splat(Reduction::kStart), extent.rows, [&](std::int64_t row) SANDERLING_LAMBDA {
            return load_first(kFloats, input + row * stride + column, count);
          });
      store_first(total, kFloats, results + column, count);
    });
  }
};

template <typename Reduction>
struct AlongRows {
  static void run(const float* input, Extent extent, std::int64_t stride, float* results) {
    const Floats start = splat(Reduction::kStart);
    const std::int64_t rest = extent.columns % kLanes;
    for (std::int64_t row = 0; row < extent.rows; ++row, input += stride) {
      Floats total = fold<Reduction::kCombine>(
          start, extent.columns / kLanes,
          [&](std::int64_t i) SANDERLING_LAMBDA { return LoadU(kFloats, input + i * kLanes); });
      if (rest > 0) {
        const Floats last = load_first(kFloats, input + extent.columns - rest, rest);
        total = Reduction::kCombine(total, IfThenElse(FirstN(kFloats, rest), last, start));
      }
      results[row] = AllFalse(kFloats, IsNaN(total)) ? GetLane(Reduction::across(total))
                                                     : std::numeric_limits<float>::quiet_NaN();
    }
  }
};

template <template <typename> typename Direction>
ReduceKernel<float, float> find(std::string_view combine) {
  if (combine == "add") return &Direction<Sum>::run;
  if (combine == "maximum") return &Direction<Maximum>::run;
  if (combine == "minimum") return &Direction<Minimum>::run;
  return nullptr;
}

HWY_INLINE Integers add_integers(Integers a, Integers b) { return a + b; }

void add_bytes(const std::uint8_t* input, Extent extent, std::int64_t stride, std::int32_t* sums) {
  for_each_vector(extent.columns, [&](std::int64_t column, std::int64_t count) SANDERLING_LAMBDA {
    const Integers sum =
        fold<add_integers>(Zero(kIntegers), extent.rows, [&](std::int64_t row) SANDERLING_LAMBDA {
          return PromoteTo(kIntegers, load_first(kLaneBytes, input + row * stride + column, count));
        });
    store_first(sum, kIntegers, sums + column, count);
  });
}

}  // namespace

ReduceKernels reduce_kernels(InstructionSet /*set*/) {
  return {&find<DownColumns>, &find<AlongRows>, &add_bytes};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(ReduceKernels, reduce_kernels)
}  // namespace sanderling::kernels
#endif
