// The usual float LSTM and GRU. A tile takes a few sequences through all their steps, each of which
// is one product of their states and the packed weights, and then elementwise kernels.
#include "ops/recurrence.h"

#include <algorithm>
#include <array>
#include <memory>

#include "backends/cpu/encodings.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/panels.h"
#include "kernels/elementwise.h"

namespace sanderling::cpu {
namespace {

using ops::Recurrence;

constexpr std::int64_t kMostSequences = 12;

bool is_usual(const Recurrence& op, const Node& node) {
  using enum Recurrence::Activation::Function;
  const auto is_given = [&](Recurrence::Operand operand) { return node.input(operand) != nullptr; };
  return (op.cell == Recurrence::Cell::kLstm || op.cell == Recurrence::Cell::kGruResetAfter) &&
         op.gate_activation.function == kSigmoid && op.candidate_activation.function == kTanh &&
         op.memory_activation.function == kTanh && op.gate_limit == Recurrence::kNoLimit &&
         is_float32(node.input(Recurrence::kWeights)->encoding()) &&
         std::ranges::none_of(std::array{Recurrence::kLengths, Recurrence::kPeepholes,
                                         Recurrence::kNormScales, Recurrence::kProjection},
                              is_given);
}

/// Arithmetic in place on one sequence's gates, each of which has `units` floats.
class Cell {
 public:
  Cell(const Recurrence& op, std::int64_t units, kernels::InstructionSet set)
      : units_(units),
        memory_limit_(op.memory_limit),
        sigmoid_(kernels::unary_kernels(set).find("sigmoid")),
        tanh_(kernels::unary_kernels(set).find("tanh")),
        clamp_(kernels::unary_kernels(set).find("clamp")),
        add_(kernels::binary_kernels(set).find_float("add")),
        subtract_(kernels::binary_kernels(set).find_float("subtract")),
        multiply_(kernels::binary_kernels(set).find_float("multiply")) {}

  /// `sums` holds the state's share of the gates, and `inputs` the input's.
  void step_lstm(float* sums, const float* inputs, float* state, float* memory) const {
    const auto [input, output, forget, candidate] = gates(sums);
    combine(add_, sums, inputs, sums, 4);
    map(sigmoid_, sums, sums, 3);
    map(tanh_, candidate, candidate);
    combine(multiply_, input, candidate, input);
    combine(multiply_, forget, memory, forget);
    combine(add_, forget, input, memory);
    if (memory_limit_ != Recurrence::kNoLimit) map(clamp_, memory, memory);
    map(tanh_, memory, state);
    combine(multiply_, output, state, state);
  }

  void step_gru(float* sums, const float* inputs, float* state) const {
    const auto [update, reset, candidate, end] = gates(sums);
    combine(add_, sums, inputs, sums, 2);
    map(sigmoid_, sums, sums, 2);
    combine(multiply_, candidate, reset, candidate);
    combine(add_, candidate, inputs + 2 * units_, candidate);
    map(tanh_, candidate, candidate);
    combine(subtract_, state, candidate, state);
    combine(multiply_, state, update, state);
    combine(add_, state, candidate, state);
  }

 private:
  std::array<float*, 4> gates(float* sums) const {
    return {sums, sums + units_, sums + 2 * units_, sums + 3 * units_};
  }

  void map(kernels::UnaryKernel kernel, const float* x, float* y, int gate_count = 1) const {
    kernel({reinterpret_cast<const std::byte*>(x),
            reinterpret_cast<std::byte*>(y),
            {1, gate_count * units_},
            0},
           -memory_limit_, memory_limit_);
  }

  void combine(kernels::BinaryKernel kernel, const float* a, const float* b, float* y,
               int gate_count = 1) const {
    kernel({{reinterpret_cast<const std::byte*>(a), 0},
            {reinterpret_cast<const std::byte*>(b), 0},
            reinterpret_cast<std::byte*>(y),
            {1, gate_count * units_},
            0});
  }

  std::int64_t units_;
  float memory_limit_;
  kernels::UnaryKernel sigmoid_, tanh_, clamp_;
  kernels::BinaryKernel add_, subtract_, multiply_;
};

struct Layer {
  Recurrence op;
  PackedWeights weights;
  std::int64_t units;
  Cell cell;
  bool has_state;
  bool has_memory;

