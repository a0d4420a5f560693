#include "ops/sample.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/resample.h"

namespace sanderling::ops {
namespace {

/// Each point blends up to four elements to this power.
constexpr int kMostSampledAxes = 5;

struct WeightedPlace {
  std::int64_t place;
  double weight;
};
using Blend = std::vector<WeightedPlace>;

/// The element that stands at a place which may be outside the axis, or -1 for a zero.
std::int64_t place_inside(const Sample& op, std::int64_t place, std::int64_t length) {
  if (place >= 0 && place < length) return place;
  if (op.outside == Sample::Outside::kZeros || length == 0) return -1;
  if (op.outside == Sample::Outside::kEdge || length == 1) return place < 0 ? 0 : length - 1;
  const bool repeats_edge = op.units == Sample::Units::kEdges;
  const std::int64_t period = repeats_edge ? 2 * length : 2 * length - 2;
  const std::int64_t phase = (place % period + period) % period;
  if (phase < length) return phase;
  return repeats_edge ? period - 1 - phase : period - phase;
}

/// In float32, as the formats' own runtimes compute it.
float in_elements(Sample::Units units, float coordinate, float length) {
  if (units == Sample::Units::kElements) return coordinate;
  if (units == Sample::Units::kCenters) return (coordinate + 1) / 2 * (length - 1);
  return ((coordinate + 1) * length - 1) / 2;
}

/// Extends a blend of the axes before by one more axis.
void blend_axis(const Sample& op, double coordinate, std::int64_t length, const Blend& before,
                Blend& after) {
  after.clear();
  double center = in_elements(op.units, static_cast<float>(coordinate), static_cast<float>(length));
  if (std::isnan(center)) return;
  center = std::clamp<double>(center, -2 * kMaxElements, 2 * kMaxElements);
  if (op.mode == Sample::Mode::kNearest) center = std::nearbyint(center);
  const int reach = op.mode == Sample::Mode::kCubic ? 2 : 1;
  const auto below = static_cast<std::int64_t>(std::floor(center));
  for (std::int64_t i = below + 1 - reach; i <= below + reach; ++i) {
    const double distance = std::abs(static_cast<double>(i) - center);
    const double weight = reach == 2 ? cubic_weight(distance, -0.75) : 1 - distance;
    const std::int64_t place = place_inside(op, i, length);
    if (place < 0 || weight == 0) continue;
    for (const WeightedPlace& outer : before) {
      after.push_back({outer.place * length + place, outer.weight * weight});
    }
  }
}

/// The samples of a region along one axis.
class RegionAxis {
 public:
  RegionAxis(const RegionAlign& op, int axis, double low, double high, std::int64_t length)
      : length_(length), start_(static_cast<float>(low) * op.scale - (op.half_pixel ? 0.5F : 0)) {
    float size = static_cast<float>(high) * op.scale - (op.half_pixel ? 0.5F : 0) - start_;
    if (!op.half_pixel) size = std::max(size, 1.0F);
    if (!(std::abs(size) <= kMaxWindow)) {
      fail(ErrorCode::kInvalidArgument, "a region's size is {}, beyond {}", size, kMaxWindow);
    }
    cell_ = size / static_cast<float>(op.cells[axis]);
    samples_ = op.samples > 0 ? op.samples : std::lround(std::ceil(std::max(cell_, 0.0F)));
  }

  std::int64_t samples() const { return samples_; }

  /// More than one element beyond the axis, the weights are zero.
  std::array<WeightedPlace, 2> neighbors(std::int64_t cell, std::int64_t sample) const {
    const float place = start_ + static_cast<float>(cell) * cell_ +
                        (static_cast<float>(sample) + 0.5F) * cell_ / static_cast<float>(samples_);
    if (!(place >= -1 && place <= static_cast<float>(length_))) return {};
    const double inside = std::clamp<double>(place, 0, static_cast<double>(length_ - 1));
    const auto below = static_cast<std::int64_t>(inside);
    const double fraction = inside - std::floor(inside);
    return {{{below, 1 - fraction}, {std::min(below + 1, length_ - 1), fraction}}};
  }

