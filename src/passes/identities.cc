#include "passes/identities.h"

#include <algorithm>
#include <limits>

#include "graph/elements.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/shapes.h"

namespace sanderling::passes {
namespace {

using namespace ops;

/// Whether a clamp leaves both ends of the encoding's range, and so all of it, as they are.
bool clamps_nothing(const Unary& clamp, const Encoding& encoding) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (!encoding.quantization) return clamp.alpha == -kInfinity && clamp.beta == kInfinity;
  if (!is_ordinary_8_bit(encoding)) return false;
  const IntegerRange range = integer_range(encoding.dtype);
  const auto is_kept = [&](std::int64_t stored) {
    const float real = static_cast<float>(stored - encoding.zero_point()) * encoding.scale();
    const float steps = static_cast<float>(clamp.apply(real)) / encoding.scale();
    return round_and_saturate(steps, encoding.zero_point(), range) == stored;
  };
  return is_kept(range.lowest) && is_kept(range.highest);
}

/// Whether a node whose result has the type of its first operand also has its elements.
bool keeps_elements(const Node& node) {
  const Encoding& encoding = node.output()->encoding();
  if (node.op.as<Pad>()) {
    const auto pads = constant_list(node.input(1));
    return pads && std::ranges::all_of(*pads, [](std::int64_t pad) { return pad == 0; });
  }
  if (node.op.as<Slice>()) {
    const auto steps = constant_list(node.input(4));
    return steps && std::ranges::all_of(*steps, [](std::int64_t step) { return step > 0; });
  }
  if (const auto* transpose = node.op.as<Transpose>()) return is_identity(transpose->permutation);
  if (const auto* unary = node.op.as<Unary>()) {
    return unary->function == Unary::Function::kClamp && clamps_nothing(*unary, encoding);
  }
  if (node.op.as<Resize>())
    return node.input(1) && (!encoding.quantization || is_ordinary_8_bit(encoding));
  if (node.op.as<Quantize>()) return is_ordinary_8_bit(encoding);
  if (node.op.as<Concat>()) return node.inputs.size() == 1;
  return is_any<Reshape, Expand, Cast, Reinterpret>(node);
}

}  // namespace

Value* remove_identity(Rewriter& /*rewriter*/, const Node& node) {
  Value* x = node.input(0);
  const Value* y = node.output();
  const bool same_type = x && x->encoding() == y->encoding() && x->shape() == y->shape();
  return same_type && keeps_elements(node) ? x : nullptr;
}

Value* merge_pair(Rewriter& rewriter, const Node& node) {
  const Node* first = node.input(0) ? node.input(0)->producer : nullptr;
  if (!first || first->op.name() != node.op.name()) return nullptr;
  Value* x = first->input(0);
  if (node.op.as<FlipSign>()) return x;
  if (node.op.as<Reinterpret>()) return rewriter.reapply(node, x);
  return node.op.as<Reshape>() ? reshape_to(rewriter, x, node.output()->shape()) : nullptr;
}

}  // namespace sanderling::passes
