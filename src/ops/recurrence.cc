#include "ops/recurrence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/recurrent_weights.h"

namespace sanderling::ops {
namespace {

using Floats = std::span<float>;

/// Takes one sequence through its steps.
class CellRunner {
 public:
  CellRunner(const Recurrence& op, EvalContext& context, CellMemory& lists)
      : op_(op),
        context_(context),
        weights_(context, Recurrence::kWeights, op.asymmetric, lists),
        sums_(context.input(Recurrence::kWeights).shape()[0], lists.resource()),
        units_(std::ssize(sums_) / op.gate_count()),
        scratch_(units_, lists.resource()) {
    for (int i = 0; i < Recurrence::kOperandCount; ++i) {
      if (context.has_input(i)) operands_[i] = AlignedOperand(context, i);
    }
    if (context.has_input(Recurrence::kProjection)) {
      projection_.emplace(context, Recurrence::kProjection, op.asymmetric, lists);
    }
  }

  /// Fills `to` with a row of the operand, or with zeros if that is left out.
  void load(Recurrence::Operand operand, std::int64_t row, Floats to) const {
    if (!context_.has_input(operand)) return std::fill(to.begin(), to.end(), 0.0F);
    std::ranges::copy(values(operand).subspan(row * to.size(), to.size()), to.begin());
  }

  /// Updates the state and the memory with a row of the gates.
  void step(std::int64_t row, Floats state, Floats memory) {
    inputs_ = values(Recurrence::kGates).subspan(row * sums_.size(), sums_.size());
    load(Recurrence::kBias, 0, sums_);
    if (op_.is_lstm()) return step_lstm(state, memory);
    if (op_.cell != Recurrence::Cell::kPlain) return step_gru(state);
    weights_.accumulate(state, 0, sums_);
    std::ranges::copy(activate(0), state.begin());
  }

 private:
  std::span<const float> values(Recurrence::Operand operand) const {
    return operands_[operand].values<float>();
  }
  Floats gate(int index) { return Floats(sums_).subspan(index * units_, units_); }

  void normalize(int index) {
    constexpr double kEpsilon = 1e-8;
    const Floats x = gate(index);
    const auto count = static_cast<double>(units_);
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / count;
    double squares = 0;
    for (const float value : x) squares += (value - mean) * (value - mean);
    const double inverse = 1 / std::sqrt(squares / count + kEpsilon);
    const auto scales = values(Recurrence::kNormScales).subspan(index * units_);
    load(Recurrence::kNormShifts, index, scratch_);
    for (std::int64_t i = 0; i < units_; ++i) {
      x[i] = static_cast<float>((x[i] - mean) * inverse) * scales[i] + scratch_[i];
    }
  }

  /// Completes a gate that holds the state's share. Its peephole looks at `memory`.
  Floats activate(int index, Floats memory = {}) {
    const Floats x = gate(index);
    for (std::int64_t i = 0; i < units_; ++i) x[i] += inputs_[index * units_ + i];
    if (!memory.empty() && context_.has_input(Recurrence::kPeepholes)) {
      const auto peephole = values(Recurrence::kPeepholes).subspan(index * units_);
      for (std::int64_t i = 0; i < units_; ++i) x[i] += peephole[i] * memory[i];
    }
    if (context_.has_input(Recurrence::kNormScales)) normalize(index);
    const Recurrence::Activation& activation =
        index == op_.gate_count() - 1 ? op_.candidate_activation : op_.gate_activation;
    for (float& value : x) {
      value = activation.apply(std::clamp(value, -op_.gate_limit, op_.gate_limit));
    }
    return x;
  }

