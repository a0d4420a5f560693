// Each operator that works on real values is wrapped in sign flips, and neighbouring flips cancel.
// Those that remain stand at the graph's edges, and around operators that see the raw integers.
#include "ops/build.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/identities.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using namespace ops;

bool is_signed(const Encoding& encoding) {
  return encoding.dtype == DType::kInt8 && encoding.is_per_tensor();
}

/// How many leading operands may change sign without changing the node's real results.
std::size_t flippable_operand_count(const Node& node) {
  if (product_of(node.output())) {
    if (!epilogue_of(node).empty()) return 0;
    return node.input(1)->constant() || !node.input(0)->type().is_quantized() ? 1 : 2;
  }
  if (is_any<Binary, Concat, ShapeOf>(node)) return node.inputs.size();
  // A table stays as the file has it, and the rows taken from it are flipped.
  if (node.op.as<Gather>()) return node.input(0)->constant() ? 0 : 1;
  if (node.op.as<Reinterpret>()) {
    return is_signed(node.input(0)->encoding()) && is_signed(node.output()->encoding()) ? 1 : 0;
  }
  const bool sees_reals = is_any<Unary, Quantize, Pool, Reduce, Softmax, Resize, Transpose, Reshape,
                                 Slice, Expand, Pad>(node);
  return sees_reals ? 1 : 0;
}

/// op(x, ...) = flip(op(flip(x), ...))
Value* wrap_in_flips(Rewriter& rewriter, const Node& node) {
  const std::size_t count = flippable_operand_count(node);
  if (count == 0) return nullptr;
  const auto flip = [&](Value* x) { return rewriter.add_glue(FlipSign{}, {x}); };
  const Encoding& result = node.output()->encoding();
  const auto is_flipped = [&](const Value* x) {
    // Quantize reads int8 as it is.
    return is_signed(x->encoding()) && !node.op.as<Quantize>();
  };
  Node wrapped = node;
  for (std::size_t i = 0; i < count; ++i) {
    if (is_flipped(node.input(i))) wrapped.inputs[i] = flip(node.input(i));
  }
  if (!is_signed(result)) {
    return wrapped.inputs == node.inputs ? nullptr : rewriter.add_copy(std::move(wrapped));
  }
  wrapped.result = FlipSign::flipped(result);
  if (node.op.as<Reinterpret>()) wrapped.op = Reinterpret{wrapped.result->quantization};
  if (node.op.as<Pad>() && node.input(2)) {
    wrapped.inputs[2] = flip(rewriter.add_glue(Reinterpret{result.quantization}, {node.input(2)}));
  }
  return flip(rewriter.add_copy(std::move(wrapped)));
}

/// Quantize and Dequantize take and give either sign, so they need no flip beside them.
Value* merge_flip(Rewriter& rewriter, const Node& node) {
  if (is_any<Quantize, Dequantize>(node)) {
    Value* x = made_by<FlipSign>(node.input(0)).input();
    return x ? rewriter.add(node.op, {x}, node.output()->encoding()) : nullptr;
  }
  Value* x = made_by<Quantize>(sole_use(node.input(0))).input();
  if (!x || !node.op.as<FlipSign>()) return nullptr;
  return rewriter.add(Quantize{}, {x}, node.output()->encoding());
}

/// A Quantize that changes only the sign is a flip, which needs no arithmetic.
Value* recognize_flip(Rewriter& rewriter, const Node& node) {
  if (!node.op.as<Quantize>()) return nullptr;
  const Encoding& from = node.input(0)->encoding();
  if (!is_ordinary_8_bit(from) || FlipSign::flipped(from) != node.output()->encoding()) {
    return nullptr;
  }
  return rewriter.add(FlipSign{}, {node.input(0)});
}

}  // namespace

void make_unsigned(Graph& graph, const Stop& stop) {
  rewrite(graph, {merge_pair, recognize_flip, wrap_in_flips}, stop);
  rewrite(graph, {merge_pair, merge_flip}, stop);
}

}  // namespace sanderling::passes
