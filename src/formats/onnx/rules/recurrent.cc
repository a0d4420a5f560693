// LSTM, GRU and RNN.
#include <algorithm>
#include <cctype>
#include <deque>

#include "formats/onnx/rules.h"
#include "formats/onnx/rules/integer_products.h"
#include "formats/recurrence.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

using ops::Recurrence;
using Activation = Recurrence::Activation;
using Cell = Recurrence::Cell;

struct NamedActivation {
  std::string_view name;
  Activation defaults;
  int parameter_count = 0;
};

constexpr NamedActivation kActivations[] = {
    {"affine", {Activation::Function::kAffine, 1, 0}, 2},
    {"elu", {Activation::Function::kElu, 1}, 1},
    {"hardsigmoid", {Activation::Function::kHardSigmoid, 0.2F, 0.5F}, 2},
    {"leakyrelu", {Activation::Function::kLeakyRelu, 0.01F}, 1},
    {"relu", {Activation::Function::kClamp, 0, Recurrence::kNoLimit}},
    {"scaledtanh", {Activation::Function::kScaledTanh, 1, 1}, 2},
    {"sigmoid", {Activation::Function::kSigmoid}},
    {"softplus", {Activation::Function::kSoftplus}},
    {"softsign", {Activation::Function::kSoftsign}},
    {"tanh", {Activation::Function::kTanh}},
    {"thresholdedrelu", {Activation::Function::kThresholdedRelu, 1}, 1},
};

const NamedActivation& find_activation(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const NamedActivation& each : kActivations) {
    if (std::ranges::equal(name, each.name, {}, lower)) return each;
  }
  fail(ErrorCode::kUnsupported, "activation '{}'", name);
}

/// Each activation that has an alpha or a beta takes the next of its list.
std::vector<Activation> read_activations(Operator& op) {
  const auto parameters = [&](std::string_view name) {
    const std::vector<float> values = op.has(name) ? op.reals(name) : std::vector<float>();
    return std::deque(values.begin(), values.end());
  };
  const auto take = [](std::deque<float>& list, float& parameter) {
    if (list.empty()) return;
    parameter = list.front();
    list.pop_front();
  };
  std::deque<float> alphas = parameters("activation_alpha");
  std::deque<float> betas = parameters("activation_beta");
  std::vector<Activation> activations;
  if (!op.has("activations")) return activations;
  for (const std::string_view name : op.texts("activations")) {
    const NamedActivation& found = find_activation(name);
    Activation& activation = activations.emplace_back(found.defaults);
    if (found.parameter_count >= 1) take(alphas, activation.alpha);
    if (found.parameter_count >= 2) take(betas, activation.beta);
  }
  return activations;
}

/// DynamicQuantizeLSTM's weights are 8-bit and transposed, and have parameters from this input on.
constexpr int kFirstScale = 8;
bool has_byte_weights(const Operator& op) { return op.has_input(kFirstScale); }

/// One Recurrence for each direction.
std::vector<Recurrence> read_directions(Operator& op, Cell cell) {
  const Recurrence forward{.cell = cell,
                           .batch_first = op.flag("layout"),
                           .gate_limit = op.real("clip", Recurrence::kNoLimit),
                           .asymmetric = has_byte_weights(op)};
  Recurrence backward = forward;
  backward.reverse = true;
  auto directions = op.choice<std::vector<Recurrence>>(
      "direction",
      {{"forward", {forward}}, {"reverse", {backward}}, {"bidirectional", {forward, backward}}});
  const std::vector<Activation> activations = read_activations(op);
  if (activations.empty()) return directions;
  const std::size_t each = forward.is_lstm() ? 3 : cell == Cell::kPlain ? 1 : 2;
  // RNN's default lists two, whatever the direction.
  require(activations.size() == each * directions.size() || (each == 1 && activations.size() == 2),
          "it lists {} activations, but needs {}", activations.size(), each * directions.size());
  auto next = activations.begin();
  for (Recurrence& direction : directions) {
    if (each >= 2) direction.gate_activation = *next++;
    direction.candidate_activation = *next++;
    if (each == 3) direction.memory_activation = *next++;
  }
  return directions;
}

/// One direction's part of a constant input, without that axis.
Value* constant_part(const Operator& op, int index, int direction) {
  const Tensor& all = formats::constant_data(op.input(index), "quantised weights");
  require(!all.shape().empty() && direction < all.shape()[0], "input {} lacks a direction", index);
  const std::size_t size = all.bytes().size() / all.shape()[0];
  const TensorView part(all.dtype(), Shape(all.shape().begin() + 1, all.shape().end()),
                        all.bytes().subspan(direction * size, size));
  return op.builder().constant(Tensor(part, all.owner()));
}

Linear byte_parameters(const Operator& op, int index, int direction) {
  return {constant_part(op, index, direction), constant_part(op, index + 1, direction), 1};
}

Value* gates_from_bytes(Operator& op, Value* x, int direction, Value* bias) {
  const DynamicBytes bytes = quantize_dynamically(op.builder(), x);
  return multiply_to_float(op, bytes.stored, {bytes.scale, bytes.zero_point},
                           constant_part(op, 1, direction),
                           byte_parameters(op, kFirstScale, direction), bias);
}

