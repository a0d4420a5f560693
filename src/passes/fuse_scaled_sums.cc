#include "ops/cast.h"
#include "ops/dynamic_range.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using enum ops::Binary::Function;

/// Whether it broadcasts against x as one row of a length that is known.
bool is_row_of(const Value* list, const Value* x) {
  const Dim& length = x->shape().back();
  return list->rank() >= 1 && list->rank() <= x->rank() && length.is_constant() &&
         list->shape().back() == length && product(list->shape()) == length;
}

/// float32(sums - offsets) * scales
Value* fuse_scales(Rewriter& rewriter, const Node& node) {
  return either_order(made_by(kMultiply, node.output()), [&](Value* x, Value* scales) -> Value* {
    Value* sums = made_by<ops::Cast>(sole_use(x)).input();
    if (!sums || sums->encoding() != Encoding{DType::kInt32} || sums->rank() == 0 ||
        x->dtype() != DType::kFloat32 || node.output()->dtype() != DType::kFloat32) {
      return nullptr;
    }
    const bool is_single = scales->rank() <= x->rank() && product(scales->shape()) == 1;
    if (scales->dtype() != DType::kFloat32 || !(is_single || is_row_of(scales, x))) return nullptr;
    const auto difference = made_by(kSubtract, sole_use(sums));
    if (!difference || difference.input(0)->shape() != x->shape() ||
        !is_row_of(difference.input(1), x)) {
      return rewriter.add(ops::ScaleSums{}, {sums, scales});
    }
    return rewriter.add(ops::ScaleSums{}, {difference.input(0), scales, difference.input(1)});
  });
}

Value* fuse_bias(Rewriter& rewriter, const Node& node) {
  return either_order(made_by(kAdd, node.output()), [&](Value* x, Value* bias) -> Value* {
    const auto scaled = made_by<ops::ScaleSums>(sole_use(x));
    if (!scaled || scaled.input(3) || bias->dtype() != DType::kFloat32 ||
        node.output()->dtype() != DType::kFloat32 || !is_row_of(bias, x)) {
      return nullptr;
    }
    return rewriter.add(ops::ScaleSums{},
                        {scaled.input(0), scaled.input(1), scaled.input(2), bias});
  });
}

}  // namespace

void fuse_scaled_sums(Graph& graph, const Stop& stop) {
  rewrite(graph, {fuse_scales, fuse_bias}, stop);
}

}  // namespace sanderling::passes
