// LSTM, GRU and RNN.
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "formats/recurrence.h"
#include "ops/matmul.h"
#include "ops/movement.h"

namespace sanderling::coreml {
namespace {

using ops::Recurrence;
using Activation = Recurrence::Activation;

Activation read_activation(Operator& op, std::string_view name, std::string_view fallback) {
  const std::string given = op.text(name, fallback);
  if (given == "sigmoid") return {Activation::Function::kSigmoid};
  if (given == "tanh") return {Activation::Function::kTanh};
  if (given == "relu") return {Activation::Function::kClamp, 0, Recurrence::kNoLimit};
  if (given == "linear") return {Activation::Function::kAffine, 1, 0};
  support(given == "sigmoid_hard" || given == "hard_sigmoid", "{} '{}'", name, given);
  return {Activation::Function::kHardSigmoid, 0.2F, 0.5F};
}

/// An argument with its gates in the order of a Recurrence; null if it is left out.
Value* in_gate_order(Operator& op, const std::string& name, const Integers& order) {
  Value* x = op.optional_input(name);
  if (x == nullptr || order.size() == 1) return x;
  require(x->rank() > 0, "'{}' has no axis", name);
  const Values gates = formats::split_evenly(op.builder(), x, 0, std::ssize(order));
  Values ordered;
  for (const std::int64_t gate : order) ordered.push_back(gates[gate]);
  return op.builder().add(ops::Concat{0}, ordered);
}

struct Direction {
  Recurrence recurrence;
  Integers gate_order;
  std::string suffix = {};  ///< Of its weights' names.
  Value* state = nullptr;
  Value* memory = nullptr;
};

Values run_direction(Operator& op, const Direction& direction) {
  const auto gates = [&](const char* name) {
    return in_gate_order(op, name + direction.suffix, direction.gate_order);
  };
  require(op.has("weight_ih" + direction.suffix) && op.has("weight_hh" + direction.suffix),
          "its weights are missing");
  formats::require_rank(op.input(), 3, "input");
  const bool has_two_biases = direction.recurrence.cell == Recurrence::Cell::kGruResetAfter;
  formats::RecurrenceOperands operands = {};
  operands[Recurrence::kGates] = op.builder().add(
      ops::MatMul{.transpose_b = true},
      {op.input(), gates("weight_ih"), gates(has_two_biases ? "input_bias" : "bias")});
  operands[Recurrence::kWeights] = gates("weight_hh");
  operands[Recurrence::kBias] = has_two_biases ? gates("bias") : nullptr;
  operands[Recurrence::kState] = direction.state;
  operands[Recurrence::kMemory] = direction.memory;
  if (direction.recurrence.is_lstm())
    operands[Recurrence::kPeepholes] = in_gate_order(op, "peephole" + direction.suffix, {0, 2, 1});
  return formats::recur(op.builder(), direction.recurrence, operands);
}

Values run_both_ways(Operator& op, Direction forward) {
  Builder& builder = op.builder();
  Direction backward = forward;
  backward.recurrence.reverse = true;
  backward.suffix = "_back";
  for (const auto initial : {&Direction::state, &Direction::memory}) {
    formats::require_rank(forward.*initial, 2, "initial state");
    const Values halves = formats::split_evenly(builder, forward.*initial, 1, 2);
    forward.*initial = halves[0];
    backward.*initial = halves[1];
  }
  Values outputs = run_direction(op, forward);
  const Values others = run_direction(op, backward);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = builder.add(ops::Concat{outputs[i]->rank() - 1}, {outputs[i], others[i]});
  return outputs;
}

Values recurrent_layer(Operator& op, Direction direction) {
  Builder& builder = op.builder();
  const std::string way = op.text("direction", "forward");
  const bool is_both = way == "bidirectional" && direction.recurrence.is_lstm();
  support(is_both || way == "forward" || way == "reverse", "direction '{}'", way);
  direction.recurrence.reverse = way == "reverse";
  direction.state = op.input("initial_h");
  Values outputs = is_both ? run_both_ways(op, direction) : run_direction(op, direction);
  if (!op.flag("output_sequence")) {
    outputs[0] = ops::unsqueeze(builder, outputs[1], {0});
  } else if (way == "reverse") {
    // Alone, this direction gives its states in the order that it computes them.
    outputs[0] = formats::reverse(builder, outputs[0], {0});
  }
  return outputs;
}

/// Gates: input, forget, output, candidate.
Results lstm(Operator& op) {
  const Recurrence recurrence{
      .cell = Recurrence::Cell::kLstm,
      .gate_activation = read_activation(op, "recurrent_activation", "sigmoid"),
      .candidate_activation = read_activation(op, "cell_activation", "tanh"),
      .memory_activation = read_activation(op, "activation", "tanh"),
      .memory_limit = op.real("clip", Recurrence::kNoLimit)};
  return recurrent_layer(
      op, {.recurrence = recurrence, .gate_order = {0, 2, 1, 3}, .memory = op.input("initial_c")});
}

/// Gates: reset, candidate, update.
Results gru(Operator& op) {
  const Recurrence recurrence{
      .cell = op.flag("reset_after") ? Recurrence::Cell::kGruResetAfter : Recurrence::Cell::kGru,
      .gate_activation = read_activation(op, "recurrent_activation", "sigmoid"),
      .candidate_activation = read_activation(op, "activation", "tanh")};
  return recurrent_layer(op, {recurrence, {2, 0, 1}});
}

Results rnn(Operator& op) {
  const Recurrence recurrence{.cell = Recurrence::Cell::kPlain,
                              .candidate_activation = read_activation(op, "activation", "tanh")};
  return recurrent_layer(op, {recurrence, {0}});
}

constexpr Rule kRules[] = {{"gru", gru}, {"lstm", lstm}, {"rnn", rnn}};

}  // namespace

std::span<const Rule> recurrent_rules() { return kRules; }

}  // namespace sanderling::coreml
