// The one micro-kernel behind gemm.h. An Arithmetic gives it
//
//   Word, Vector          what a lane holds, and a vector of those;
//   Input                 the bits of one word of depth, which are repeated across a vector;
//   kHeaderVectors        how many vectors come before the weights, for each of a panel's;
//   kWidestPanel          the most vectors whose tile fits in the registers;
//   accumulate<kLane>(sum, input, weights), which on Arm takes a 4-byte word from that lane of
//   input; Finisher<kVectors>    made from a GemmCall and a row, whose store(sums) writes the next
//   row.
#if defined(SANDERLING_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_GEMM_INL_H
#undef SANDERLING_GEMM_INL_H
#else
#define SANDERLING_GEMM_INL_H
#endif

#include <utility>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/gemm.h"
#include "kernels/simd-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

/// Walks through GemmCall::upcoming at a pace that ends with the call.
struct Prefetcher {
  const std::byte* next;
  std::int64_t step;
};

template <typename Arithmetic, int kRows, int kVectors>
class GemmTile {
 public:
  /// Computes `count` tiles, one below the other.
  static void run(const GemmCall& call, std::int64_t first_row, std::int64_t count,
                  Prefetcher& prefetcher) {
    Prefetcher ahead = prefetcher;
    for (std::int64_t row = first_row; row < first_row + count * kRows; row += kRows) {
      Sums sums;
      multiply(call, &call.rows[row], sums, ahead);
      // Keeps the finisher's constants from being loaded early, into registers that the sums need.
      asm volatile("" ::: "memory");
      if constexpr (std::is_integral_v<Word>) {
        if (HWY_UNLIKELY(call.keeps_sums)) {
          store_sums(call, row, sums);
          continue;
        }
      }
      typename Arithmetic::template Finisher<kVectors> finisher(call, row);
      SANDERLING_UNROLL
      for (Row& results : sums) finisher.store(results);
    }
    prefetcher = ahead;
  }

 private:
  using Word = typename Arithmetic::Word;
  using Vector = typename Arithmetic::Vector;
  using Input = typename Arithmetic::Input;
  using Row = std::array<Vector, kVectors>;
  using Sums = std::array<Row, kRows>;
  static constexpr ScalableTag<Word> kWords = {};
  static constexpr std::int64_t kWordBytes = sizeof(Input);
  static constexpr bool kMultipliesByLane = kIsArm && sizeof(Input) == sizeof(Word);

  static HWY_INLINE void load(const Word* from, Row& row) {
    SANDERLING_UNROLL
    for (int v = 0; v < kVectors; ++v) row[v] = Load(kWords, from + v * kLanes);
  }

  static HWY_INLINE Vector load_input(const std::byte* from) {
#if defined(__aarch64__)
    if constexpr (kMultipliesByLane) return BitCast(kWords, load_first_lane(from));
#endif
    return BitCast(kWords, Set(ScalableTag<Input>(), load_unaligned<Input>(from)));
  }

