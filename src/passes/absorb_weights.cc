#include "passes/constants.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/widening.h"

namespace sanderling::passes {
namespace {

/// product(x, widen(weights)) = product(x, weights), since weights count by their real values.
Value* take_narrow_weights(Rewriter& rewriter, const Node& node) {
  Value* weights = product_of(node.output()) ? narrow_constant(node.input(1)) : nullptr;
  if (!weights) return nullptr;
  Node product = node;
  product.inputs[1] = weights;
  return rewriter.add_copy(std::move(product));
}

}  // namespace

void absorb_weights(Graph& graph, const Stop& stop) {
  rewrite(graph, {take_narrow_weights}, stop);
  rewrite(graph, {FoldConstants()}, stop);
}

}  // namespace sanderling::passes
