/// Regions, and the counted loop that the formats' loops and scans are all made of.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graph/builder.h"

namespace sanderling::formats {

using Values = std::vector<Value*>;

/// A graph being built as a region of a node that `outer` will add.
struct Region {
  explicit Region(const Builder& outer)
      : graph(std::make_shared<Graph>(outer.graph().provenance)), builder(*graph) {}

  std::shared_ptr<Graph> graph;
  Builder builder;
};

/// x as an optional; x itself if it is one.
Value* as_optional(Builder& builder, Value* x);
/// What x holds if it is an optional, and otherwise x.
Value* content_of(Builder& builder, Value* x);

/// Values of the graph around the loop.
struct LoopOperands {
  Value* count = nullptr;      ///< One int64: the most iterations. Null for no limit.
  Value* condition = nullptr;  ///< One bool: whether to start. Null for true.
  Values carried = {};  ///< Their sizes, and even ranks, may change from one iteration to the next.
  Values invariants = {};
};

/// Values of the body's graph.
struct Iteration {
  Builder& builder;
  Value* index;  ///< An int64 of rank 0.
  Values carried;
  Values invariants;
};

struct LoopResults {
  Values carried;
  /// From a body, tensors. From the loop, a sequence of all of each.
  Values collected;
  /// From a body: one bool, whether to go on. Null for true.
  Value* condition = nullptr;
};

/// `body` adds the nodes of one iteration. It is called again, for a new graph, until the types of
/// the carried values cover those that it gives for them.
LoopResults add_loop(Builder& builder, const LoopOperands& operands,
                     const std::function<LoopResults(const Iteration&)>& body);

std::vector<Type> types_of(std::span<Value* const> values);

}  // namespace sanderling::formats