 private:
  std::int64_t length_;
  float start_;
  float cell_;
  std::int64_t samples_;
};

/// Pools one cell of the image that starts at element `first` of x.
double pool_cell(const RegionAlign& op, EvalContext& context, std::int64_t first,
                 const std::array<RegionAxis, 2>& axes, std::int64_t row, std::int64_t column) {
  const Reader x = context.reader(0);
  const std::int64_t width = context.input(0).shape()[3];
  const std::int64_t count = axes[0].samples() * axes[1].samples();
  double sum = 0;
  double greatest = -std::numeric_limits<double>::infinity();
  for (std::int64_t i = 0; i < count; ++i) {
    const auto across = axes[1].neighbors(column, i % axes[1].samples());
    for (const WeightedPlace& line : axes[0].neighbors(row, i / axes[1].samples())) {
      for (const WeightedPlace& each : across) {
        const double term =
            line.weight * each.weight * x.real(first + line.place * width + each.place);
        sum += term;
        greatest = std::max(greatest, term);
      }
    }
    context.poll(4);
  }
  context.poll();
  if (count == 0) return 0;
  return op.maximum ? greatest : sum / static_cast<double>(count);
}

}  // namespace

void Sample::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& points = context.input(1);
  context.support(is_float(x.dtype()) && is_float(points.dtype()),
                  "sampling other types than floats");
  context.require(x.rank() >= 3 && points.rank() >= 2 &&
                      !provably_differ(points.shape[0], x.shape[0]) &&
                      !provably_differ(points.shape.back(), x.rank() - 2),
                  "the points need the input's batch, and a coordinate for each spatial axis");
  context.support(x.rank() - 2 <= kMostSampledAxes, "sampling more than {} axes", kMostSampledAxes);
  Dims shape = {x.shape[0], x.shape[1]};
  shape.insert(shape.end(), points.shape.begin() + 1, points.shape.end() - 1);
  context.add_output({x.encoding, std::move(shape)});
}

void Sample::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const std::int64_t axes = std::ssize(shape) - 2;
  const std::int64_t area = element_count(std::span(shape).subspan(2));
  const Reader x = context.reader(0);
  const Reader points = context.reader(1);
  const std::int64_t count = points.size() / axes / shape[0];
  Writer y = context.writer();
  Blend blend;
  Blend next;
  for (std::int64_t point = 0; point < shape[0] * count; ++point) {
    blend.assign(1, {0, 1});
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      blend_axis(*this, points.real((point + 1) * axes - 1 - axis), shape[2 + axis], blend, next);
      blend.swap(next);
    }
    for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
      const std::int64_t image = point / count * shape[1] + channel;
      double sum = 0;
      for (const WeightedPlace& each : blend)
        sum += each.weight * x.real(image * area + each.place);
      y.set_real(image * count + point % count, sum);
      context.poll(std::ssize(blend) + 1);
    }
  }
}

void RegionAlign::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& regions = context.input(1);
  const Type& items = context.input(2);
  context.require(is_float(x.dtype()) && x.rank() == 4 && x.shape[2] != 0 && x.shape[3] != 0,
                  "the input must be float images that are not empty");
  context.require(is_integer(items.dtype()) && items.rank() == 1 && is_float(regions.dtype()) &&
                      may_be_equal(regions.shape, Dims{items.shape[0], 4}),
                  "each region needs four floats and an index into the batch");
  context.require(cells[0] >= 1 && cells[1] >= 1 && samples >= 0 && samples <= kMaxWindow,
                  "the output's size or the sampling ratio is out of range");
  context.add_output({x.encoding, {items.shape[0], x.shape[1], cells[0], cells[1]}});
}

void RegionAlign::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const Reader regions = context.reader(1);
  const Reader items = context.reader(2);
  Writer y = context.writer();
  std::int64_t written = 0;
  for (std::int64_t region = 0; region < items.size(); ++region) {
    const std::int64_t item = items.integer(region);
    if (item < 0 || item >= shape[0]) {
      fail(ErrorCode::kInvalidArgument, "index {} is outside a batch of {}", item, shape[0]);
    }
    const auto side = [&](int i) { return regions.real(4 * region + i); };
    const std::array axes = {RegionAxis(*this, 0, side(1), side(3), shape[2]),
                             RegionAxis(*this, 1, side(0), side(2), shape[3])};
    for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
      const std::int64_t first = (item * shape[1] + channel) * shape[2] * shape[3];
      for (std::int64_t cell = 0; cell < cells[0] * cells[1]; ++cell) {
        y.set_real(written++,
                   pool_cell(*this, context, first, axes, cell / cells[1], cell % cells[1]));
      }
    }
  }
}

}  // namespace sanderling::ops
