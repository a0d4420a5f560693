#include "formats/precision.h"

#include "formats/decompose.h"

namespace sanderling::formats {

Value* widen_float(Builder& builder, Value* x) {
  const bool is_narrow = is_float(x->dtype()) && element_size(x->dtype()) < sizeof(float);
  return is_narrow ? cast(builder, x, DType::kFloat32) : x;
}

Value* as_real(Builder& builder, Value* x) {
  return is_integer(x->dtype()) ? cast(builder, x, DType::kFloat64) : x;
}

Value* log_sum_exp_of_shifted(Builder& builder, Value* x, Value* axes, bool keep_dims) {
  using Binary = ops::Binary::Function;
  using Unary = ops::Unary::Function;
  const auto sum = [&](Value* terms) {
    return builder.add(ops::Reduce{ops::Reduce::Function::kSum, keep_dims}, {terms, axes});
  };
  // The weights that are 1 are summed apart, so that they do not swallow the small ones.
  Value* weights = unary(builder, Unary::kExp, widen_float(builder, x));
  Value* ones = unary(builder, Unary::kFloor, weights);
  Value* excess =
      ops::binary(builder, Binary::kAdd, with_number(builder, Binary::kSubtract, sum(ones), 1),
                  sum(ops::binary(builder, Binary::kSubtract, weights, ones)));
  return cast(builder, unary(builder, Unary::kLog1p, excess), x->dtype());
}

}  // namespace sanderling::formats