  static HWY_INLINE void store_sums(const GemmCall& call, std::int64_t row, const Sums& sums) {
    Word* output = reinterpret_cast<Word*>(call.output) + row * call.output_stride;
    SANDERLING_UNROLL
    for (int r = 0; r < kRows; ++r, output += call.output_stride) {
      SANDERLING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        store_first(sums[r][v], kWords, output + v * kLanes,
                    v + 1 < kVectors ? kLanes : call.columns - v * kLanes);
      }
    }
  }

  static HWY_INLINE void multiply(const GemmCall& call, const std::byte* const* first, Sums& sums,
                                  Prefetcher& ahead) {
    const auto* weights = reinterpret_cast<const Word*>(call.panel);
    std::array<const std::byte*, kRows> rows;
    SANDERLING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = first[r];
      load(weights, sums[r]);
    }
    weights += Arithmetic::kHeaderVectors * kVectors * kLanes;
    const std::int64_t* segment = call.segment_offsets.data();
    const std::int64_t* const last_segment = &call.segment_offsets.back();
    do {
      std::int64_t offset = *segment;
      const std::int64_t end = offset + call.segment_words * kWordBytes;
      if constexpr (kMultipliesByLane) {
        for (; offset + kVectorBytes <= end; offset += kVectorBytes)
          step_by_lanes(rows, offset, weights, sums, ahead);
        if (offset == end) continue;
      }
      do {
        step(rows, offset, weights, sums);
        weights += kVectors * kLanes;
        // A single vector's loop is bound by loads already.
        if constexpr (kVectors > 1) __builtin_prefetch(ahead.next += ahead.step, 0, 2);
      } while ((offset += kWordBytes) != end);
    } while (segment++ != last_segment);
  }

  static HWY_INLINE void step(const std::array<const std::byte*, kRows>& rows, std::int64_t offset,
                              const Word* weights, Sums& sums) {
    Row columns;
    load(weights, columns);
    SANDERLING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vector input = load_input(rows[r] + offset);
      SANDERLING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Arithmetic::template accumulate<0>(sums[r][v], input, columns[v]);
      }
    }
  }

  /// Takes a vector of each row, and so a step for each of its lanes.
  static HWY_INLINE void step_by_lanes(const std::array<const std::byte*, kRows>& rows,
                                       std::int64_t offset, const Word*& weights, Sums& sums,
                                       Prefetcher& ahead) {
    std::array<Vector, kRows> inputs;
    SANDERLING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const auto* first = reinterpret_cast<const std::uint8_t*>(rows[r] + offset);
      inputs[r] = BitCast(kWords, LoadU(kBytes, first));
    }
    steps_from_lane<0>(inputs, weights, sums, ahead);
  }

  template <int kLane>
  static HWY_INLINE void steps_from_lane(const std::array<Vector, kRows>& inputs,
                                         const Word*& weights, Sums& sums, Prefetcher& ahead) {
    Row columns;
    load(weights, columns);
    weights += kVectors * kLanes;
    if constexpr (kVectors > 1) __builtin_prefetch(ahead.next += ahead.step, 0, 2);
    SANDERLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      SANDERLING_UNROLL
      for (int r = 0; r < kRows; ++r) {
        sums[r][v] = Arithmetic::template accumulate<kLane>(sums[r][v], inputs[r], columns[v]);
      }
    }
    if constexpr (kLane + 1 < kLanes) steps_from_lane<kLane + 1>(inputs, weights, sums, ahead);
  }
};

/// Spreads the rows evenly over tiles, so that none is left short and slow.
template <typename Arithmetic, int kVectors>
void multiply_panel(const GemmCall& call) {
  constexpr int kTallest = tallest_tile(kVectors);
  static constexpr auto kByHeight = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&GemmTile<Arithmetic, kIndex + 1, kVectors>::run...};
  }(std::make_integer_sequence<int, kTallest>());

  const std::int64_t rows = std::ssize(call.rows);
  const std::int64_t tiles = divide_up(rows, kTallest);
  const std::int64_t height = rows / tiles;
  const std::int64_t taller = rows % tiles;
  Prefetcher prefetcher = {call.panel, 0};
  if (!call.upcoming.empty()) {
    const std::int64_t steps = tiles * std::ssize(call.segment_offsets) * call.segment_words;
    prefetcher = {call.upcoming.data(),
                  std::min<std::int64_t>(std::ssize(call.upcoming) / steps, 64)};
  }
  if (taller > 0) kByHeight[height](call, 0, taller, prefetcher);
  kByHeight[height - 1](call, taller * (height + 1), tiles - taller, prefetcher);
}

template <typename Arithmetic>
GemmKernels gemm_kernels() {
  return []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return GemmKernels{kVectorBytes / sizeof(typename Arithmetic::Input),
                       kUsualPanel,
                       sizeof...(kIndex),
                       {&multiply_panel<Arithmetic, kIndex + 1>...}};
  }(std::make_integer_sequence<int, Arithmetic::kWidestPanel>());
}

