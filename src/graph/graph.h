/// The format-neutral graph, in SSA form. Builder adds to it, and only rewrite() changes it.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/op.h"
#include "graph/provenance.h"
#include "graph/type.h"

namespace sanderling {

struct Graph;
struct Node;
struct Value;

/// The named value of the imported graph that an optimised value holds. That value has the source's
/// name, layout and quantisation.
struct Origin {
  const Value* value = nullptr;
  Permutation permutation = {};  ///< Transposes ours into it. Empty if the layouts are the same.
};

struct Value {
  int id = 0;  ///< Its place in Graph::values.
  Fact fact;
  Node* producer = nullptr;  ///< Null for an input or a constant.
  bool is_input = false;
  int uses = 0;           ///< As an operand of a node or an output of the graph.
  std::string name = {};  ///< In an imported graph, its name in the file, if it has one.
  Origin origin = {};
  Sources sources = Sources::kNone;  ///< Without a producer: the operators folded into it.

  const Type& type() const { return fact.type; }
  const Encoding& encoding() const { return fact.type.encoding; }
  DType dtype() const { return fact.type.dtype(); }
  const Dims& shape() const { return fact.type.shape; }
  int rank() const { return fact.type.rank(); }
  /// Its elements if they are the same in every run, or else null.
  const Tensor* constant() const { return fact.data ? &*fact.data : nullptr; }
};

struct Node {
  Op op;
  std::vector<Value*> inputs;  ///< Null stands for an optional operand left out.
  /// How an operator that computes on real numbers encodes its result; by default, like its first
  /// input. It is what makes such an operator a quantised one.
  std::optional<Encoding> result = {};
  /// Subgraphs. They see only their own inputs: the node passes in all that they use.
  std::vector<std::shared_ptr<Graph>> regions = {};
  std::vector<Value*> outputs = {};
  /// Empty for glue: a node that only adapts a layout or an encoding, and should cancel.
  Sources sources = Sources::kNone;

  /// Null if left out.
  Value* input(std::size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Value* output() const { return outputs.front(); }
};

struct Graph {
  explicit Graph(std::shared_ptr<Provenance> provenance) : provenance(std::move(provenance)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::shared_ptr<Provenance> provenance;  ///< Shared by all graphs of a model.
  std::deque<Value> values;
  std::list<Node> nodes;  ///< Each comes after the producers of its inputs.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  const Graph* imported = nullptr;  ///< For a clone, what it was made from.
  std::int64_t imported_bytes = 0;  ///< Its constant_bytes(), which every pass needs.
};

/// Of the graph's constants, and those of its regions.
std::int64_t constant_bytes(const Graph& graph);

/// A copy to optimise, which shares the constants. Its values' origins point into `imported`, and
/// a value that no rewrite has replaced has the id of its twin there.
std::shared_ptr<Graph> clone(const Graph& imported);

/// Whether the node, or any in its regions, has effects.
bool has_effects(const Node& node);

/// Names a node in a message, by its source operators where it has any.
std::string describe(const Graph& graph, const Node& node);

}  // namespace sanderling
