/// What the operators that contain a product of 8-bit operands share.
#pragma once

#include "formats/onnx/quantization.h"

namespace sanderling::onnx {

/// The exact product of two plain 8-bit tensors as real numbers, plus a bias that may be null. The
/// parameters of a may vary between rows, and those of b between columns.
Value* multiply_to_float(Operator& op, Value* a, const Linear& left, Value* b, const Linear& right,
                         Value* bias);

}  // namespace sanderling::onnx