/// Adds the residual to float sums, clamps and stores them.
template <int kVectors>
class FloatFinisher {
 public:
  HWY_INLINE FloatFinisher(const GemmCall& call, std::int64_t row)
      : output_(reinterpret_cast<float*>(call.output)),
        residual_(call.residual),
        offset_(row * call.output_stride),
        stride_(call.output_stride),
        last_lanes_(call.columns - (kVectors - 1) * kLanes),
        range_(call.range) {}

  HWY_INLINE void store(std::array<Floats, kVectors>& sums) {
    if (residual_) {
      SANDERLING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[v] += load_first(kFloats, residual_ + offset_ + v * kLanes, lanes(v));
      }
    }
    SANDERLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats result = clamp(sums[v], splat(range_.lowest), splat(range_.highest));
      store_first(result, kFloats, output_ + offset_ + v * kLanes, lanes(v));
    }
    offset_ += stride_;
  }

 private:
  HWY_INLINE std::int64_t lanes(int vector) const {
    return vector + 1 < kVectors ? kLanes : last_lanes_;
  }

  float* output_;
  const float* residual_;
  std::int64_t offset_;
  std::int64_t stride_;
  std::int64_t last_lanes_;
  OutputRange range_;
};

/// What the float Arithmetics share.
struct FloatSums {
  using Word = float;
  using Vector = Floats;
  using Input = Word;
  static constexpr int kHeaderVectors = 1;
  static constexpr int kWidestPanel = std::max(kUsualPanel, 3);
  template <int kVectors>
  using Finisher = FloatFinisher<kVectors>;

  template <int kLane>
  static HWY_INLINE Floats accumulate(Floats sum, Floats input, Floats weights) {
#if defined(__aarch64__)
    return multiply_by_lane<kLane>(sum, input, weights);
#else
    return MulAdd(input, weights, sum);
#endif
  }
};

/// Scales integer sums and stores them as uint8.
template <int kVectors>
class Requantizer {
 public:
  HWY_INLINE Requantizer(const GemmCall& call, std::int64_t row)
      : scales_(reinterpret_cast<const float*>(call.panel) + kVectors * kLanes),
        output_(reinterpret_cast<std::uint8_t*>(call.output) + row * call.output_stride),
        stride_(call.output_stride),
        columns_(call.columns),
        zero_point_(call.range.zero_point),
        lowest_(static_cast<std::uint8_t>(call.range.lowest)),
        highest_(static_cast<std::uint8_t>(call.range.highest)) {}

  HWY_INLINE void store(const std::array<Integers, kVectors>& sums) {
    std::array<Integers, kVectors> steps;
    SANDERLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats scale = Load(kFloats, scales_ + v * kLanes);
      steps[v] = round_to_integers(ConvertTo(kFloats, sums[v]) * scale);
    }
    const Bytes packed = unweave(pack_blocks(steps[0], steps[1 % kVectors], steps[2 % kVectors],
                                             steps[3 % kVectors], zero_point_));
    const auto bytes = Min(Max(narrow(packed), Set(kStored, lowest_)), Set(kStored, highest_));
    store_first(bytes, kStored, output_, columns_);
    output_ += stride_;
  }

 private:
  static constexpr FixedTag<std::uint8_t, std::bit_ceil<unsigned>(kVectors) * kLanes> kStored = {};

  static HWY_INLINE auto narrow(Bytes bytes) {
    if constexpr (kVectors == 1) return LowerHalf(LowerHalf(bytes));
    if constexpr (kVectors == 2) return LowerHalf(bytes);
    if constexpr (kVectors > 2) return bytes;
  }

  const float* scales_;
  std::uint8_t* output_;
  std::int64_t stride_;
  std::int64_t columns_;
  int zero_point_;
  std::uint8_t lowest_;
  std::uint8_t highest_;
};

/// What the integer Arithmetics share.
struct IntegerSums {
  using Word = std::int32_t;
  using Vector = Integers;
  using Input = Word;
  static constexpr int kHeaderVectors = 2;
  static constexpr int kWidestPanel = kUsualPanel;
  template <int kVectors>
  using Finisher = Requantizer<kVectors>;
};

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
