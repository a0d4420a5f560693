#include "passes/constants.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/widening.h"

namespace sanderling::passes {
namespace {

/// product(x, widen(weights)) = product(x, weights), since weights count by their real values.
Value* take_narrow_weights(Rewriter& rewriter, const Node& node) {
  if (!product_of(node.output())) return nullptr;
  const Value* wide = node.input(1);
  // A half-precision model rounds its dequantised weights, which a float32 product need not.
  const auto halved = made_by<ops::Cast>(narrow_form(wide));
  if (halved && element_size(halved->to) == 2) wide = halved.input();
  Value* weights = narrow_constant(wide);
  if (!weights) return nullptr;
  Node product = node;
  product.inputs[1] = weights;
  return rewriter.add_copy(std::move(product));
}

}  // namespace

void absorb_weights(Graph& graph, const Stop& stop) {
  rewrite(graph, {take_narrow_weights}, stop);
  rewrite(graph, {FoldConstants(graph)}, stop);
}

}  // namespace sanderling::passes
