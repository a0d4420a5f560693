#include "passes/shapes.h"

#include <algorithm>

#include "ops/build.h"
#include "ops/shape.h"

namespace sanderling::passes {
namespace {

Value* sizes_from_axes(Rewriter& rewriter, Value* x, Dims shape) {
  for (Dim& size : shape) {
    if (size.is_constant()) continue;
    const auto axis = std::ranges::find(x->shape(), size);
    if (axis == x->shape().end()) return nullptr;
    size = Dim::symbol(axis - x->shape().begin());
  }
  return ops::sizes(rewriter, x, std::move(shape));
}

}  // namespace

Value* sizes_from_inputs(Rewriter& rewriter, const Dims& expressions, const Shape& shape,
                         DType dtype) {
  const std::vector<Value*>& inputs = rewriter.graph().inputs;
  const auto is_tensor = [](const Value* input) { return input->type().is_ranked_tensor(); };
  if (!std::ranges::all_of(expressions, &Dim::is_known)) return nullptr;
  if (!std::ranges::all_of(inputs, is_tensor)) return nullptr;
  return rewriter.add_glue(ops::ShapeOf{expressions, shape, dtype}, inputs);
}

Value* reshape_to(Rewriter& rewriter, Value* x, const Dims& shape) {
  if (x->shape() == shape) return x;
  Value* sizes = sizes_from_axes(rewriter, x, shape);
  if (!sizes) sizes = sizes_from_inputs(rewriter, shape, {std::ssize(shape)}, DType::kInt64);
  if (!sizes) return nullptr;
  Value* reshaped = rewriter.add(ops::Reshape{}, {x, sizes});
  // Inference gives up on a size that might be -1. These are real sizes.
  reshaped->fact.type.shape = shape;
  return reshaped;
}

}  // namespace sanderling::passes
