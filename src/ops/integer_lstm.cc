#include "ops/integer_lstm.h"

#include <cmath>
#include <numeric>

#include "ops/recurrent_weights.h"

namespace sanderling::ops {
namespace {

using fixed_point::saturate;
using fixed_point::shift_right;
using GateValues = std::span<std::int64_t>;

constexpr int kGateFractionBits = 12;

DType integer_type_of(int operand) {
  switch (operand) {
    case Recurrence::kWeights:
    case Recurrence::kProjection:
    case Recurrence::kState: return DType::kInt8;
    case Recurrence::kMemory:
    case Recurrence::kPeepholes:
    case Recurrence::kNormScales: return DType::kInt16;
    default: return DType::kInt32;
  }
}

std::int64_t limited(std::int64_t x, std::int64_t limit) {
  return limit > 0 ? std::clamp(x, -limit, limit) : x;
}

/// Takes one sequence through its steps.
class IntegerCell {
 public:
  IntegerCell(const IntegerLstm& op, EvalContext& context, std::span<std::int8_t> state,
              std::span<std::int16_t> memory, std::span<const AlignedOperand> operands,
              CellMemory& lists)
      : op_(op),
        context_(context),
        operands_(operands),
        state_(state),
        memory_(memory),
        gates_(op.layout.gate_count() * memory.size(), lists.resource()),
        hidden_(memory.size(), lists.resource()) {}

  /// Updates the state and the memory with a row of the input's sums.
  void step(std::int64_t row) {
    const int last = op_.layout.gate_count() - 1;
    const bool has_input_gate = op_.layout.cell == Recurrence::Cell::kLstm;
    const GateValues input = has_input_gate ? gate(row, 0) : GateValues();
    const GateValues forget = gate(row, last - 1);
    const GateValues candidate = gate(row, last);
    for (std::size_t i = 0; i < memory_.size(); ++i) {
      const std::int64_t opening = has_input_gate ? input[i] : fixed_point::kOne - forget[i];
      const auto added = static_cast<std::int16_t>(
          shift_right(opening * candidate[i], 30 - op_.memory_fraction_bits));
      const std::int64_t sum = shift_right(forget[i] * memory_[i], 15) + added;
      memory_[i] =
          static_cast<std::int16_t>(limited(saturate<std::int16_t>(sum), op_.memory_limit));
    }
    const GateValues output = gate(row, last - 2);
    for (std::size_t i = 0; i < memory_.size(); ++i) {
      const std::int64_t seen = output[i] * fixed_point::tanh(memory_[i], op_.memory_fraction_bits);
      hidden_[i] = static_cast<std::int8_t>(
          saturate<std::int8_t>(op_.hidden.times(seen) + op_.hidden_zero_point));
    }
    if (context_.has_input(Recurrence::kProjection)) return project(hidden_);
    std::ranges::copy(hidden_, state_.begin());
  }

 private:
  /// 0 if the operand is left out.
  template <typename T>
  std::int64_t element(Recurrence::Operand operand, std::int64_t index) const {
    return context_.has_input(operand) ? operands_[operand].values<T>()[index] : 0;
  }

  std::int64_t row_product(Recurrence::Operand matrix, std::int64_t row,
                           std::span<const std::int8_t> x, std::int64_t zero_point) const {
    const auto weights = operands_[matrix].values<std::int8_t>().subspan(row * x.size());
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) sum += (x[i] - zero_point) * weights[i];
    context_.poll(std::ssize(x));
    return sum;
  }

  /// The gate after its activation.
  GateValues gate(std::int64_t row, int index) {
    const IntegerLstm::Gate& scales = op_.gates[index];
    const std::int64_t units = std::ssize(memory_);
    const bool is_candidate = index == op_.layout.gate_count() - 1;
    const GateValues values = GateValues(gates_).subspan(index * units, units);
    std::ranges::fill(values, 0);
    for (std::int64_t i = 0; i < units; ++i) {
      const std::int64_t unit = index * units + i;
      const auto add = [&](std::int64_t share) {
        values[i] = saturate<std::int16_t>(values[i] + share);
      };
      const std::int64_t place = row * op_.layout.gate_count() * units + unit;
      add(scales.input.times(element<std::int32_t>(Recurrence::kGates, place)));
      add(scales.state.times(
          row_product(Recurrence::kWeights, unit, state_, op_.state_zero_point)));
      if (is_candidate) continue;
      add(scales.peephole.times(element<std::int16_t>(Recurrence::kPeepholes, unit) * memory_[i]));
    }
    if (context_.has_input(Recurrence::kNormScales)) normalize(values, index);
    for (std::int64_t& value : values) {
      value = (is_candidate ? fixed_point::tanh : fixed_point::sigmoid)(value, kGateFractionBits);
    }
    return values;
  }

