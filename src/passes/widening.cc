#include "passes/widening.h"

#include "ops/gather_real.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/shape.h"
#include "passes/match.h"

namespace sanderling::passes {
namespace {

using namespace ops;

/// Reshapes a constant that is quantised along an axis. Null unless that axis stays whole.
Value* reshape_with_scales(Rewriter& rewriter, const Value* x, const Dims& sizes) {
  Quantization quantization = *x->encoding().quantization;
  if (!x->constant() || !all_constant(sizes) || quantization.block_size != 0) return nullptr;
  const Shape shape = to_shape(sizes);
  const AxisSplit before(x->constant()->shape(), quantization.axis);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const AxisSplit after(shape, axis);
    if (after.outer != before.outer || after.length != before.length) continue;
    quantization.axis = axis;
    return rewriter.constant(reshaped(*x->constant(), shape),
                             std::make_shared<const Quantization>(std::move(quantization)));
  }
  return nullptr;
}

/// What the node does to its first operand, done to x. Null if x's encoding does not allow it.
Value* move_narrow(Rewriter& rewriter, const Node& node, Value* x) {
  if (has_many_scales(x)) {
    if (node.op.as<Reshape>()) return reshape_with_scales(rewriter, x, node.output()->shape());
    const bool can_move = node.op.as<Transpose>() && x->encoding().quantization->block_size == 0;
    return can_move ? rewriter.reapply(node, x) : nullptr;
  }
  if (node.op.as<Pad>() && (!node.input(2) || scalar_value(node.input(2)) == 0)) {
    return rewriter.add(node.op, {x, node.input(1)});
  }
  if (const auto* pool = node.op.as<Pool>()) {
    const bool picks = pool->function == Pool::Function::kMaximum && !node.result;
    return picks && is_ordinary_8_bit(x->encoding()) ? rewriter.reapply(node, x) : nullptr;
  }
  return is_any<Transpose, Reshape, Slice, Gather>(node) ? rewriter.reapply(node, x) : nullptr;
}

/// gather(dequantize(table)) for a table with many scales, and the same with a cast in between.
Value* gather_from_narrow(Rewriter& rewriter, const Node& node) {
  const auto* gather = node.op.as<Gather>();
  if (!gather) return nullptr;
  const auto cast = made_by<Cast>(node.input(0));
  Value* table = narrow_constant(cast ? cast.input() : node.input(0));
  if (!table || !table->type().is_quantized() || !(cast || has_many_scales(table))) return nullptr;
  Value* rows = rewriter.add(GatherReal{*gather}, {table, node.input(1)});
  return cast ? rewriter.reapply(*cast.node, rows) : rows;
}

}  // namespace

Value* narrow_form(const Value* value) {
  if (!value || !value->producer || value->dtype() != DType::kFloat32) return nullptr;
  if (!is_any<Dequantize, Cast>(*value->producer)) return nullptr;
  Value* x = value->producer->input(0);
  // Powers of two have no zero to pad with.
  const bool is_real =
      x->type().is_quantized() || (is_float(x->dtype()) && x->dtype() != DType::kFloat8E8M0FNU);
  return is_real && element_size(x->dtype()) <= 2 ? x : nullptr;
}

Value* narrow_constant(const Value* value) {
  Value* x = narrow_form(value);
  return x && x->constant() ? x : nullptr;
}

Value* defer_widening(Rewriter& rewriter, const Node& node) {
  if (Value* rows = gather_from_narrow(rewriter, node)) return rows;
  Value* x = narrow_form(node.input(0));
  Value* moved = x ? move_narrow(rewriter, node, x) : nullptr;
  return moved ? rewriter.reapply(*node.input(0)->producer, moved) : nullptr;
}

}  // namespace sanderling::passes
