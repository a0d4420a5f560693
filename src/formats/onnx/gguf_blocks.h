#pragma once

#include <sanderling/tensor.h>

#include <string_view>

#include "graph/builder.h"

namespace sanderling::onnx {

/// The float32 values of a tensor in one of GGUF's block formats, such as "gguf:q4_0". They come
/// from a constant of 8-bit codes, with a scale for each block.
Value* decode_gguf(Builder& builder, std::string_view name, const Tensor& bytes,
                   const Shape& shape);

}  // namespace sanderling::onnx
