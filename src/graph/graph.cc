#include "graph/graph.h"

#include <algorithm>

namespace sanderling {

std::shared_ptr<Graph> clone(const Graph& imported) {
  auto graph = std::make_shared<Graph>(imported.provenance);
  graph->imported = &imported;
  for (const Value& value : imported.values) {
    graph->values.push_back({.id = value.id,
                             .fact = value.fact,
                             .is_input = value.is_input,
                             .uses = value.uses,
                             .origin = {value.name.empty() ? nullptr : &value},
                             .sources = value.sources});
    if (value.constant()) graph->imported_bytes += std::ssize(value.constant()->bytes());
  }
  const auto twins = [&](std::vector<Value*> values) {
    for (Value*& value : values) value = value ? &graph->values[value->id] : nullptr;
    return values;
  };
  for (const Node& original : imported.nodes) {
    Node& node = graph->nodes.emplace_back(original);
    node.inputs = twins(node.inputs);
    node.outputs = twins(node.outputs);
    for (Value* output : node.outputs) output->producer = &node;
    for (auto& region : node.regions) {
      region = clone(*region);
      graph->imported_bytes += region->imported_bytes;
    }
  }
  graph->inputs = twins(imported.inputs);
  graph->outputs = twins(imported.outputs);
  return graph;
}

bool has_effects(const Node& node) {
  return node.op.has_effects() || std::ranges::any_of(node.regions, [](const auto& region) {
           return std::ranges::any_of(region->nodes, has_effects);
         });
}

std::string describe(const Graph& graph, const Node& node) {
  if (node.sources == Sources::kNone) return std::string(node.op.name());
  return graph.provenance->describe(node.sources);
}

}  // namespace sanderling
