#include "formats/onnx/node_order.h"

#include <map>

#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

enum class Visit { kNone, kOpen, kDone };

std::map<std::string_view, std::size_t> index_producers(const std::vector<NodeMessage>& nodes) {
  std::map<std::string_view, std::size_t> producers;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string_view output : nodes[index].outputs) {
      if (!output.empty()) producers.emplace(output, index);
    }
  }
  return producers;
}

}  // namespace

std::vector<const NodeMessage*> sort_nodes(const std::vector<NodeMessage>& nodes) {
  const auto producers = index_producers(nodes);
  std::vector<const NodeMessage*> order;
  std::vector<Visit> visits(nodes.size());
  std::vector<std::size_t> inputs_followed(nodes.size());
  std::vector<std::size_t> stack;  // Not recursion, since a chain of nodes can be very long.
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    if (visits[root] == Visit::kNone) stack.push_back(root);
    while (!stack.empty()) {
      const std::size_t index = stack.back();
      visits[index] = Visit::kOpen;
      if (inputs_followed[index] == nodes[index].inputs.size()) {
        visits[index] = Visit::kDone;
        order.push_back(&nodes[index]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(nodes[index].inputs[inputs_followed[index]++]);
      if (producer == producers.end()) continue;
      formats::require(visits[producer->second] != Visit::kOpen,
                       "the graph has a cycle through tensor '{}'", producer->first);
      if (visits[producer->second] == Visit::kNone) stack.push_back(producer->second);
    }
  }
  return order;
}

}  // namespace sanderling::onnx
