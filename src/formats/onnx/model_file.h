#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "formats/imported_model.h"
#include "formats/onnx/messages.h"
#include "formats/onnx/tensors.h"

namespace sanderling::onnx {

/// The node's type, with its domain before it unless that is the standard one.
std::string qualified_type(const NodeMessage& node);
/// The node's own name, or else its first output's.
std::string name_of(const NodeMessage& node);

/// A parsed model, with its functions inlined and its graphs linked. Deferred parts and free
/// resizing import from it again after loading, one at a time.
class ModelFile {
 public:
  ModelFile(const ModelBytes& bytes, const Stop& stop);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;
  ~ModelFile() = default;

  const GraphMessage& graph() const { return graph_; }
  const std::vector<Property>& properties() const { return message_.properties; }
  WeightOverrides& overrides() const { return *bytes_.overrides; }
  TensorLoader& loader() { return loader_; }

  /// The version of a domain that holds for this node.
  std::int64_t version(const NodeMessage& node, std::string_view domain) const;
  /// The caller's implementation of the node's type, or null.
  const CustomOperator* find_custom(const NodeMessage& node) const;

  /// Renews the budgets that keep one import linear in the size of the model.
  void begin_import();
  /// Counts nodes that are about to be imported. A loop's body may be, more than once.
  void charge_nodes(std::size_t count);

 private:
  void check_opsets(const NodeMessage& node) const;

  ModelBytes bytes_;
  ModelMessage message_;
  GraphMessage graph_;
  std::deque<std::string> names_;  // Those that inlining made.
  TensorLoader loader_;
  std::int64_t node_count_ = 0;
  std::int64_t nodes_left_ = 0;
};

/// Calls `visit` for each node of the graph and of its subgraphs.
template <typename Visit>
void for_each_node(const GraphMessage& graph, const Visit& visit) {
  for (const NodeMessage& node : graph.nodes) {
    visit(node);
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) for_each_node(*attribute.graph, visit);
    }
  }
}

}  // namespace sanderling::onnx
