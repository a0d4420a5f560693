#pragma once

#include <unordered_map>

#include "graph/builder.h"

namespace sanderling {

/// Builds a graph from nodes of another, which shares its Provenance, and from new ones. A copy is
/// inferred anew, and keeps its names and source operators.
class Copier : public Builder {
 public:
  explicit Copier(Graph& graph) : Builder(graph) {}

  /// Copies made from now on read `twin` in place of `original`.
  void substitute(const Value& original, Value* twin) { twins_[&original] = twin; }
  /// Makes the graph's next input stand for a value.
  Value* input_for(const Value& original);
  /// What stands for a constant, or for a value that has been copied or substituted.
  Value* twin(const Value& original);
  void copy(const Node& node);

 private:
  std::unordered_map<const Value*, Value*> twins_;
};

}  // namespace sanderling
