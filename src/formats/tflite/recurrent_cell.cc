#include "formats/tflite/recurrent_cell.h"

#include <algorithm>

#include "formats/deferral.h"
#include "formats/recurrence.h"
#include "formats/tflite/dynamic_range.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

using ops::Recurrence;

template <typename Read>
Value* stack_inputs(const Operator& op, const std::vector<int>& places, const Read& read) {
  if (std::ranges::none_of(places, [&](int place) { return op.has_input(place); })) return nullptr;
  std::vector<Value*> parts;
  for (const int place : places) {
    parts.push_back(read(place));
    require(may_be_equal(parts.back()->shape(), parts[0]->shape()),
            "inputs {} and {} differ in shape", places[0], place);
  }
  return parts.size() == 1 ? parts[0] : op.builder().add(ops::Concat{0}, std::move(parts));
}

Value* stack_reals(const Operator& op, const std::vector<int>& places) {
  return stack_inputs(op, places, [&](int place) { return op.real_input(place); });
}

/// Each gate keeps its own scale, as the scale of its rows.
Value* stack_weights(const Operator& op, const std::vector<int>& places) {
  Value* weights = stack_plain(op, places);
  if (weights == nullptr || is_float(weights->dtype())) return weights;
  auto quantization = std::make_shared<Quantization>();
  for (const int place : places) {
    const Encoding& encoding = op.input(place)->encoding();
    support(
        encoding.dtype == DType::kInt8 && encoding.is_per_tensor() && encoding.zero_point() == 0,
        "recurrent weights other than floats, or int8 with one scale and no zero point");
    formats::constant_data(op.input(place), "quantised weights");
    quantization->scales.insert(quantization->scales.end(),
                                formats::fixed_size(op.input(place), 0, "weights"),
                                encoding.scale());
  }
  quantization->zero_points.resize(quantization->scales.size());
  return ops::reinterpret(op.builder(), weights, std::move(quantization));
}

std::vector<Value*> run_float_cell(const Operator& op, const Recurrence& recurrence,
                                   const CellPlaces& places, Value* x) {
  Builder& builder = op.builder();
  formats::RecurrenceOperands operands = {};
  operands[Recurrence::kNormScales] = stack_reals(op, places.norm_scales);
  Value* bias = stack_reals(op, places.biases);
  if (operands[Recurrence::kNormScales]) std::swap(operands[Recurrence::kNormShifts], bias);
  Value* gates = weigh_floats(builder, x, stack_weights(op, places.input_weights), bias,
                              recurrence.asymmetric);
  if (op.has_input(places.side_input)) {
    Value* side =
        weigh_floats(builder, op.input(places.side_input), stack_weights(op, places.side_weights),
                     nullptr, recurrence.asymmetric);
    gates = ops::binary(builder, BinaryFunction::kAdd, gates, side);
  }
  Value* weights = stack_weights(op, places.state_weights);
  operands[Recurrence::kGates] = gates;
  operands[Recurrence::kWeights] = weights;
  operands[Recurrence::kState] = read_state(op, places.state, weights->shape()[1]);
  if (recurrence.is_lstm()) {
    const Dim units = floor_divide(weights->shape()[0], recurrence.gate_count());
    operands[Recurrence::kMemory] = read_state(op, places.memory, units);
  }
  operands[Recurrence::kPeepholes] = stack_reals(op, places.peepholes);
  operands[Recurrence::kProjection] = stack_weights(op, {places.projection});
  operands[Recurrence::kProjectionBias] = stack_reals(op, {places.projection_bias});
  return formats::recur(builder, recurrence, operands);
}

}  // namespace

Value* run_cell(const Operator& op, const Recurrence& recurrence, const CellPlaces& places) {
  Builder& builder = op.builder();
  for (const std::vector<int>& matrices : {places.input_weights, places.state_weights}) {
    for (const int place : matrices) {
      formats::require_rank(op.input(place), 2, "weights");
      for (const int axis : {0, 1}) formats::fixed_size(op.input(place), axis, "weights");
    }
  }
  Value* x = op.input(places.input);
  const bool is_one_step = x->rank() == 2;
  const int time_axis = recurrence.batch_first ? 1 : 0;
  if (is_one_step) x = ops::unsqueeze(builder, x, {time_axis});
  formats::require_rank(x, 3, "input");
  const bool is_integer_lstm = x->dtype() == DType::kInt8 && recurrence.is_lstm();
  support(is_integer_lstm || x->dtype() == DType::kFloat32, "an input of {}",
          to_string(x->dtype()));
  const std::vector<Value*> outputs = is_integer_lstm ? run_integer_lstm(op, recurrence, places, x)
                                                      : run_float_cell(op, recurrence, places, x);
  write_state(op, places.state, outputs[1]);
  if (recurrence.is_lstm()) write_state(op, places.memory, outputs[2]);
  return is_one_step ? ops::squeeze(builder, outputs[0], {time_axis}) : outputs[0];
}

Results run_both_ways(const Operator& op, Recurrence forward, CellPlaces first, Recurrence backward,
                      CellPlaces second, bool merge) {
  support(op.input(0)->dtype() == DType::kFloat32, "an input of {}",
          to_string(op.input(0)->dtype()));
  formats::require_rank(op.input(0), 3, "input");
  if (op.has_input(first.side_input) && !op.has_input(first.side_weights.back())) {
    second.input = first.side_input;
    first.side_input = second.side_input = CellPlaces::kNowhere;
  }
  forward.reverse = false;
  backward.reverse = true;
  std::vector<Value*> outputs = {run_cell(op, forward, first), run_cell(op, backward, second)};
  if (merge) return op.builder().add(ops::Concat{2}, std::move(outputs));
  return outputs;
}

Recurrence::Activation read_activation(schema::Activation activation) {
  using Function = Recurrence::Activation::Function;
  constexpr float kNoLimit = Recurrence::kNoLimit;
  switch (activation) {
    case schema::Activation::kNone: return {Function::kClamp, -kNoLimit, kNoLimit};
    case schema::Activation::kRelu: return {Function::kClamp, 0, kNoLimit};
    case schema::Activation::kReluMinusOneToOne: return {Function::kClamp, -1, 1};
    case schema::Activation::kRelu6: return {Function::kClamp, 0, 6};
    case schema::Activation::kTanh: return {Function::kTanh};
    default: fail(ErrorCode::kUnsupported, "fused activation {}", static_cast<int>(activation));
  }
}

Value* weigh_floats(Builder& builder, Value* x, Value* weights, Value* bias, bool asymmetric) {
  require(weights != nullptr, "its weights are missing");
  const ops::MatMul product{.transpose_b = true};
  if (!is_dynamic_range(x, weights)) return builder.add(product, {x, weights, bias});
  return dynamic_range_matmul(builder, product, x, weights, bias, asymmetric);
}

Value* stack_plain(const Operator& op, const std::vector<int>& places) {
  return stack_inputs(op, places, [&](int place) { return op.plain_input(place); });
}

Value* read_state(const Operator& op, int place, const Dim& length) {
  return ops::reshape(op.builder(), op.plain_input(place), {-1, length});
}

void write_state(const Operator& op, int place, Value* rows) {
  Builder& builder = op.builder();
  Value* before = op.input(place);
  Value* shape = ops::sizes(builder, before, ops::axis_sizes(before));
  op.assign(place, builder.add(ops::Reshape{}, {rows, shape}));
}

}  // namespace sanderling::tflite
