/// Operators that run other graphs.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/stop.h"
#include "graph/graph.h"

namespace sanderling::ops {

/// A type of the kind of `a` that covers both. Any size but a constant that they share is a fresh
/// unknown, so it suits a graph in which their symbols mean nothing.
Type covering_type(const Type& a, const Type& b);

/// Operands: a condition of one bool; then the inputs of both regions. Runs region 0 if the
/// condition holds and region 1 if not, and gives that region's outputs.
struct If {
  static constexpr std::string_view kName = "if";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: the first state. While region 0 gives true for the state, region 1 gives the next
/// state, whose sizes may change where the regions' inputs are dynamic. Gives the last state.
struct Loop {
  static constexpr std::string_view kName = "loop";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a tensor of one element, whose rank need not be known. Gives it with rank 0.
struct SoleElement {
  static constexpr std::string_view kName = "sole_element";
  static constexpr bool kAllocatesOutputs = true;
  DType dtype;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// The part of a graph whose form only a run can tell. Operands: all that it reads. It is built and
/// compiled on first use, and again for other shapes or other elements in the `revealed` operands.
struct Deferred {
  static constexpr std::string_view kName = "deferred";
  static constexpr bool kHasEffects = true;  // It may turn out to.

  /// Gives a graph with an input for each operand. Each Fact has the operand's real shape and, if
  /// it is revealed, its data. A Model makes one such call at a time.
  std::function<std::shared_ptr<Graph>(std::span<const Fact> operands, const Stop& stop)> build;
  std::vector<bool> revealed;
  std::vector<Type> results;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
