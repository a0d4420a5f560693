/// Products of a float32 input and quantised weights. As LiteRT does, they first quantise each row
/// of a matrix, or each image, to 8 bits by its own range.
#pragma once

#include "graph/builder.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace sanderling::tflite {

/// Whether a product of these two has that form.
bool is_dynamic_range(const Value* x, const Value* weights);

/// The bias may be null. An asymmetric range has a zero point, and so up to twice the precision.
Value* dynamic_range_matmul(Builder& builder, const ops::MatMul& matmul, Value* x, Value* weights,
                            Value* bias, bool asymmetric);
Value* dynamic_range_conv(Builder& builder, ops::Conv conv, Value* x, Value* weights, Value* bias,
                          bool asymmetric);

}  // namespace sanderling::tflite
