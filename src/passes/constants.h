#pragma once

#include <cstdint>
#include <optional>

#include "graph/rewrite.h"

namespace sanderling::passes {

/// A rule that computes a node whose result is the same in every run. It leaves to the run a node
/// that fails, that would take long, or whose result is much larger than its operands, and all
/// nodes once its results have filled the budget.
class FoldConstants {
 public:
  explicit FoldConstants(std::int64_t budget_bytes) : budget_(budget_bytes) {}
  /// With a budget in proportion to the constants that the graph was imported with.
  explicit FoldConstants(const Graph& graph);
  Value* operator()(Rewriter& rewriter, const Node& node);

 private:
  std::optional<Tensor> compute(const Node& node, const Stop& stop);

  std::int64_t budget_;
};

/// Sizes computed from other sizes are one ShapeOf over the graph's inputs. The tensors that they
/// were read from lose a use, which may let them fuse.
Value* fold_shape_arithmetic(Rewriter& rewriter, const Node& node);

}  // namespace sanderling::passes
