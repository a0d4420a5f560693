#include "graph/graph.h"

#include <algorithm>

namespace sanderling {

std::int64_t constant_bytes(const Graph& graph) {
  std::int64_t bytes = 0;
  for (const Value& value : graph.values) {
    if (value.constant()) bytes += std::ssize(value.constant()->bytes());
  }
  for (const Node& node : graph.nodes) {
    for (const auto& region : node.regions) bytes += constant_bytes(*region);
  }
  return bytes;
}

std::shared_ptr<Graph> clone(const Graph& imported) {
  auto graph = std::make_shared<Graph>(imported.provenance);
  graph->imported = &imported;
  graph->imported_bytes = constant_bytes(imported);
  for (const Value& value : imported.values) {
    graph->values.push_back({.id = value.id,
                             .fact = value.fact,
                             .is_input = value.is_input,
                             .uses = value.uses,
                             .origin = {value.name.empty() ? nullptr : &value},
                             .sources = value.sources});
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
    for (auto& region : node.regions) region = clone(*region);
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
