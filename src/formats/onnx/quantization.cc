#include "formats/onnx/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/limits.h"
#include "base/narrow.h"
#include "formats/decompose.h"
#include "formats/integer_product.h"
#include "formats/logic.h"
#include "graph/elements.h"
#include "ops/dynamic_range.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

using formats::require;

Value* as_float32(Builder& builder, Value* x) {
  return formats::cast(builder, ops::reinterpret(builder, x, nullptr), DType::kFloat32);
}

void check_linear(const Linear& linear, DType dtype) {
  require(is_float(linear.scale->dtype()), "a scale has type {}", to_string(linear.scale->dtype()));
  require(linear.block_size >= 0 && linear.block_size <= kMaxElements, "the block size is {}",
          linear.block_size);
  if (linear.zero_point == nullptr) return;
  require(linear.zero_point->dtype() == dtype, "a tensor of {} has a zero point of {}",
          to_string(dtype), to_string(linear.zero_point->dtype()));
}

/// Gives each index of x's quantised axis the parameter of its block.
Value* repeat_for_blocks(Builder& builder, Value* parameter, Value* x, const Linear& linear) {
  const int axis = linear.axis;
  const Dim length = ops::axis_sizes(x)[axis];
  Dims blocks = x->shape();
  blocks[axis] = ceil_divide(blocks[axis], linear.block_size);
  formats::require_rank(parameter, x->rank(), "parameters of blocks");
  // This reshape rejects parameters of another size during a run.
  Dims expected = ops::axis_sizes(x);
  expected[axis] = ceil_divide(length, linear.block_size);
  require(may_be_equal(parameter->shape(), blocks), "parameters of shape {} do not fit blocks {}",
          to_string(parameter->shape()), to_string(blocks));
  expected.insert(expected.begin() + axis + 1, 1);
  parameter = builder.add(ops::Reshape{}, {parameter, ops::sizes(builder, x, expected)});
  expected[axis + 1] = minimum(length, linear.block_size);
  parameter = builder.add(ops::Expand{}, {parameter, ops::sizes(builder, x, expected)});
  expected[axis] = expected[axis] * expected[axis + 1];
  expected.erase(expected.begin() + axis + 1);
  parameter = builder.add(ops::Reshape{}, {parameter, ops::sizes(builder, x, expected)});
  return builder.add(ops::Slice{},
                     {parameter, ops::integers(builder, {0}), ops::sizes(builder, x, {length}),
                      ops::integers(builder, {axis}), ops::integers(builder, {1})});
}

/// A scale or a zero point as `dtype`, in a shape that broadcasts to that of x.
Value* spread_over(Builder& builder, Value* parameter, Value* x, const Linear& linear,
                   DType dtype = DType::kFloat32) {
  if (parameter == nullptr) return nullptr;
  parameter = formats::cast(builder, parameter, dtype);
  if (is_single(parameter)) return ops::reshape(builder, parameter, {});
  require(linear.axis < x->rank(), "a tensor of shape {} has several scales",
          to_string(x->shape()));
  if (linear.block_size > 0) return repeat_for_blocks(builder, parameter, x, linear);
  Dims shape(x->rank() - linear.axis, 1);
  shape[0] = ops::axis_sizes(x)[linear.axis];
  return builder.add(ops::Reshape{}, {parameter, ops::sizes(builder, x, std::move(shape))});
}

}  // namespace

Linear read_linear(const Operator& op, int index, int axis) {
  return {op.input(index), op.optional_input(index + 1), axis};
}

bool is_single(const Value* parameter) { return product(parameter->shape()) == 1; }

std::optional<Encoding> fixed_encoding(const Operator& op, const Linear& linear, DType dtype) {
  check_linear(linear, dtype);
  const Tensor* scales = linear.scale->constant();
  const bool has_zero_point = linear.zero_point != nullptr;
  if (!is_integer(dtype) || !scales || scales->size() == 0) return std::nullopt;
  if (has_zero_point && !linear.zero_point->constant()) return std::nullopt;
  op.budget().charge(scales->bytes().size());
  Quantization quantization{.axis = linear.axis, .block_size = linear.block_size};
  const bool may_be_negative = linear.block_size > 0 && scales->size() > 1;
  quantization.scales.reserve(scales->size());
  for (const double scale : Reader(*scales).reals()) {
    if (!std::isfinite(scale) || (scale < 0 && !may_be_negative)) return std::nullopt;
    quantization.scales.push_back(static_cast<float>(scale));
  }
  Integers zero_points = {0};
  if (has_zero_point) {
    op.budget().charge(linear.zero_point->constant()->bytes().size());
    zero_points = Reader(*linear.zero_point->constant()).integers();
  }
  if (zero_points.size() == 1) zero_points.resize(scales->size(), Integers(zero_points)[0]);
  quantization.zero_points.assign(zero_points.begin(), zero_points.end());
  return Encoding::quantized(dtype, std::move(quantization));
}

Value* dequantize(const Operator& op, Value* x, const Linear& linear) {
  using enum ops::Binary::Function;
  Builder& builder = op.builder();
  if (const std::optional<Encoding> encoding = fixed_encoding(op, linear, x->dtype())) {
    return builder.add(ops::Dequantize{}, {ops::reinterpret(builder, x, encoding->quantization)});
  }
  Value* steps = as_float32(builder, x);
  if (Value* zero_point = spread_over(builder, linear.zero_point, x, linear)) {
    steps = ops::binary(builder, kSubtract, steps, zero_point);
  }
  return ops::binary(builder, kMultiply, steps, spread_over(builder, linear.scale, x, linear));
}

Value* quantize(const Operator& op, Value* x, const Linear& linear, DType dtype, DType precision,
                bool saturate) {
  Builder& builder = op.builder();
  x = formats::cast(builder, x, precision);
  const std::optional<Encoding> encoding = fixed_encoding(op, linear, dtype);
  if (encoding && precision == DType::kFloat32) return ops::quantize(builder, x, *encoding);
  Value* steps = ops::binary(builder, ops::Binary::Function::kDivide, x,
                             spread_over(builder, linear.scale, x, linear, precision));
  return store_steps(builder, as_float32(builder, steps),
                     spread_over(builder, linear.zero_point, x, linear), dtype, saturate);
}

Value* store_steps(Builder& builder, Value* steps, Value* zero_point, DType dtype, bool saturate) {
  require(is_integer(dtype) || is_narrow_float(dtype), "{} cannot be quantised", to_string(dtype));
  if (zero_point != nullptr) {
    if (is_integer(dtype)) steps = formats::unary(builder, ops::Unary::Function::kRound, steps);
    steps =
        ops::binary(builder, ops::Binary::Function::kAdd, steps, as_float32(builder, zero_point));
  }
  if (is_integer(dtype)) {
    return ops::reinterpret(builder, ops::quantize(builder, steps, formats::unit_encoding(dtype)),
                            nullptr);
  }
  return saturate ? saturating_cast(builder, steps, dtype) : formats::cast(builder, steps, dtype);
}

Value* saturating_cast(Builder& builder, Value* x, DType dtype) {
  if (x->dtype() == dtype) return x;
  if (x->dtype() != DType::kFloat64) x = as_float32(builder, x);
  const auto largest = static_cast<float>(largest_narrow_float(dtype));
  return formats::cast(builder, ops::clamp(builder, x, -largest, largest), dtype);
}

DynamicBytes quantize_dynamically(Builder& builder, Value* x) {
  const std::vector<Value*> outputs = builder.add_node(ops::QuantizeByRange{}, {x});
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace sanderling::onnx
