#include "passes/constants.h"
#include "passes/identities.h"
#include "passes/passes.h"
#include "passes/widening.h"

namespace sanderling::passes {

void simplify(Graph& graph, const Stop& stop) {
  FoldConstants fold(graph);
  const auto fold_but_keep_narrow = [&](Rewriter& rewriter, const Node& node) -> Value* {
    if (narrow_constant(node.output())) return nullptr;
    Value* deferred = narrow_constant(node.input(0)) ? defer_widening(rewriter, node) : nullptr;
    return deferred ? deferred : fold(rewriter, node);
  };
  rewrite(graph, {remove_identity, fold_but_keep_narrow, fold_shape_arithmetic, merge_pair}, stop);
}

}  // namespace sanderling::passes
