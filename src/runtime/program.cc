#include "runtime/program.h"

#include <cstdint>

#include "base/error.h"

namespace sanderling {
namespace {

/// Gives a constant that runs will read memory of its own, unless it is large and can stay mapped.
void settle(Tensor& data) {
  constexpr std::size_t kLargestCopy = 1 << 20;
  const auto address = reinterpret_cast<std::uintptr_t>(data.bytes().data());
  if (data.bytes().size() <= kLargestCopy || address % element_size(data.dtype()) != 0) {
    data = Tensor::copy_of(data);
  }
}

}  // namespace

Program compile(const std::shared_ptr<Graph>& graph, const Lowering& lower, const Stop& stop) {
  Program program{graph, {}, std::vector<int>(graph->values.size(), -1)};
  std::vector<int> packed_uses(graph->values.size());
  for (const Node& node : graph->nodes) {
    stop.check();
    Instruction instruction{
        &node, with_context([&] { return lower(node); }, [&] { return describe(*graph, node); })};
    for (const auto& region : node.regions) {
      instruction.regions.push_back(compile(region, lower, stop));
    }
    for (const int index : instruction.step.packed_inputs) {
      Value* input = node.input(index);
      if (input && ++packed_uses[input->id] == input->uses) input->fact = {input->type()};
    }
    for (const Value* input : node.inputs) {
      if (input) program.last_use[input->id] = static_cast<int>(program.instructions.size());
    }
    program.instructions.push_back(std::move(instruction));
  }
  for (const Value* output : graph->outputs) {
    program.last_use[output->id] = static_cast<int>(program.instructions.size());
  }
  for (Value& value : graph->values) {
    if (value.fact.data && value.uses > 0) settle(*value.fact.data);
  }
  return program;
}

}  // namespace sanderling