  void step_gru(Floats state) {
    const bool resets_after = op_.cell == Recurrence::Cell::kGruResetAfter;
    weights_.accumulate(state, 0, Floats(sums_).first((resets_after ? 3 : 2) * units_));
    const Floats update = activate(0);
    const Floats reset = activate(1);
    const Floats candidate = gate(2);
    if (resets_after) {
      for (std::int64_t i = 0; i < units_; ++i) candidate[i] *= reset[i];
    } else {
      for (std::int64_t i = 0; i < units_; ++i) scratch_[i] = reset[i] * state[i];
      weights_.accumulate(scratch_, 2 * units_, candidate);
    }
    activate(2);
    for (std::int64_t i = 0; i < units_; ++i) {
      state[i] = (1 - update[i]) * candidate[i] + update[i] * state[i];
    }
  }

  void step_lstm(Floats state, Floats memory) {
    weights_.accumulate(state, 0, sums_);
    const int last = op_.gate_count() - 1;
    const bool has_input = op_.cell != Recurrence::Cell::kLstmWithoutInput;
    const bool has_forget = op_.cell != Recurrence::Cell::kLstmWithoutForget;
    const Floats input = has_input ? activate(0, memory) : Floats();
    const Floats forget = has_forget ? activate(last - 1, memory) : Floats();
    const Floats candidate = activate(last);
    for (std::int64_t i = 0; i < units_; ++i) {
      const float kept = (has_forget ? forget[i] : 1 - input[i]) * memory[i];
      const float added = (has_input ? input[i] : 1 - forget[i]) * candidate[i];
      memory[i] = std::clamp(kept + added, -op_.memory_limit, op_.memory_limit);
    }
    const Floats output = activate(last - 2, memory);
    const Floats hidden = projection_ ? Floats(scratch_) : state;
    for (std::int64_t i = 0; i < units_; ++i) {
      hidden[i] = output[i] * op_.memory_activation.apply(memory[i]);
    }
    if (!projection_) return;
    load(Recurrence::kProjectionBias, 0, state);
    projection_->accumulate(hidden, 0, state);
    for (float& value : state) {
      value = std::clamp(value, -op_.projection_limit, op_.projection_limit);
    }
  }

