#include "runtime/varying.h"

#include <algorithm>

#include "ops/shape.h"

namespace sanderling {

std::vector<bool> varying_values(const Graph& graph) {
  std::vector<bool> varies(graph.values.size());
  for (const Value* input : graph.inputs) varies[input->id] = !input->fact.contents;
  for (const Node& node : graph.nodes) {
    const auto is_varying = [&](const Value* input) { return input && varies[input->id]; };
    if (node.op.as<ops::ShapeOf>()) continue;
    if (!has_effects(node) && std::ranges::none_of(node.inputs, is_varying)) continue;
    for (const Value* output : node.outputs) varies[output->id] = !output->fact.contents;
  }
  return varies;
}

}  // namespace sanderling