  std::int64_t gate_floats() const { return op.gate_count() * units; }

  /// The last states and memories, which are outputs, serve as the current ones.
  void run(const StepMemory& memory, std::int64_t steps, std::int64_t batch, Range items) const {
    float* states = start(memory, 1, has_state ? Recurrence::kState : -1, items);
    float* memories =
        op.is_lstm() ? start(memory, 2, has_memory ? Recurrence::kMemory : -1, items) : nullptr;
    auto* sums = reinterpret_cast<float*>(memory.scratch);
    for (std::int64_t step = 0; step < steps && !memory.stop->requested(); ++step) {
      const std::int64_t time = op.reverse ? steps - 1 - step : step;
      multiply(states, items.count, sums);
      for (std::int64_t i = 0; i < items.count; ++i) {
        const std::int64_t row =
            op.batch_first ? (items.first + i) * steps + time : time * batch + items.first + i;
        const float* inputs = memory.input<float>(Recurrence::kGates) + row * gate_floats();
        float* state = states + i * units;
        memories ? cell.step_lstm(sums + i * gate_floats(), inputs, state, memories + i * units)
                 : cell.step_gru(sums + i * gate_floats(), inputs, state);
        std::copy_n(state, units, memory.output_as<float>() + row * units);
      }
    }
  }

  /// Fills the items' rows of an output from an operand or, for -1, with zeros.
  float* start(const StepMemory& memory, int output, int operand, Range items) const {
    const Range floats = items.times(units);
    float* rows = reinterpret_cast<float*>(memory.outputs[output]) + floats.first;
    operand < 0 ? std::fill_n(rows, floats.count, 0)
                : std::copy_n(memory.input<float>(operand) + floats.first, floats.count, rows);
    return rows;
  }

  void multiply(const float* states, std::int64_t count, float* sums) const {
    constexpr std::array<std::int64_t, 1> kOneSegment = {0};
    std::array<const std::byte*, kMostSequences> rows;
    for (std::int64_t i = 0; i < count; ++i)
      rows[i] = reinterpret_cast<const std::byte*>(states + i * units);
    for (const Panel& panel : weights.panels) {
      weights.gemm.multiply[panel.vectors - 1](
          {std::span(rows).first(count),
           kOneSegment,
           weights.segment_words,
           weights.bytes_of(panel).data(),
           panel.columns.count,
           reinterpret_cast<std::byte*>(sums + panel.columns.first),
           gate_floats(),
           nullptr,
           {}});
    }
  }
};

}  // namespace

Step lower_recurrence(const Node& node, const Target& target) {
  const Recurrence& op = *node.op.as<Recurrence>();
  const std::optional<Filter> filter = is_usual(op, node) ? Filter::of_rows(node) : std::nullopt;
  if (!filter) return {};
  Target exact = target;
  exact.allows_bfloat16 = false;  // Errors would add up from step to step.
  const auto layer = std::make_shared<const Layer>(
      Layer{op, PackedWeights::pack(*filter, 1, 1, exact).value(), filter->depth(),
            Cell(op, filter->depth(), target.set), node.input(Recurrence::kState) != nullptr,
            node.input(Recurrence::kMemory) != nullptr});
  const auto bind = [layer](const StepShapes& shapes) {
    const Shape shape = shapes.output();
    const std::int64_t steps = shape[layer->op.batch_first ? 1 : 0];
    const std::int64_t batch = shape[layer->op.batch_first ? 0 : 1];
    const std::int64_t tiles =
        std::min(round_up(divide_up(batch, kMostSequences), shapes.threads), batch);
    return Task{tiles,
                [=](std::int64_t tile, const StepMemory& memory) {
                  layer->run(memory, steps, batch, Range::piece(batch, tiles, tile));
                },
                kMostSequences * layer->gate_floats() * std::int64_t{sizeof(float)}};
  };
  return {op.is_lstm() ? "lstm_f32" : "gru_f32", bind, {Recurrence::kWeights, Recurrence::kBias}};
}

}  // namespace sanderling::cpu
