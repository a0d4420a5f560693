#include "formats/tflite/recurrent_cell.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/quantize.h"

namespace sanderling::tflite {
namespace {

using ops::Recurrence;

/// The file lists the gates as input, forget, candidate and output, from `first` on.
std::vector<int> gate_places(int first, bool has_input_gate) {
  if (has_input_gate) return {first, first + 3, first + 1, first + 2};
  return {first + 3, first + 1, first + 2};
}

/// The weights and biases of a direction are 17 inputs from `first` on, and its states two.
CellPlaces lstm_places(const Operator& op, int first, int states) {
  const bool has_input_gate = op.has_input(first);
  std::vector<int> peepholes = {first + 10, first + 9};
  if (has_input_gate) peepholes.insert(peepholes.begin(), first + 8);
  return {.input_weights = gate_places(first, has_input_gate),
          .state_weights = gate_places(first + 4, has_input_gate),
          .biases = gate_places(first + 11, has_input_gate),
          .state = states,
          .memory = states + 1,
          .peepholes = peepholes,
          .projection = first + 15,
          .projection_bias = first + 16};
}

template <typename Options>
Recurrence read_lstm(const Options& options, bool has_input_gate) {
  const auto limit = [](float clip) { return clip > 0 ? clip : Recurrence::kNoLimit; };
  Recurrence lstm{has_input_gate ? Recurrence::Cell::kLstm : Recurrence::Cell::kLstmWithoutInput};
  if constexpr (requires { options.time_major(); }) lstm.batch_first = !options.time_major();
  lstm.candidate_activation = lstm.memory_activation = read_activation(options.activation());
  lstm.memory_limit = limit(options.cell_clip());
  lstm.projection_limit = limit(options.projection_clip());
  lstm.asymmetric = options.asymmetric_inputs();
  return lstm;
}

template <typename Options>
Value* one_way_lstm(const Operator& op) {
  CellPlaces places = lstm_places(op, 1, 18);
  places.norm_scales = gate_places(20, op.has_input(1));
  return run_cell(op, read_lstm(op.options<Options>(), op.has_input(1)), places);
}

/// Inputs: x, the state, one matrix for both of those, the bias and the memory. Outputs: the state,
/// the memory, x beside the old state, and the gates before their activations.
Results basic_lstm(const Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::LstmOptions>();
  support(options.activation() == schema::Activation::kTanh && options.cell_clip() == 0 &&
              options.projection_clip() == 0,
          "a basic kernel with a clip, or another activation than tanh");
  formats::require_rank(op.input(0), 2, "input");
  Value* both = builder.add(ops::Concat{1}, {op.plain_input(0), op.plain_input(1)});
  std::optional<Encoding> sums;
  if (both->dtype() == DType::kUInt8) {
    // The kernel has fixed scales, whatever the file declares for all but the weights and the bias.
    const Quantization* bias = op.input(3)->encoding().quantization.get();
    const Encoding& weights = op.input(2)->encoding();
    require(bias && weights.is_per_tensor(), "its weights or its bias have no scale");
    const float scale = bias->scales[0] / weights.scale();
    both = ops::reinterpret(builder, both,
                            Encoding::quantized(DType::kUInt8, scale, 128).quantization);
    sums = Encoding::quantized(DType::kInt16, 0x1p-12F, 0);
  }
  Value* weighted =
      builder.add(ops::MatMul{.transpose_b = true}, {both, op.input(2), op.plain_input(3)}, sums);
  const std::vector<Value*> gates = formats::split_evenly(
      builder, sums ? builder.add(ops::Dequantize{}, {weighted}) : weighted, 1, 4);
  const auto through = [&](int gate, Value* x) {
    Value* opening = formats::unary(builder, UnaryFunction::kSigmoid, gates[gate]);
    return ops::binary(builder, BinaryFunction::kMultiply, opening, x);
  };
  const auto tanh = [&](Value* x) { return formats::unary(builder, UnaryFunction::kTanh, x); };
  Value* memory = ops::binary(builder, BinaryFunction::kAdd, through(0, tanh(gates[1])),
                              through(2, op.real_input(4)));
  Value* state = through(3, tanh(memory));
  if (sums) {
    state = ops::quantize(builder, state, Encoding::quantized(DType::kUInt8, 0x1p-7F, 128));
    memory = ops::quantize(builder, memory, op.result(1));
  }
  if (op.operand(1).variable >= 0) op.assign(1, state);
  if (op.operand(4).variable >= 0) op.assign(4, memory);
  return std::vector{state, memory, both, weighted};
}

Results lstm(Operator& op) {
  if (op.options<schema::LstmOptions>().is_basic() != 0) return basic_lstm(op);
  formats::require_rank(op.input(0), 2, "input");
  return one_way_lstm<schema::LstmOptions>(op);
}

Results sequence_lstm(Operator& op) {
  support(!op.options<schema::SequenceLstmOptions>().diagonal_recurrence(),
          "diagonal recurrent weights");
  return one_way_lstm<schema::SequenceLstmOptions>(op);
}

Results bidirectional_lstm(Operator& op) {
  const auto& options = op.options<schema::BidirectionalLstmOptions>();
  CellPlaces first = lstm_places(op, 1, 35);
  CellPlaces second = lstm_places(op, 18, 37);
  first.side_input = second.side_input = 39;
  first.side_weights = gate_places(40, op.has_input(1));
  second.side_weights = gate_places(44, op.has_input(18));
  return run_both_ways(op, read_lstm(options, op.has_input(1)), first,
                       read_lstm(options, op.has_input(18)), second, options.merge_outputs());
}

constexpr Rule kRules[] = {
    {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
    {"LSTM", lstm},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
};

}  // namespace

std::span<const Rule> lstm_rules() { return kRules; }

}  // namespace sanderling::tflite
