#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace sanderling {

/// Adds values and nodes to a graph. Each node is checked and its outputs inferred as it is added,
/// so a graph is valid at every moment; a node that is rejected leaves no trace.
class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph), position_(graph.nodes.end()) {}

  /// Nodes added from now on stand for this operator of the file.
  void begin_source(SourceOperator source);

  /// Adds the graph's next input. -1 in `shape` becomes a symbol.
  Value* input(const Encoding& encoding, const Shape& shape);
  /// The same for the type of a value in another graph. Sizes that are not constant become symbols.
  Value* input(Type type);
  void output(Value* value);
  Value* constant(Tensor data, std::shared_ptr<const Quantization> quantization = nullptr);

  /// Adds a node with one output. See Node::result for `result`.
  Value* add(Op op, std::vector<Value*> inputs, std::optional<Encoding> result = std::nullopt);
  /// Like add(), for a node that stands for no source operator. See Node::sources.
  Value* add_glue(Op op, std::vector<Value*> inputs, std::optional<Encoding> result = std::nullopt);
  /// Adds a node with any number of outputs, or with regions, and returns its outputs.
  std::vector<Value*> add_node(Op op, std::vector<Value*> inputs,
                               std::vector<std::shared_ptr<Graph>> regions = {});

  const Graph& graph() const { return graph_; }

 protected:
  Node& insert(Node node);
  Value* new_value(Fact fact);

  Graph& graph_;
  std::list<Node>::iterator position_;  ///< New nodes go before it.
  Sources sources_ = Sources::kNone;

 private:
  std::int64_t input_axes_ = 0;
};

}  // namespace sanderling
