// Turns the scales of a quantised LSTM's tensors into the multipliers of its integer arithmetic.
#include "ops/integer_lstm.h"

#include <cmath>

#include "formats/recurrence.h"
#include "formats/tflite/recurrent_cell.h"
#include "ops/matmul.h"

namespace sanderling::tflite {
namespace {

using ops::Recurrence;
using ops::fixed_point::Multiplier;

constexpr int kHiddenIntermediate = 4;
constexpr float kActivationScale = 0x1p-12F;

float single_scale(const Encoding& encoding) {
  support(encoding.is_per_tensor() && encoding.scale() > 0,
          "an integer LSTM with a tensor that has no scale, or several");
  return encoding.scale();
}

/// 0 if the input is left out.
float scale_at(const Operator& op, int place) {
  return op.has_input(place) ? single_scale(op.input(place)->encoding()) : 0;
}

/// TFLite works its multipliers out in float32.
Multiplier multiplier_of(float factor) {
  require(std::isfinite(factor), "its scales are too far apart");
  return Multiplier(factor);
}

std::int64_t limit_in_steps(float limit, float scale, float most) {
  return limit == Recurrence::kNoLimit ? 0
                                       : static_cast<std::int64_t>(std::min(limit / scale, most));
}

ops::IntegerLstm::Gate read_gate(const Operator& op, const CellPlaces& places, std::size_t gate) {
  const float norm = gate < places.norm_scales.size() ? scale_at(op, places.norm_scales[gate]) : 0;
  // The intermediates have the order of the input's weights, which follow the input.
  const float own =
      norm > 0 ? single_scale(op.intermediate(places.input_weights[gate] - 1)) : kActivationScale;
  const auto share = [&](int weights, int source) {
    return multiplier_of(scale_at(op, weights) * scale_at(op, source) / own);
  };
  return {.input = share(places.input_weights[gate], places.input),
          .state = share(places.state_weights[gate], places.state),
          .peephole = gate < places.peepholes.size() ? share(places.peepholes[gate], places.memory)
                                                     : Multiplier(),
          .norm = multiplier_of(norm / kActivationScale),
          .least_variance = static_cast<std::int64_t>(std::clamp(10000 * norm, 1.0F, 0x1p30F))};
}

ops::IntegerLstm read_attributes(const Operator& op, const Recurrence& recurrence,
                                 const CellPlaces& places) {
  support(op.intermediate_count() == kHiddenIntermediate + 1,
          "an integer LSTM with {} intermediates, not those for 16-bit gates",
          op.intermediate_count());
  ops::IntegerLstm lstm{recurrence};
  for (int gate = 0; gate < recurrence.gate_count(); ++gate) {
    lstm.gates[gate] = read_gate(op, places, gate);
  }
  const float memory = single_scale(op.input(places.memory)->encoding());
  const float state = single_scale(op.input(places.state)->encoding());
  const Encoding hidden = op.intermediate(kHiddenIntermediate);
  lstm.memory_fraction_bits = -static_cast<int>(std::lround(std::log2(memory)));
  support(std::abs(std::log2(memory) + static_cast<float>(lstm.memory_fraction_bits)) < 1e-3F,
          "a cell state whose scale is not a power of two");
  lstm.memory_limit = limit_in_steps(recurrence.memory_limit, memory, 32767);
  lstm.hidden = multiplier_of(0x1p-30F / single_scale(hidden));
  lstm.hidden_zero_point = hidden.zero_point();
  lstm.projection = multiplier_of(scale_at(op, places.projection) * hidden.scale() / state);
  lstm.projection_limit =
      limit_in_steps(recurrence.projection_limit, single_scale(op.result()), 127);
  lstm.state_zero_point = op.input(places.state)->encoding().zero_point();
  return lstm;
}

}  // namespace

std::vector<Value*> run_integer_lstm(const Operator& op, const Recurrence& recurrence,
                                     const CellPlaces& places, Value* x) {
  Builder& builder = op.builder();
  const ops::IntegerLstm lstm = read_attributes(op, recurrence, places);
  formats::RecurrenceOperands operands = {};
  operands[Recurrence::kNormScales] = stack_plain(op, places.norm_scales);
  Value* bias = stack_plain(op, places.biases);
  if (operands[Recurrence::kNormScales]) std::swap(operands[Recurrence::kNormShifts], bias);
  // Scales play no part in exact sums.
  Value* input_weights = ops::reinterpret(builder, stack_plain(op, places.input_weights),
                                          Encoding::quantized(DType::kInt8, 1, 0).quantization);
  operands[Recurrence::kGates] = builder.add(ops::MatMul{.transpose_b = true},
                                             {x, input_weights, bias}, Encoding{DType::kInt32});
  Value* weights = stack_plain(op, places.state_weights);
  const Dim units = floor_divide(weights->shape()[0], recurrence.gate_count());
  operands[Recurrence::kWeights] = weights;
  operands[Recurrence::kState] = read_state(op, places.state, weights->shape()[1]);
  operands[Recurrence::kMemory] = read_state(op, places.memory, units);
  operands[Recurrence::kPeepholes] = stack_plain(op, places.peepholes);
  operands[Recurrence::kProjection] = stack_plain(op, {places.projection});
  operands[Recurrence::kProjectionBias] = stack_plain(op, {places.projection_bias});
  return builder.add_node(lstm, {operands.begin(), operands.end()});
}

}  // namespace sanderling::tflite
