/// ONNX's linear quantisation. Constant parameters become an Encoding, which passes and tuned
/// kernels understand. Any others become plain arithmetic.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/onnx/operator.h"

namespace sanderling::onnx {

/// real = (stored - zero_point) * scale. `axis` and `block_size` are as in Quantization.
struct Linear {
  Value* scale;
  Value* zero_point = nullptr;
  int axis = 0;
  std::int64_t block_size = 0;
};

/// The scale in input `index`, and the zero point after it.
Linear read_linear(const Operator& op, int index, int axis = 0);
bool is_single(const Value* parameter);

/// Nothing unless the parameters are constants that an Encoding of this type can hold.
std::optional<Encoding> fixed_encoding(const Operator& op, const Linear& linear, DType dtype);

/// The real values of x, as float32. Any quantisation that x has already is set aside.
Value* dequantize(const Operator& op, Value* x, const Linear& linear);
/// Divides x by the scale in the type `precision`, and stores that as in store_steps().
Value* quantize(const Operator& op, Value* x, const Linear& linear, DType dtype,
                DType precision = DType::kFloat32, bool saturate = true);
/// Rounds float32 steps to plain integers by the rounding rule, or to narrow floats. The zero point
/// is null, or broadcasts.
Value* store_steps(Builder& builder, Value* steps, Value* zero_point, DType dtype,
                   bool saturate = true);
/// A cast to a narrow float type that gives its largest value for anything beyond.
Value* saturating_cast(Builder& builder, Value* x, DType dtype);

struct DynamicBytes {
  Value* stored;
  Value* scale;
  Value* zero_point;
};
/// DynamicQuantizeLinear.
DynamicBytes quantize_dynamically(Builder& builder, Value* x);

}  // namespace sanderling::onnx
