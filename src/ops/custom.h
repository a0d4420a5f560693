#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/host.h"

namespace sanderling::ops {

/// An operator of the caller's. Operands: any tensors. Its outputs are not quantised.
struct Custom {
  static constexpr std::string_view kName = "custom";
  static constexpr bool kHasEffects = true;  // For all we know.
  std::shared_ptr<const CustomNode> custom;
  /// What the shape rule gave at load, so that it is asked only once. Fill it with probe().
  std::vector<Type> results;

  /// Asks the shape rule about these operands. Throws NeedsRunTime if it cannot tell yet.
  static std::vector<Type> probe(const CustomNode& custom, std::span<Value* const> operands);
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Throws kOperatorFailed for the exception in flight, which a custom operator threw.
[[noreturn]] void rethrow_as_operator_failure();

}  // namespace sanderling::ops
