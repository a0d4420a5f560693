#include "formats/recurrence.h"

#include <algorithm>

#include "formats/decompose.h"
#include "graph/infer.h"
#include "ops/matmul.h"

namespace sanderling::formats {
namespace {

using ops::Recurrence;

std::optional<ops::Unary> as_unary(const Recurrence::Activation& activation) {
  using From = Recurrence::Activation::Function;
  using To = ops::Unary::Function;
  const auto with = [&](To function) {
    return ops::Unary{function, activation.alpha, activation.beta};
  };
  switch (activation.function) {
    case From::kClamp: return with(To::kClamp);
    case From::kHardSigmoid: return with(To::kHardSigmoid);
    case From::kSigmoid: return with(To::kSigmoid);
    case From::kTanh: return with(To::kTanh);
    default: return std::nullopt;
  }
}

/// One step of a cell. The operands have passed Recurrence::infer(), and their sizes are fixed.
class SingleStep {
 public:
  SingleStep(Builder& builder, const Recurrence& recurrence, const RecurrenceOperands& operands)
      : builder_(builder),
        op_(recurrence),
        operands_(operands),
        time_axis_(recurrence.batch_first ? 1 : 0),
        units_(operands[Recurrence::kWeights]->shape()[0].value() / recurrence.gate_count()),
        inputs_(ops::squeeze(builder, operands[Recurrence::kGates], {time_axis_})),
        state_(operands[Recurrence::kState]) {}

  std::vector<Value*> outputs() {
    Value* state = nullptr;
    if (op_.is_lstm()) {
      state = lstm();
    } else if (op_.cell == Recurrence::Cell::kPlain) {
      state = activate(op_.candidate_activation, add(weigh(state_, 0, 1), inputs_));
    } else {
      state = gru();
    }
    return {ops::unsqueeze(builder_, state, {time_axis_}), state, memory_};
  }

 private:
  Value* add(Value* a, Value* b) {
    return ops::binary(builder_, ops::Binary::Function::kAdd, a, b);
  }
  Value* multiply(Value* a, Value* b) {
    return ops::binary(builder_, ops::Binary::Function::kMultiply, a, b);
  }
  Value* activate(const Recurrence::Activation& activation, Value* x) {
    return builder_.add(*as_unary(activation), {x});
  }
  Value* limit(Value* x, float bound) {
    return bound == Recurrence::kNoLimit ? x : ops::clamp(builder_, x, -bound, bound);
  }

  /// The gates from `first` up to `end`, which lie along `axis`.
  Value* gates(Value* x, int first, int end, int axis = 1) {
    if (x == nullptr || (first == 0 && x->shape()[axis] == end * units_)) return x;
    return ops::slice(builder_, x, axis, first * units_, end * units_);
  }

  /// The share of those gates that comes from x.
  Value* weigh(Value* x, int first, int end) {
    return builder_.add(ops::MatMul{.transpose_b = true},
                        {x, gates(operands_[Recurrence::kWeights], first, end, 0),
                         gates(operands_[Recurrence::kBias], first, end, 0)});
  }

  Value* gru() {
    Value* both = activate(op_.gate_activation, add(weigh(state_, 0, 2), gates(inputs_, 0, 2)));
    Value* reset = gates(both, 1, 2);
    Value* recalled = op_.cell == Recurrence::Cell::kGruResetAfter
                          ? multiply(weigh(state_, 2, 3), reset)
                          : weigh(multiply(state_, reset), 2, 3);
    Value* candidate = activate(op_.candidate_activation, add(recalled, gates(inputs_, 2, 3)));
    Value* change = ops::binary(builder_, ops::Binary::Function::kSubtract, state_, candidate);
    return add(candidate, multiply(gates(both, 0, 1), change));
  }

  Value* lstm() {
    Value* sums = add(weigh(state_, 0, 4), inputs_);
    Value* open = activate(op_.gate_activation, gates(sums, 0, 3));
    Value* candidate = activate(op_.candidate_activation, gates(sums, 3, 4));
    Value* kept = multiply(gates(open, 2, 3), operands_[Recurrence::kMemory]);
    memory_ = limit(add(kept, multiply(gates(open, 0, 1), candidate)), op_.memory_limit);
    Value* hidden = multiply(gates(open, 1, 2), activate(op_.memory_activation, memory_));
    Value* projection = operands_[Recurrence::kProjection];
    if (projection == nullptr) return hidden;
    return limit(builder_.add(ops::MatMul{.transpose_b = true},
                              {hidden, projection, operands_[Recurrence::kProjectionBias]}),
                 op_.projection_limit);
  }

  Builder& builder_;
  const Recurrence& op_;
  const RecurrenceOperands& operands_;
  const int time_axis_;
  const std::int64_t units_;
  Value* const inputs_;
  Value* const state_;
  Value* memory_ = nullptr;
};

bool is_ordinary_step(const Recurrence& op, const RecurrenceOperands& operands) {
  const auto has = [&](Recurrence::Operand operand) { return operands[operand] != nullptr; };
  const auto is_quantized = [](const Value* x) { return x && x->type().is_quantized(); };
  const bool is_whole_lstm = op.cell == Recurrence::Cell::kLstm && has(Recurrence::kMemory);
  return operands[Recurrence::kGates]->shape()[op.batch_first ? 1 : 0] == 1 &&
         all_constant(operands[Recurrence::kWeights]->shape()) && has(Recurrence::kState) &&
         (is_whole_lstm || !op.is_lstm()) && !has(Recurrence::kLengths) &&
         !has(Recurrence::kPeepholes) && !has(Recurrence::kNormScales) &&
         op.gate_limit == Recurrence::kNoLimit && std::ranges::none_of(operands, is_quantized) &&
         as_unary(op.gate_activation) && as_unary(op.candidate_activation) &&
         as_unary(op.memory_activation);
}

/// Throws what adding the recurrence would, and gives its number of outputs.
std::size_t check_recurrence(const Recurrence& recurrence, const RecurrenceOperands& operands) {
  std::vector<const Fact*> facts;
  for (const Value* operand : operands) facts.push_back(operand ? &operand->fact : nullptr);
  return infer(Node{recurrence, {operands.begin(), operands.end()}}, facts).size();
}

}  // namespace

std::vector<Value*> recur(Builder& builder, const Recurrence& recurrence,
                          const RecurrenceOperands& operands) {
  const std::size_t count = check_recurrence(recurrence, operands);
  if (!is_ordinary_step(recurrence, operands)) {
    return builder.add_node(recurrence, {operands.begin(), operands.end()});
  }
  std::vector<Value*> outputs = SingleStep(builder, recurrence, operands).outputs();
  outputs.resize(count);
  return outputs;
}

}  // namespace sanderling::formats