  /// Deviations from the mean carry 10 more bits, and their squares 20.
  void normalize(GateValues values, int index) const {
    const std::int64_t count = std::ssize(values);
    const std::int64_t mean = std::reduce(values.begin(), values.end()) * 1024 / count;
    const std::int64_t squares =
        std::transform_reduce(values.begin(), values.end(), values.begin(), std::int64_t{0});
    std::int64_t variance = (squares * ((1 << 20) / count) - mean * mean) / (1 << 20);
    if (variance < 1) variance = op_.gates[index].least_variance;
    const fixed_point::Multiplier inverse(1 / std::sqrt(static_cast<double>(variance)));
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t scaled = inverse.times(1024 * values[i] - mean) *
                                  element<std::int16_t>(Recurrence::kNormScales, index * count + i);
      const std::int64_t shifted =
          scaled + element<std::int32_t>(Recurrence::kNormShifts, index * count + i);
      values[i] = saturate<std::int16_t>(op_.gates[index].norm.times(shift_right(shifted, 10)));
    }
  }

  void project(std::span<const std::int8_t> hidden) {
    for (std::int64_t i = 0; i < std::ssize(state_); ++i) {
      const std::int64_t sum =
          row_product(Recurrence::kProjection, i, hidden, op_.hidden_zero_point) +
          element<std::int32_t>(Recurrence::kProjectionBias, i);
      const std::int64_t stored =
          saturate<std::int8_t>(op_.projection.times(sum) + op_.state_zero_point);
      state_[i] = static_cast<std::int8_t>(limited(stored, op_.projection_limit));
    }
  }

  const IntegerLstm& op_;
  EvalContext& context_;
  const std::span<const AlignedOperand> operands_;
  const std::span<std::int8_t> state_;
  const std::span<std::int16_t> memory_;
  std::pmr::vector<std::int64_t> gates_;
  std::pmr::vector<std::int8_t> hidden_;
};

}  // namespace

void IntegerLstm::infer(InferContext& context) const {
  context.support(memory_fraction_bits >= 9 && memory_fraction_bits <= 15,
                  "a cell state whose scale is outside 2^-15 to 2^-9");
  context.require(context.has_input(Recurrence::kState) && context.has_input(Recurrence::kMemory),
                  "the states are missing");
  const std::vector<Dims> shapes = layout.output_shapes(context);
  for (int i = 0; i < Recurrence::kOperandCount; ++i) {
    context.support(!context.has_input(i) || context.input(i).dtype() == integer_type_of(i),
                    "an integer LSTM whose operand {} is not {}", i, to_string(integer_type_of(i)));
  }
  context.add_output({Encoding{DType::kInt8}, shapes[0]});
  context.add_output({Encoding{DType::kInt8}, shapes[1]});
  context.add_output({Encoding{DType::kInt16}, shapes[2]});
}

void IntegerLstm::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  const std::int64_t steps = shape[layout.batch_first ? 1 : 0];
  const std::int64_t batch = shape[layout.batch_first ? 0 : 1];
  const std::int64_t width = shape[2];
  const std::int64_t units = context.output(2).shape()[1];
  std::array<AlignedOperand, Recurrence::kOperandCount> operands;
  for (int i = 0; i < Recurrence::kOperandCount; ++i) {
    if (context.has_input(i)) operands[i] = AlignedOperand(context, i);
  }
  copy_tensor(context.input(Recurrence::kState), context.output(1), context.stop());
  copy_tensor(context.input(Recurrence::kMemory), context.output(2), context.stop());
  for (std::int64_t item = 0; item < batch; ++item) {
    const auto state = context.output(1).mutable_values<std::int8_t>().subspan(item * width, width);
    const auto memory =
        context.output(2).mutable_values<std::int16_t>().subspan(item * units, units);
    CellMemory lists;
    IntegerCell cell(*this, context, state, memory, operands, lists);
    for (std::int64_t time = 0; time < steps; ++time) {
      const std::int64_t row = layout.batch_first ? item * steps + time : time * batch + item;
      cell.step(row);
      std::ranges::copy(state,
                        context.output().mutable_values<std::int8_t>().begin() + row * width);
    }
  }
}

}  // namespace sanderling::ops