  const Recurrence& op_;
  EvalContext& context_;
  std::array<AlignedOperand, Recurrence::kOperandCount> operands_;
  RecurrentWeights weights_;
  std::optional<RecurrentWeights> projection_;
  std::span<const float> inputs_;
  std::pmr::vector<float> sums_;
  std::int64_t units_;
  std::pmr::vector<float> scratch_;
};

std::int64_t sequence_length(const EvalContext& context, std::int64_t item, std::int64_t steps) {
  if (!context.has_input(Recurrence::kLengths)) return steps;
  const std::int64_t length = context.reader(Recurrence::kLengths).integer(item);
  if (length < 0 || length > steps) {
    fail(ErrorCode::kInvalidArgument, "a sequence length is {}, outside 0 to {}", length, steps);
  }
  return length;
}

}  // namespace

float Recurrence::Activation::apply(float x) const {
  switch (function) {
    case Function::kAffine: return alpha * x + beta;
    case Function::kClamp: return std::min(std::max(x, alpha), beta);
    case Function::kElu: return x < 0 ? alpha * std::expm1(x) : x;
    case Function::kHardSigmoid: return std::clamp(alpha * x + beta, 0.0F, 1.0F);
    case Function::kLeakyRelu: return x < 0 ? alpha * x : x;
    case Function::kScaledTanh: return alpha * std::tanh(beta * x);
    case Function::kSigmoid: return 1 / (1 + std::exp(-x));
    case Function::kSoftplus: return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
    case Function::kSoftsign: return x / (1 + std::abs(x));
    case Function::kTanh: return std::tanh(x);
    case Function::kThresholdedRelu: return x > alpha ? x : 0;
  }
  return x;
}

int Recurrence::gate_count() const {
  if (cell == Cell::kPlain) return 1;
  return cell == Cell::kLstm || cell == Cell::kLstmWithoutForget ? 4 : 3;
}

std::vector<Dims> Recurrence::output_shapes(const InferContext& context) const {
  const Dims& gates = context.input(kGates).shape;
  const Dims& weights = context.input(kWeights).shape;
  context.require(gates.size() == 3 && weights.size() == 2,
                  "the sequence must have rank 3, and the recurrent weights rank 2");
  const Dim& rows = weights[0];
  const Dim& width = weights[1];
  const Dim units = floor_divide(rows, gate_count());
  const Dim& batch = gates[batch_first ? 0 : 1];
  context.require(units != 0 && width != 0 && !provably_differ(units * gate_count(), rows) &&
                      (context.has_input(kProjection) || !provably_differ(width, units)),
                  "the recurrent weights do not make {} gates", gate_count());
  const auto check = [&](Operand operand, std::string_view role, const Dims& shape) {
    if (!context.has_input(operand)) return;
    context.require(may_be_equal(context.input(operand).shape, shape), "the {} must have shape {}",
                    role, to_string(shape));
    context.require(is_lstm() || operand < kMemory, "only an LSTM takes the {}", role);
  };
  check(kGates, "weighted input", {gates[0], gates[1], rows});
  check(kBias, "bias", {rows});
  check(kState, "initial state", {batch, width});
  check(kLengths, "sequence lengths", {batch});
  check(kMemory, "initial cell state", {batch, units});
  check(kPeepholes, "peepholes", {rows - units});
  check(kNormScales, "normalisation's scales", {rows});
  check(kNormShifts, "normalisation's bias", {rows});
  check(kProjection, "projection", {width, units});
  check(kProjectionBias, "projection's bias", {width});
  std::vector<Dims> shapes = {{gates[0], gates[1], width}, {batch, width}};
  if (is_lstm()) shapes.push_back({batch, units});
  return shapes;
}

void Recurrence::infer(InferContext& context) const {
  context.require(gate_limit >= 0 && memory_limit >= 0 && projection_limit >= 0,
                  "a clip is negative");
  for (Dims& shape : output_shapes(context)) context.add_output({{}, std::move(shape)});
  for (int i = 0; i < kOperandCount; ++i) {
    if (!context.has_input(i)) continue;
    if (i == kWeights || i == kProjection) {
      RecurrentWeights::check(context, i);
    } else {
      const DType dtype = i == kLengths ? DType::kInt32 : DType::kFloat32;
      context.require(context.input(i).dtype() == dtype, "operand {} must be {}", i,
                      to_string(dtype));
    }
  }
}

void Recurrence::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  const std::int64_t steps = shape[batch_first ? 1 : 0];
  const std::int64_t batch = shape[batch_first ? 0 : 1];
  const auto row_of = [&](int output, std::int64_t row) {
    const std::int64_t length = context.output(output).shape().back();
    return context.output(output).mutable_values<float>().subspan(row * length, length);
  };
  CellMemory lists;
  CellRunner runner(*this, context, lists);
  for (std::int64_t item = 0; item < batch; ++item) {
    const Floats state = row_of(1, item);
    const Floats memory = is_lstm() ? row_of(2, item) : Floats();
    runner.load(kState, item, state);
    runner.load(kMemory, item, memory);
    const std::int64_t length = sequence_length(context, item, steps);
    for (std::int64_t i = 0; i < steps; ++i) {
      const std::int64_t time = reverse && i < length ? length - 1 - i : i;
      const std::int64_t row = batch_first ? item * steps + time : time * batch + item;
      if (i < length) {
        runner.step(row, state, memory);
        std::ranges::copy(state, row_of(0, row).begin());
      } else {
        std::ranges::fill(row_of(0, row), 0.0F);
      }
      context.poll(shape[2]);
    }
    if (length == 0 && context.has_input(kLengths)) {
      std::ranges::fill(state, 0.0F);
      std::ranges::fill(memory, 0.0F);
    }
    context.poll(shape[2]);
  }
}

}  // namespace sanderling::ops
