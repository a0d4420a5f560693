#include "graph/evaluate.h"

#include <algorithm>

namespace sanderling {

void evaluate(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs,
              const Stop& stop) {
  const auto is_empty = [](const Tensor& output) { return output.size() == 0; };
  if (std::ranges::all_of(outputs, is_empty)) return;
  EvalContext context(node, inputs, outputs, stop);
  node.op.reference(context);
}

void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact> outputs, const Stop& stop) {
  std::vector<Tensor> operands;
  for (const Fact* input : inputs) {
    operands.push_back(input ? *input->data : Tensor());
  }
  std::vector<Tensor> results;
  for (const Fact& output : outputs) {
    const Type& type = output.type;
    results.push_back(allocate_tensor(type.dtype(), to_shape(type.shape)));
  }
  evaluate(node, operands, results, stop);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].data = std::move(results[i]);
    outputs[i].complete();
  }
}

}  // namespace sanderling
