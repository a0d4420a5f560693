#include "analysis/diff/makeup.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/diff/nodes.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/recurrence.h"

namespace sanderling::diffing {
namespace {

WeightSums sums_of(const Value& constant, const Stop& stop) {
  constexpr std::int64_t kPrime = 251;  // No axis is likely to be in step with it.
  const RealReader read(*constant.constant(), constant.encoding());
  WeightSums sums = {.count = static_cast<std::int64_t>(constant.constant()->size())};
  Poller poller(stop);
  for (std::int64_t place = 0; place < sums.count; ++place) {
    const double x = read(place);
    const double turn = static_cast<double>(place % kPrime) / kPrime;
    if (is_ordinary(x)) sums += {0, x, std::abs(x), x * x * x, std::abs(x), x * turn};
    poller.poll();
  }
  return sums;
}

bool has_unit_scales(const Encoding& encoding) {
  return encoding.quantization &&
         std::ranges::all_of(encoding.quantization->scales, [](float scale) { return scale == 1; });
}

void add_weights(const Stretch::Step& step, Makeup& makeup, const Stop& stop) {
  for (const Value* input : step.node->inputs) {
    if (!input || !input->constant()) continue;
    const bool is_plain = !is_float(input->dtype()) && !input->type().is_quantized();
    const bool is_large = std::cmp_greater_equal(input->constant()->size(), kSmallTensor);
    if (is_plain && !(is_8_bit(input->dtype()) && is_large)) continue;
    // ONNX's dynamic quantisation leaves weights as bytes without a scale, and scales the sums.
    if (is_plain || (is_large && has_unit_scales(input->encoding()))) {
      makeup.has_unscaled_weights = true;
      makeup.of_weights = std::max(makeup.of_weights, Precision::k8Bits);
    }
    makeup.all_weights += makeup.weights.emplace_back(step.point, sums_of(*input, stop)).sums;
    makeup.of_weights = std::max(makeup.of_weights, precision_of(input->encoding()));
  }
}

void add_window(const Stretch::Step& step, const ops::Window& window, Padding& padding) {
  if (padding.point == kNone) padding.point = step.point;
  for (int axis = 0; axis < 2; ++axis) {
    const Dim& size = step.node->input(0)->shape()[axis + 1];
    const bool is_explicit = window.padding == ops::Window::Padding::kExplicit;
    padding.is_known &= is_explicit || size.is_constant();
    const ops::WindowAxis resolved =
        size.is_constant() ? window.resolve(axis, size.value()) : window.axes[axis];
    padding.before += resolved.pad_before;
    padding.after += resolved.pad_after;
  }
}

void add_padding(const Stretch::Step& step, Padding& padding) {
  const Op& op = step.node->op;
  if (const auto* conv = op.as<ops::Conv>()) add_window(step, conv->window, padding);
  if (const auto* pool = op.as<ops::Pool>()) add_window(step, pool->window, padding);
  if (!op.as<ops::Pad>()) return;
  padding.point = step.point;
  const Tensor* pads = step.node->input(1)->constant();
  padding.is_known &= pads != nullptr;
  const Integers amounts = pads ? Reader(*pads).integers() : Integers();
  for (std::size_t i = 0; i < amounts.size(); ++i)
    (2 * i < amounts.size() ? padding.before : padding.after) += amounts[i];
}

/// The pair that a node's operand is, or is a copy of.
int pair_before(const Pairing& pairing, std::size_t side, const Stretch::Step& step) {
  const auto& points = pairing.trace(side).frames[pairing.point(side, step.point).frame].points;
  for (const Value* value = step.node->input(0); value;
       value = value->producer && is_copy(*value->producer) ? value->producer->input(0) : nullptr) {
    const auto found = points.find(value);
    if (found != points.end() && !pairing.is_free(side, found->second))
      return pairing.pair_of(side, found->second);
  }
  return kNone;
}

bool is_same_function(const ops::Unary& a, const ops::Unary& b) {
  const auto is_close = [](float x, float y) {
    return x == y || (!is_ordinary(x) && !is_ordinary(y)) || std::abs(x - y) <= 1e-3 * std::abs(x);
  };
  return a.function == b.function && is_close(a.alpha, b.alpha) && is_close(a.beta, b.beta);
}

}  // namespace

Precision precision_of(const Encoding& encoding) {
  const DType dtype = encoding.dtype;
  if (!is_float(dtype) && !encoding.quantization) return Precision::kExact;
  if (dtype == DType::kBFloat16) return Precision::kBFloat16;
  if (element_size(dtype) > 2) return Precision::kFloat32;
  if (element_size(dtype) == 2) return Precision::kHalf;
  return is_8_bit(dtype) ? Precision::k8Bits : Precision::k4Bits;
}

bool is_implied(const ops::Unary& unary, const Encoding& grid) {
  const Interval range = interval_of(grid);
  return unary.function == ops::Unary::Function::kClamp &&
         unary.alpha <= range.lowest + grid.scale() && unary.beta >= range.highest - grid.scale();
}

WeightSums& WeightSums::operator+=(const WeightSums& other) {
  count += other.count;
  sum += other.sum;
  magnitude += other.magnitude;
  cubes += other.cubes;
  by_place += other.by_place;
  largest = std::max(largest, other.largest);
  return *this;
}

bool WeightSums::differs_from(const WeightSums& other) const {
  const double unit = std::max(largest, other.largest);
  const double slack = 2e-7 * magnitude + 1e-6 * unit;
  return std::abs(sum - other.sum) > slack || std::abs(magnitude - other.magnitude) > slack ||
         std::abs(cubes - other.cubes) > 3 * slack * unit * unit;
}

Makeup Makeup::of(const Pairing& pairing, std::size_t side, const Pair& pair, const Stop& stop) {
  const Point& end = pairing.point(side, pair);
  Makeup makeup;
  makeup.of_values = std::max(precision_of(end.grid), precision_of(end.encoding));
  const Stretch stretch(pairing, side, pair);
  for (const Stretch::Step& step : stretch.steps()) {
    const Node& node = *step.node;
    add_weights(step, makeup, stop);
    if (step.is_on_weights) continue;
    add_padding(step, makeup.padding);
    // What an operator does before its product, as it finds a range, is no activation.
    if (is_product(node))
      std::erase_if(makeup.activations, [&](const Activation& x) { return x.point == step.point; });
    const auto* unary = node.op.as<ops::Unary>();
    if (unary)
      makeup.activations.push_back({step.point, &node, *unary, pair_before(pairing, side, step)});
    makeup.products += is_product(node) ? 1 : 0;
    makeup.arithmetic += unary || is_copy(node) || node.op.as<ops::Pad>() ? 0 : 1;
    makeup.has_recurrence |= node.op.as<ops::Recurrence>() != nullptr;
    makeup.has_fixed_range |= diffing::has_fixed_range(node);
    if (node.outputs.empty()) continue;
    const Encoding& encoding = node.output()->encoding();
    makeup.of_values = std::max(makeup.of_values, precision_of(encoding));
    if (node.result && !(encoding == end.grid))
      makeup.of_inner_values = std::max(makeup.of_inner_values, precision_of(encoding));
  }
  return makeup;
}

double Makeup::weight_rounding() const {
  constexpr std::array kHalfSteps = {0.0, 0x1p-24, 0x1p-11, 0x1p-8, 0x1p-8, 0x1p-4};
  double bound = 0;
  for (const Weight& weight : weights)
    bound += static_cast<double>(weight.sums.count) * weight.sums.largest;
  return bound * kHalfSteps[static_cast<std::size_t>(of_weights)];
}

bool Makeup::has_gates() const {
  const auto has = [&](ops::Unary::Function function) {
    return std::ranges::any_of(activations,
                               [&](const Activation& x) { return x.unary.function == function; });
  };
  return has_recurrence ||
         (has(ops::Unary::Function::kSigmoid) && has(ops::Unary::Function::kTanh));
}

Makeups Makeups::of(const Pairing& pairing, const Pair& pair, const Stop& stop) {
  Makeups makeups = {{Makeup::of(pairing, kA, pair, stop), Makeup::of(pairing, kB, pair, stop)}};
  // Converters leave out a clamp that the quantised range implies.
  for (const std::size_t side : {kA, kB}) {
    const Encoding& grid = pairing.point(1 - side, pair).grid;
    auto& activations = makeups[side].activations;
    if (activations.size() > makeups[1 - side].activations.size() && grid.is_per_tensor() &&
        is_implied(activations.back().unary, grid))
      activations.pop_back();
  }
  return makeups;
}

bool Makeups::are_comparable() const {
  const auto& [a, b] = static_cast<const std::array<Makeup, 2>&>(*this);
  return a.products == b.products && a.arithmetic == b.arithmetic && a.of_weights == b.of_weights &&
         a.of_values == b.of_values;
}

bool Makeups::weights_differ() const { return at(kA).all_weights.differs_from(at(kB).all_weights); }

bool Makeups::weights_are_moved() const {
  const WeightSums& a = at(kA).all_weights;
  const WeightSums& b = at(kB).all_weights;
  return !weights_differ() && std::abs(a.by_place - b.by_place) > 1e-4 * a.largest;
}

bool Makeups::paddings_differ() const {
  const Padding& a = at(kA).padding;
  const Padding& b = at(kB).padding;
  return a.is_known && b.is_known && (a.before != b.before || a.after != b.after);
}

const Activation* Makeups::lone_activation(std::size_t side) const {
  std::vector<const Activation*> lone;
  for (const Activation& own : at(side).activations) lone.push_back(&own);
  for (const Activation& other : at(1 - side).activations) {
    // Of several alike, the one that stands in the same place is the twin.
    const auto twin = std::ranges::max_element(lone, {}, [&](const Activation* own) {
      return std::pair(is_same_function(own->unary, other.unary), own->follows == other.follows);
    });
    if (twin != lone.end() && is_same_function((*twin)->unary, other.unary)) lone.erase(twin);
  }
  return lone.empty() ? nullptr : lone.front();
}

bool Makeups::has_altered_weight(double share) const {
  constexpr std::int64_t kFewest = 16;
  const Weight* a = lone_weight(kA);
  const Weight* b = lone_weight(kB);
  return a && b && at(kA).of_weights == at(kB).of_weights && a->sums.count == b->sums.count &&
         a->sums.count >= kFewest &&
         std::abs(a->sums.magnitude - b->sums.magnitude) <
             2 * a->sums.largest + share * a->sums.magnitude;
}

const Weight* Makeups::lone_weight(std::size_t side) const {
  const Weight* largest = nullptr;
  for (const Weight& own : at(side).weights) {
    const auto differs = [&](const Weight& other) { return own.sums.differs_from(other.sums); };
    if (std::ranges::all_of(at(1 - side).weights, differs) &&
        (!largest || own.sums.count > largest->sums.count))
      largest = &own;
  }
  return largest;
}

}  // namespace sanderling::diffing
