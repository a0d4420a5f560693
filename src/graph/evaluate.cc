#include "graph/evaluate.h"

#include <algorithm>

namespace sanderling {

void evaluate(const Node& node, std::span<const Operand> inputs, std::span<Operand> outputs,
              const Stop& stop) {
  const auto is_empty = [](const Operand& output) { return output.tensor.size() == 0; };
  if (std::ranges::all_of(outputs, is_empty)) return;
  EvalContext context(node, inputs, outputs, stop);
  node.op.reference(context);
}

void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact> outputs, const Stop& stop) {
  std::vector<Operand> operands;
  for (const Fact* input : inputs) {
    operands.push_back(input ? Operand{*input->data, &input->type.encoding} : Operand{});
  }
  std::vector<Operand> results;
  for (const Fact& output : outputs) {
    const Type& type = output.type;
    results.push_back({allocate_tensor(type.dtype(), to_shape(type.shape)), &type.encoding});
  }
  evaluate(node, operands, results, stop);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].data = std::move(results[i].tensor);
    outputs[i].complete();
  }
}

}  // namespace sanderling
