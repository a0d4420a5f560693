#include "formats/onnx/link.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

using NameSet = std::unordered_set<std::string_view>;

enum class Visit { kNone, kOpen, kDone };

auto index_producers(const std::vector<NodeMessage>& nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string_view output : nodes[index].outputs) {
      if (!output.empty()) producers.emplace(output, index);
    }
  }
  return producers;
}

/// Counts through the node's inputs and then its captures.
std::string_view name_read(const NodeMessage& node, std::size_t index) {
  const std::size_t inputs = node.inputs.size();
  return index < inputs ? node.inputs[index] : node.captures[index - inputs];
}

std::vector<NodeMessage> sorted(std::vector<NodeMessage> nodes) {
  const auto producers = index_producers(nodes);
  std::vector<NodeMessage> order;
  order.reserve(nodes.size());
  std::vector<Visit> visits(nodes.size());
  std::vector<std::size_t> followed(nodes.size());
  std::vector<std::size_t> stack;  // Not recursion, since a chain of nodes can be very long.
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    if (visits[root] == Visit::kNone) stack.push_back(root);
    while (!stack.empty()) {
      const std::size_t index = stack.back();
      visits[index] = Visit::kOpen;
      if (followed[index] == nodes[index].inputs.size() + nodes[index].captures.size()) {
        visits[index] = Visit::kDone;
        order.push_back(std::move(nodes[index]));
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(name_read(nodes[index], followed[index]++));
      if (producer == producers.end()) continue;
      formats::require(visits[producer->second] != Visit::kOpen,
                       "the graph has a cycle through tensor '{}'", producer->first);
      if (visits[producer->second] == Visit::kNone) stack.push_back(producer->second);
    }
  }
  return order;
}

void link_subgraphs(NodeMessage& node) {
  std::set<std::string_view> captures;
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    link(*attribute.graph);
    captures.insert(attribute.graph->captures.begin(), attribute.graph->captures.end());
  }
  node.captures.assign(captures.begin(), captures.end());
}

NameSet names_defined(const GraphMessage& graph) {
  NameSet names;
  for (const Port& port : graph.inputs) names.insert(port.name);
  for (const TensorMessage& tensor : graph.initializers) names.insert(tensor.name);
  for (const auto& tensor : graph.sparse_initializers) names.insert(tensor.values.name);
  for (const NodeMessage& node : graph.nodes)
    names.insert(node.outputs.begin(), node.outputs.end());
  return names;
}

}  // namespace

void link(GraphMessage& graph) {
  const NameSet defined = names_defined(graph);
  NameSet used;
  const auto use = [&](std::string_view name) {
    if (name.empty() || !used.insert(name).second) return;
    if (!defined.contains(name)) graph.captures.push_back(name);
  };
  for (NodeMessage& node : graph.nodes) {
    link_subgraphs(node);
    for (const std::string_view name : node.inputs) use(name);
    for (const std::string_view name : node.captures) use(name);
  }
  for (const Port& port : graph.outputs) use(port.name);
  for (NodeMessage& node : graph.nodes) {
    for (const std::string_view name : node.outputs)
      node.used_outputs.push_back(used.contains(name));
  }
  graph.nodes = sorted(std::move(graph.nodes));
}

}  // namespace sanderling::onnx
