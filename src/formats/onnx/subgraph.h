#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/operator.h"

namespace sanderling::onnx {

using Values = std::vector<Value*>;

/// A graph that is an attribute of a node.
class Subgraph {
 public:
  Subgraph(Operator& op, std::string_view attribute);

  const GraphMessage& message() const { return message_; }
  /// What it reads from outside itself, as values of the node's graph.
  const Values& captures() const { return captures_; }

  /// Adds its nodes with `builder`, to whose graph the given values belong, and returns its
  /// outputs. `expected` tells the types of the first of those, should the file not.
  Values import(Builder& builder, std::span<Value* const> inputs, std::span<Value* const> captures,
                std::span<const Type> expected = {}) const;

 private:
  Operator& op_;
  const GraphMessage& message_;
  std::string path_;
  Values captures_;
};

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

}  // namespace sanderling::onnx
