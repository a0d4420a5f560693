#include "kernels/winograd.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

template <std::size_t kLength>
using Line = std::array<Floats, kLength>;

/// Interpolates at 0, 1, -1 and infinity.
struct SquareOfTwo {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  static HWY_INLINE Line<4> weights(const Line<3>& g) {
    const Floats ends = g[0] + g[2];
    return {g[0], (ends + g[1]) * splat(0.5F), (ends - g[1]) * splat(0.5F), g[2]};
  }
  static HWY_INLINE Line<4> input(const Line<4>& d) {
    return {d[0] - d[2], d[2] + d[1], d[2] - d[1], d[3] - d[1]};
  }
  static HWY_INLINE Line<2> output(const Line<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
  }
};

/// Interpolates at 0, a, -a, b, -b and infinity.
struct SquareOfFour {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;

  /// The weights' polynomial at each point, over the product of that point's distances to the rest.
  static HWY_INLINE Line<6> weights(const Line<3>& g) {
    const auto at = [&](float x, float distances) SANDERLING_LAMBDA {
      return MulAdd(MulAdd(g[2], splat(x), g[1]), splat(x), g[0]) / splat(distances);
    };
    constexpr float kAroundA = 2 * kAA * (kAA - kBB);
    constexpr float kAroundB = 2 * kBB * (kBB - kAA);
    return {g[0] / splat(kAA * kBB), at(kA, kAroundA),  at(-kA, kAroundA),
            at(kB, kAroundB),        at(-kB, kAroundB), g[2]};
  }

  static HWY_INLINE Line<6> input(const Line<6>& d) {
    const auto end = [&](int i) SANDERLING_LAMBDA {
      return MulAdd(splat(kAA * kBB), d[i], NegMulAdd(splat(kAA + kBB), d[i + 2], d[i + 4]));
    };
    const Floats even_a = NegMulAdd(splat(kBB), d[2], d[4]);
    const Floats odd_a = NegMulAdd(splat(kBB), d[1], d[3]);
    const Floats even_b = NegMulAdd(splat(kAA), d[2], d[4]);
    const Floats odd_b = NegMulAdd(splat(kAA), d[1], d[3]);
    return {end(0),
            MulAdd(splat(kA), odd_a, even_a),
            NegMulAdd(splat(kA), odd_a, even_a),
            MulAdd(splat(kB), odd_b, even_b),
            NegMulAdd(splat(kB), odd_b, even_b),
            end(1)};
  }

  static HWY_INLINE Line<4> output(const Line<6>& m) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = m[3] - m[4];
    return {m[0] + even_a + even_b, MulAdd(splat(kA), odd_a, splat(kB) * odd_b),
            MulAdd(splat(kAA), even_a, splat(kBB) * even_b),
            MulAdd(splat(kAA * kA), odd_a, MulAdd(splat(kBB * kB), odd_b, m[5]))};
  }
};

/// Transforms a square along its rows and then its columns, from `load(row, column)` to
/// `store(row, column, value)`.
template <std::size_t kFrom, std::size_t kTo, Line<kTo> (*kTransform)(const Line<kFrom>&),
          typename Load, typename Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  std::array<Line<kTo>, kFrom> rows;
  Line<kFrom> line;
  SANDERLING_UNROLL
  for (std::size_t row = 0; row < kFrom; ++row) {
    SANDERLING_UNROLL
    for (std::size_t column = 0; column < kFrom; ++column) line[column] = load(row, column);
    rows[row] = kTransform(line);
  }
  SANDERLING_UNROLL
  for (std::size_t column = 0; column < kTo; ++column) {
    SANDERLING_UNROLL
    for (std::size_t row = 0; row < kFrom; ++row) line[row] = rows[row][column];
    const Line<kTo> results = kTransform(line);
    SANDERLING_UNROLL
    for (std::size_t row = 0; row < kTo; ++row) store(row, column, results[row]);
  }
}

/// The points lie by column, which is the order in which they are made.
template <typename Square>
HWY_INLINE float* point_at(const Points& points, std::int64_t row, std::int64_t column) {
  return points.data + (column * Square::kPoints + row) * points.stride;
}

template <typename Square>
void transform_weights(const float* taps, const Points& given) {
  const Points points = given;  // Copies, here and below, which stores cannot change.
  for (std::int64_t first = 0; first < points.count; first += kLanes) {
    transform_square<3, Square::kPoints, Square::weights>(
        [&](std::int64_t row, std::int64_t column) SANDERLING_LAMBDA {
          return LoadU(kFloats, taps + (row * 3 + column) * points.count + first);
        },
        [&](std::int64_t row, std::int64_t column, Floats value) SANDERLING_LAMBDA {
          Store(value, kFloats, point_at<Square>(points, row, column) + first);
        });
  }
}

template <typename Square>
void transform_input(const float* const* pixels, const Points& given) {
  const Points points = given;
  for_each_vector(points.count, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    transform_square<Square::kPoints, Square::kPoints, Square::input>(
        [&](std::int64_t row, std::int64_t column) SANDERLING_LAMBDA {
          return load_first(kFloats, pixels[row * Square::kPoints + column] + first, count);
        },
        [&](std::int64_t row, std::int64_t column, Floats value) SANDERLING_LAMBDA {
          Store(value, kFloats, point_at<Square>(points, row, column) + first);
        });
  });
}

template <typename Square>
void transform_output(const Points& given_points, const SquareOutput& given_square) {
  const Points points = given_points;
  const SquareOutput square = given_square;
  for_each_vector(points.count, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
    const Floats bias = load_first(kFloats, square.bias + first, count);
    // The transform is the same along both axes, so it may read the points by column.
    transform_square<Square::kPoints, Square::kOutputs, Square::output>(
        [&](std::int64_t column, std::int64_t row) SANDERLING_LAMBDA {
          return Load(kFloats, point_at<Square>(points, row, column) + first);
        },
        [&](std::int64_t column, std::int64_t row, Floats sum) SANDERLING_LAMBDA {
          if (row >= square.extent.rows || column >= square.extent.columns) return;
          const std::int64_t offset =
              row * square.row_stride + column * square.column_stride + first;
          sum += bias;
          if (square.residual) sum += load_first(kFloats, square.residual + offset, count);
          store_first(clamp(sum, splat(square.range.lowest), splat(square.range.highest)), kFloats,
                      square.output + offset, count);
        });
  });
}

template <typename Square>
WinogradKernels kernels_for() {
  return {&transform_weights<Square>, &transform_input<Square>, &transform_output<Square>};
}

}  // namespace

WinogradFamily winograd_family(InstructionSet /*set*/) {
  return {kernels_for<SquareOfTwo>(), kernels_for<SquareOfFour>()};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(WinogradFamily, winograd_family)
}  // namespace sanderling::kernels
#endif
