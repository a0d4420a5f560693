/// The one way to change a graph. A rule says what a node's output equals; rewrite() does the rest:
///
/// - It checks that the types agree, forwards the uses and removes what is no longer used.
/// - It gives the source operators of all that it removes to the replacement, unless a new node
///   already has them. So a node that only moves keeps its own, and no rule can forget any.
/// - It hands each Origin on to the replacement, and across relabelings in both directions.
/// - It shares equal relabelings of one value, so rules may add glue freely.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/stop.h"
#include "graph/builder.h"

namespace sanderling {

/// What a rule builds with. Nodes from add() stand for the source operators of the rule's node.
class Rewriter : public Builder {
 public:
  /// Adds an edited copy of a node, which keeps that node's source operators.
  Value* add_copy(Node copy);
  /// Adds a copy of `node` that takes x as its first operand.
  Value* reapply(const Node& node, Value* x);

  /// Asks for memory for a constant that the rule derives. A refused rule must give up: one weight
  /// used by many nodes, or a size that a file merely declares, would otherwise cost without bound.
  bool afford(std::int64_t bytes);

  const Stop& stop() const { return stop_; }

 protected:
  Rewriter(Graph& graph, std::int64_t& spare_bytes, const Stop& stop)
      : Builder(graph), spare_bytes_(spare_bytes), stop_(stop) {}

  std::int64_t& spare_bytes_;  ///< Shared with the graph's regions.

 private:
  const Stop& stop_;
};

/// The bytes of new constants that one pass may make, in proportion to the imported ones.
std::int64_t constant_allowance(const Graph& graph);

/// Looks at a node with one ranked tensor for output and no effects, and at what leads to it. It
/// returns a value to use in place of that output, or null. What else it builds is discarded.
using Rule = std::function<Value*(Rewriter& rewriter, const Node& node)>;

/// Offers each node of the graph and its regions, producers first, to each rule in turn, until none
/// applies. New nodes are offered too. A budget in proportion to the graph's size ends rules that
/// would never settle, and leaves a valid graph.
void rewrite(Graph& graph, const std::vector<Rule>& rules, const Stop& stop);

}  // namespace sanderling
