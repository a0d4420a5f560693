// Each operator that computes on 16-bit floats is wrapped in casts, and neighbouring casts cancel.
// The file's own casts keep their rounding.
#include <algorithm>
#include <set>

#include "ops/movement.h"
#include "ops/norm.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using namespace ops;

bool is_half(const Value* x) {
  return x && (x->dtype() == DType::kFloat16 || x->dtype() == DType::kBFloat16);
}

}  // namespace

void widen_halves(Graph& graph, const Stop& stop) {
  std::set<const Value*> narrowed_here;
  const auto wide_form = [&](const Value* x) {
    return narrowed_here.contains(x) ? x->producer->input(0) : nullptr;
  };
  const auto widen = [&](Rewriter& rewriter, const Node& node) -> Value* {
    if (!is_half(node.output()) || !is_half(node.input(0))) return nullptr;
    const bool computes = product_of(node.output()) ||
                          is_any<Unary, Binary, Norm, Pool, Reduce, Resize, Softmax>(node);
    const bool moves = is_any<Concat, Pad, Reshape, Slice, Transpose>(node);
    if (!computes && !(moves && std::ranges::any_of(node.inputs, wide_form))) return nullptr;
    Node wide = node;
    wide.result.reset();
    for (Value*& input : wide.inputs) {
      if (!is_half(input)) continue;
      input =
          wide_form(input) ? wide_form(input) : rewriter.add_glue(Cast{DType::kFloat32}, {input});
    }
    Value* result = rewriter.add_copy(std::move(wide));
    result->origin = node.output()->origin;  // Only it may outlast the casts.
    Value* narrowed = rewriter.add_glue(Cast{node.output()->dtype()}, {result});
    narrowed_here.insert(narrowed);
    return narrowed;
  };
  rewrite(graph, {widen}, stop);
}

}  // namespace sanderling::passes
