/// The forms in which IR holds quantised tensors, as the graph's Quantize and Dequantize.
#pragma once

#include <vector>

#include "formats/openvino/operator.h"

namespace sanderling::openvino {

/// Constant parameters, each with a number for every element of the shape that they broadcast to.
struct Parameters {
  /// Nothing unless all are constants that broadcast to x without enlarging it.
  static std::optional<Parameters> read(ModelFile& file, std::span<Value* const> values,
                                        const Value* x);

  Shape shape;  ///< Of the rank of x.
  std::vector<std::vector<float>> lists;
};

/// The real values of stored integers, whose scales and zero points lie in `shape`. Null if no
/// Quantization can say that.
Value* dequantize_weights(Builder& builder, const Tensor& stored, const Shape& shape,
                          Quantization parameters);

/// a * b, if those are NNCF's compressed weights: converted integers, perhaps less their zero
/// points, and their scales. Otherwise null.
Value* match_compressed_weights(Operator& op, Value* a, Value* b);

/// The input for a product with these weights. If they are quantised, and x only picks or joins
/// quantised elements, it is x under one scale that covers them all, as in OpenVINO. Otherwise x.
Value* product_input(Builder& builder, Value* x, Value* weights);

}  // namespace sanderling::openvino