/// A Recurrence takes int8 weights only if they have no zero point.
Value* recurrent_bytes(Operator& op, int direction) {
  Builder& builder = op.builder();
  Value* stored = constant_part(op, 2, direction);
  const Linear linear = byte_parameters(op, kFirstScale + 2, direction);
  const std::optional<Encoding> encoding = fixed_encoding(op, linear, stored->dtype());
  const auto is_zero = [](std::int32_t zero_point) { return zero_point == 0; };
  const bool stays_narrow = encoding && encoding->dtype == DType::kInt8 &&
                            std::ranges::all_of(encoding->quantization->zero_points, is_zero);
  return formats::transpose_matrix(
      builder, stays_narrow ? ops::reinterpret(builder, stored, encoding->quantization)
                            : dequantize(op, stored, linear));
}

/// The outputs of one of `count` directions, in float32 and without an axis for the direction.
std::vector<Value*> run_direction(Operator& op, const Recurrence& recurrence, int direction,
                                  int count) {
  Builder& builder = op.builder();
  const auto own = [&](int index, int rank, int axis, std::string_view role) -> Value* {
    if (!op.has_input(index)) return nullptr;
    Value* x = op.input(index);
    formats::require_rank(x, rank, role);
    x = formats::cast(builder, x, DType::kFloat32);
    if (count > 1) x = formats::split(builder, x, axis, {1, 1})[direction];
    return ops::squeeze(builder, x, {axis});
  };
  require(op.has_input(1) && op.has_input(2), "its weights are missing");
  const int state_axis = recurrence.batch_first ? 1 : 0;
  std::vector<Value*> biases(2);
  if (Value* both = own(3, 2, 0, "bias")) biases = formats::split_evenly(builder, both, 0, 2);
  Value* x = formats::cast(builder, op.input(0), DType::kFloat32);
  formats::RecurrenceOperands operands = {};
  if (has_byte_weights(op)) {
    operands[Recurrence::kGates] = gates_from_bytes(op, x, direction, biases[0]);
    operands[Recurrence::kWeights] = recurrent_bytes(op, direction);
  } else {
    operands[Recurrence::kGates] =
        builder.add(ops::MatMul{.transpose_b = true}, {x, own(1, 3, 0, "weights"), biases[0]});
    operands[Recurrence::kWeights] = own(2, 3, 0, "recurrent weights");
  }
  operands[Recurrence::kBias] = biases[1];
  operands[Recurrence::kLengths] = op.optional_input(4);
  operands[Recurrence::kState] = own(5, 3, state_axis, "initial state");
  operands[Recurrence::kMemory] = own(6, 3, state_axis, "initial cell state");
  operands[Recurrence::kPeepholes] = own(7, 2, 0, "peepholes");
  return formats::recur(builder, recurrence, operands);
}

Results recurrent_layer(Operator& op, Cell cell) {
  Builder& builder = op.builder();
  const DType dtype = op.input(0)->dtype();
  support(is_float(dtype) && dtype != DType::kFloat64, "a sequence of {}", to_string(dtype));
  formats::require_rank(op.input(0), 3, "input");
  formats::require_rank(op.input(2), 3, "recurrent weights");
  require(
      !op.has("hidden_size") || !provably_differ(op.input(2)->shape()[has_byte_weights(op) ? 1 : 2],
                                                 op.integer("hidden_size")),
      "hidden_size does not fit the recurrent weights");
  const std::vector<Recurrence> directions = read_directions(op, cell);
  const int count = static_cast<int>(directions.size());
  std::vector<std::vector<Value*>> runs(count);
  for (int i = 0; i < count; ++i) runs[i] = run_direction(op, directions[i], i, count);

  std::vector<Value*> outputs;
  for (std::size_t i = 0; i < runs[0].size(); ++i) {
    const int axis = (i == 0 ? 1 : 0) + (directions[0].batch_first ? 1 : 0);
    Value* y = ops::unsqueeze(builder, runs[0][i], {axis});
    if (count > 1) {
      y = builder.add(ops::Concat{axis}, {y, ops::unsqueeze(builder, runs[1][i], {axis})});
    }
    outputs.push_back(formats::cast(builder, y, dtype));
  }
  return outputs;
}

Results gru(Operator& op) {
  return recurrent_layer(op, op.flag("linear_before_reset") ? Cell::kGruResetAfter : Cell::kGru);
}

Results lstm(Operator& op) {
  return recurrent_layer(op, op.flag("input_forget") ? Cell::kLstmWithoutForget : Cell::kLstm);
}

Results rnn(Operator& op) { return recurrent_layer(op, Cell::kPlain); }

constexpr Rule kRules[] = {
    {"GRU", gru},
    {"LSTM", lstm},
    {"RNN", rnn},
    {"com.microsoft.DynamicQuantizeLSTM", lstm},
};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRules; }

}  // namespace sanderling::onnx
