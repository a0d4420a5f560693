#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/loop.h"
#include "formats/onnx/operator.h"

namespace sanderling::onnx {

using formats::add_loop;
using formats::as_optional;
using formats::content_of;
using formats::Iteration;
using formats::LoopOperands;
using formats::LoopResults;
using formats::Region;
using formats::types_of;
using formats::Values;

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

}  // namespace sanderling::onnx
