// LSTM, GRU and plain cells, for one step or a whole sequence.
#include <algorithm>

#include "formats/openvino/rules.h"
#include "formats/recurrence.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace sanderling::openvino {
namespace {

using ops::Recurrence;
using Cell = Recurrence::Cell;

Recurrence::Activation read_activation(std::string_view name) {
  using Function = Recurrence::Activation::Function;
  if (is_one_of(name, {"sigmoid"})) return {Function::kSigmoid};
  if (is_one_of(name, {"tanh"})) return {Function::kTanh};
  support(is_one_of(name, {"relu"}), "activation '{}'", name);
  return {Function::kClamp, 0, Recurrence::kNoLimit};
}

Recurrence read_cell(const Attributes& data, Cell cell) {
  data.ignore({"hidden_size", "activations_alpha", "activations_beta"});
  if (cell == Cell::kGru && data.flag("linear_before_reset")) cell = Cell::kGruResetAfter;
  Recurrence recurrence{.cell = cell, .batch_first = true};
  if (const float clip = data.real("clip", 0); clip > 0) recurrence.gate_limit = clip;
  const std::vector<std::string> names = split(data.text("activations", ""), ", ");
  if (names.empty()) return recurrence;
  const std::size_t count = recurrence.is_lstm() ? 3 : cell == Cell::kPlain ? 1 : 2;
  require(names.size() >= count, "it lists {} activations, but needs {}", names.size(), count);
  auto next = names.begin();
  if (count >= 2) recurrence.gate_activation = read_activation(*next++);
  recurrence.candidate_activation = read_activation(*next++);
  if (count == 3) recurrence.memory_activation = read_activation(*next++);
  return recurrence;
}

/// One direction's inputs, without an axis for the direction.
struct CellOperands {
  Value* x;  ///< [batch, steps, features]
  Value* state;
  Value* memory;
  Value* weights;
  Value* recurrent_weights;
  Value* bias;
  Value* lengths = nullptr;
};

/// From OpenVINO's order of an LSTM's gates: forget, input, candidate, output.
Value* reorder_gates(Builder& builder, Value* x) {
  require(x->rank() >= 1, "weights or a bias have no axis");
  const std::vector<Value*> gates = formats::split_evenly(builder, x, 0, 4);
  return builder.add(ops::Concat{0}, {gates[1], gates[3], gates[0], gates[2]});
}

std::vector<Value*> run_cell(Builder& builder, const Recurrence& recurrence, CellOperands given) {
  formats::require_rank(given.recurrent_weights, 2, "recurrent weights");
  formats::require_rank(given.bias, 1, "bias");
  formats::RecurrenceOperands operands = {};
  if (recurrence.is_lstm()) {
    for (Value** x : {&given.weights, &given.recurrent_weights, &given.bias})
      *x = reorder_gates(builder, *x);
  }
  if (recurrence.cell == Cell::kGruResetAfter) {
    // The last quarter is added to the candidate's product with the state.
    const std::int64_t units = formats::fixed_size(given.recurrent_weights, 1, "weights");
    const std::vector<Value*> parts = formats::split(builder, given.bias, 0, {3 * units, units});
    given.bias = parts[0];
    operands[Recurrence::kBias] =
        builder.add(ops::Pad{}, {parts[1], ops::integers(builder, {2 * units, 0})});
  }
  operands[Recurrence::kGates] =
      builder.add(ops::MatMul{.transpose_b = true}, {given.x, given.weights, given.bias});
  operands[Recurrence::kWeights] = given.recurrent_weights;
  operands[Recurrence::kState] = given.state;
  operands[Recurrence::kMemory] = given.memory;
  operands[Recurrence::kLengths] = given.lengths;
  return formats::recur(builder, recurrence, operands);
}

template <Cell Kind>
Results single_step(Operator& op) {
  const Recurrence recurrence = read_cell(op.data(), Kind);
  const int first = recurrence.is_lstm() ? 3 : 2;
  support(op.input_count() == first + 3, "peepholes, or no bias");
  support(!recurrence.is_lstm() || op.opset() >= 4, "the LSTMCell of {}", op.layer().version);
  const CellOperands operands{ops::unsqueeze(op.builder(), op.input(0), {1}),
                              op.input(1),
                              recurrence.is_lstm() ? op.input(2) : nullptr,
                              op.input(first),
                              op.input(first + 1),
                              op.input(first + 2)};
  std::vector<Value*> outputs = run_cell(op.builder(), recurrence, operands);
  outputs.erase(outputs.begin());
  return outputs;
}

/// Whether every sequence is as long as x, which is how converters say that there are no lengths.
bool are_whole(const Value* lengths, const Value* x) {
  const auto only_repeats = [](const Op& op) { return op.as<ops::Expand>() || op.as<ops::Cast>(); };
  while (!lengths->fact.contents && lengths->producer && only_repeats(lengths->producer->op))
    lengths = lengths->producer->input(0);
  return lengths->fact.contents &&
         std::ranges::all_of(*lengths->fact.contents,
                             [&](const Dim& length) { return length == x->shape()[1]; });
}

template <Cell Kind>
Results sequence(Operator& op) {
  Builder& builder = op.builder();
  support(op.opset() >= 5, "the sequences of {}", op.layer().version);
  Recurrence recurrence = read_cell(op.data(), Kind);
  const auto directions = op.data().choice<std::vector<bool>>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  Value* x = op.input(0);
  formats::require_rank(x, 3, "input");
  const int first = recurrence.is_lstm() ? 4 : 3;
  Value* lengths = op.input(first - 1);
  lengths = are_whole(lengths, x) ? nullptr : formats::cast(builder, lengths, DType::kInt32);

  std::vector<std::vector<Value*>> outputs(first - 1);
  for (std::size_t direction = 0; direction < directions.size(); ++direction) {
    const auto own = [&](int index, int axis) {
      Value* all = op.input(index);
      require(all->rank() > axis, "input {} has no axis for the direction", index);
      if (directions.size() > 1) all = formats::split(builder, all, axis, {1, 1})[direction];
      return ops::squeeze(builder, all, {axis});
    };
    recurrence.reverse = directions[direction];
    const std::vector<Value*> results =
        run_cell(builder, recurrence,
                 {x, own(1, 1), recurrence.is_lstm() ? own(2, 1) : nullptr, own(first, 0),
                  own(first + 1, 0), own(first + 2, 0), lengths});
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i].push_back(ops::unsqueeze(builder, results[i], {1}));
  }
  std::vector<Value*> joined;
  for (const std::vector<Value*>& parts : outputs)
    joined.push_back(builder.add(ops::Concat{1}, parts));
  return joined;
}

constexpr Rule kRules[] = {
    {"GRUCell", single_step<Cell::kGru>},   {"GRUSequence", sequence<Cell::kGru>},
    {"LSTMCell", single_step<Cell::kLstm>}, {"LSTMSequence", sequence<Cell::kLstm>},
    {"RNNCell", single_step<Cell::kPlain>}, {"RNNSequence", sequence<Cell::kPlain>},
};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRules; }

}  // namespace sanderling::openvino
