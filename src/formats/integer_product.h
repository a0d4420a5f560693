/// Exact int32 sums of products of 8-bit operands, whose zero points a run may compute. See the
/// third form in ops/product.h.
#pragma once

#include "graph/builder.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace sanderling::formats {

/// It stands for x's integers, less x's own zero points, less the offset.
struct IntegerOperand {
  Value* x;  ///< 8-bit and quantised. Its scales play no part.
  /// Null, or plain integers that broadcast against the result. An input's must not vary between
  /// columns or channels, and the weights' must vary only between those, or between matrices.
  Value* offset = nullptr;
};

/// The encoding in which integers stand for themselves.
inline Encoding unit_encoding(DType dtype) { return Encoding::quantized(dtype, 1, 0); }

Value* integer_matmul(Builder& builder, const ops::MatMul& matmul, const IntegerOperand& a,
                      const IntegerOperand& b);
/// If the convolution pads, x's offset must be one element of x's type.
Value* integer_conv(Builder& builder, ops::Conv conv, IntegerOperand x,
                    const IntegerOperand& weights);

/// Takes the padding out of a window, and adds it to x, which is NHWC. A null element is zero.
Value* pad_for_window(Builder& builder, ops::Window& window, Value* x, Value* element = nullptr);

}  // namespace sanderling::formats
