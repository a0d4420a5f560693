#include "ops/resample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

/// Weights for the elements from `first` on. None stands for the extrapolation.
struct Footprint {
  std::int64_t first = 0;
  std::vector<double> weights = {};
};

class AxisMap {
 public:
  AxisMap(const Resample& op, EvalContext& context)
      : op_(op),
        context_(context),
        length_(context.input(0).shape()[op.axis]),
        input_(static_cast<float>(length_)),
        output_(static_cast<float>(context.output().shape()[op.axis])),
        scale_(context.has_input(2) ? static_cast<float>(context.reader(2).real(0))
                                    : output_ / input_) {
    if (!(scale_ >= 1.0F / kMaxWindow && scale_ <= kMaxWindow)) {
      fail(ErrorCode::kInvalidArgument, "a scale is {}", scale_);
    }
  }

  Footprint footprint(std::int64_t position) const {
    const bool crops = context_.has_input(3);
    if (!crops && input_ == output_ && scale_ == 1) return {position, {1}};
    const auto place = static_cast<float>(position);
    const double center = crops ? cropped_coordinate(place) : coordinate(place);
    const auto last = static_cast<double>(length_ - 1);
    if (crops && !(center >= 0 && center <= last)) return {};
    if (op_.resize.mode == Resize::Mode::kLinear) return blend(std::clamp(center, -1.0, last + 1));
    const double nearest = op_.resize.round_coordinate(std::clamp(center, 0.0, last));
    return {static_cast<std::int64_t>(nearest), {1}};
  }

 private:
  float coordinate(float position) const {
    const float shift = op_.centered ? input_ / 2 * (1 - output_ / (scale_ * input_)) : 0;
    return shift + op_.resize.source_coordinate(position, input_, output_, scale_);
  }

  float cropped_coordinate(float position) const {
    const auto start = static_cast<float>(context_.reader(3).real(0));
    const auto end = static_cast<float>(context_.reader(3).real(1));
    if (output_ == 1) return 0.5F * (start + end) * (input_ - 1);
    return start * (input_ - 1) + position * (end - start) * (input_ - 1) / (output_ - 1);
  }

  Footprint blend(double center) const {
    const double stretch = op_.antialias ? std::max(1.0 / scale_, 1.0) : 1;
    const double reach = (op_.cubic ? 2 : 1) * stretch;
    const auto low = static_cast<std::int64_t>(std::floor(center - reach)) + 1;
    const auto high = static_cast<std::int64_t>(std::ceil(center + reach)) - 1;
    const auto inside = [&](std::int64_t i) { return std::clamp<std::int64_t>(i, 0, length_ - 1); };
    Footprint taps{inside(low), std::vector<double>(inside(high) - inside(low) + 1)};
    for (std::int64_t i = low; i <= high; ++i) {
      context_.poll();
      if (op_.excludes_outside && inside(i) != i) continue;
      const double distance = std::abs(static_cast<double>(i) - center) / stretch;
      taps.weights[inside(i) - taps.first] +=
          op_.cubic ? cubic_weight(distance, op_.cubic_slope) : 1 - distance;
    }
    const double total = std::reduce(taps.weights.begin(), taps.weights.end());
    for (double& weight : taps.weights) weight /= total == 0 ? 1 : total;
    return taps;
  }

  const Resample& op_;
  EvalContext& context_;
  const std::int64_t length_;
  const float input_;
  const float output_;
  const float scale_;
};

}  // namespace

double cubic_weight(double distance, double slope) {
  const double x = std::abs(distance);
  if (x <= 1) return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
}

void Resample::infer(InferContext& context) const {
  Type type = context.input(0);
  context.require(axis >= 0 && axis < type.rank(), "axis {} is outside the operand", axis);
  context.support(is_float(type.dtype()), "this way of resizing is not implemented for {}",
                  to_string(type.dtype()));
  const Dims size = context.list(1);
  context.require(size.size() == 1, "there must be one size");
  for (const int operand : {2, 3}) {
    if (!context.has_input(operand)) continue;
    const Type& numbers = context.input(operand);
    context.require(
        numbers.dtype() == DType::kFloat32 && !provably_differ(product(numbers.shape), operand - 1),
        "there must be one float32 scale, and two bounds, for an axis");
  }
  context.require(type.shape[axis] != 0 || !provably_differ(size[0], 0),
                  "empty axis {} cannot grow", axis);
  type.shape[axis] = size[0];
  context.add_output(std::move(type));
}

void Resample::reference(EvalContext& context) const {
  const AxisSplit from(context.input(0).shape(), axis);
  const std::int64_t length = context.output().shape()[axis];
  const AxisMap map(*this, context);
  const Reader x = context.reader(0);
  Writer y = context.writer();
  for (std::int64_t position = 0; position < length; ++position) {
    const Footprint taps = map.footprint(position);
    for (std::int64_t outer = 0; outer < from.outer; ++outer) {
      const std::int64_t first = (outer * from.length + taps.first) * from.inner;
      for (std::int64_t inner = 0; inner < from.inner; ++inner) {
        double sum = taps.weights.empty() ? extrapolation : 0;
        for (std::int64_t i = 0; i < std::ssize(taps.weights); ++i) {
          if (taps.weights[i] != 0) sum += taps.weights[i] * x.real(first + i * from.inner + inner);
        }
        y.set_real((outer * length + position) * from.inner + inner, sum);
        context.poll(std::ssize(taps.weights) + 1);
      }
    }
  }
}

}  // namespace sanderling::ops
