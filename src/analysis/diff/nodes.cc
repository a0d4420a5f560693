#include "analysis/diff/nodes.h"

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/recurrence.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::diffing {

bool is_copy(const Node& node) {
  const Op& op = node.op;
  if (op.as<ops::Cast>()) return is_float(node.output()->dtype());
  return is_quantizer(node) || op.as<ops::Dequantize>() || op.as<ops::Transpose>() ||
         op.as<ops::Reshape>();
}

bool is_movement(const Node& node) {
  return is_copy(node) || node.op.as<ops::Slice>() || node.op.as<ops::Concat>();
}

bool is_quantizer(const Node& node) {
  const Op& op = node.op;
  return op.as<ops::Quantize>() || op.as<ops::Reinterpret>() || op.as<ops::FlipSign>();
}

bool is_product(const Node& node) {
  return node.op.as<ops::Conv>() || node.op.as<ops::MatMul>() || node.op.as<ops::Recurrence>();
}

bool has_fixed_range(const Node& node) {
  using Function = ops::Unary::Function;
  if (const auto* unary = node.op.as<ops::Unary>())
    return unary->function == Function::kSigmoid || unary->function == Function::kTanh;
  return node.op.as<ops::Softmax>() != nullptr;
}

Encoding grid_of(const Value& value) {
  for (const Value* each = &value; each;
       each = each->producer && is_copy(*each->producer) ? each->producer->input(0) : nullptr) {
    if (each->encoding().is_per_tensor()) return each->encoding();
  }
  return value.encoding();
}

}  // namespace sanderling::diffing
