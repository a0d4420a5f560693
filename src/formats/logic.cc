#include "formats/logic.h"

#include "graph/elements.h"
#include "ops/build.h"
#include "ops/quantize.h"

namespace sanderling::formats {
namespace {

Value* without_scale(Builder& builder, Value* x) {
  return x->type().is_quantized() ? builder.add(ops::Dequantize{}, {x}) : x;
}

}  // namespace

Value* compare(Builder& builder, Relation relation, Value* a, Value* b) {
  return builder.add(ops::Compare{relation}, {a, b});
}

Value* compare_with_number(Builder& builder, Relation relation, Value* x, double number) {
  x = without_scale(builder, x);
  return compare(builder, relation, x, ops::scalar(builder, number, x->encoding()));
}

Value* select(Builder& builder, Value* condition, Value* a, Value* b) {
  if (a->encoding() != b->encoding()) {
    a = without_scale(builder, a);
    b = without_scale(builder, b);
  }
  return builder.add(ops::Select{}, {condition, a, b});
}

Value* logical_and(Builder& builder, Value* a, Value* b) {
  return ops::binary(builder, ops::Binary::Function::kBitwiseAnd, a, b);
}

Value* logical_or(Builder& builder, Value* a, Value* b) {
  return ops::binary(builder, ops::Binary::Function::kBitwiseOr, a, b);
}

Value* logical_not(Builder& builder, Value* x) {
  Tensor ones(x->dtype(), {});
  Writer(ones).set_integer(0, -1);
  return ops::binary(builder, ops::Binary::Function::kBitwiseXor, x, builder.constant(ones));
}

}  // namespace sanderling::formats
