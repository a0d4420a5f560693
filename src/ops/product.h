/// The arithmetic that convolution and matrix product share. Operands 0, 1 and 2 are the input, the
/// weights and the bias, in one of two forms.
///
/// Float: the input is float. The weights may be another float type or quantised, and count by
/// their real values. The bias is float.
///
/// Quantised: the input is 8-bit with one scale, the weights are 8-bit with one scale or one for
/// each output channel, and the bias is plain int32, in units of input scale times weight scale.
/// The sum is exact. It is converted to float32, multiplied by requantization_scale() and rounded
/// into the node's result encoding, which is 8-bit with one scale.
#pragma once

#include <cstdint>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

float requantization_scale(const Encoding& input, const Encoding& weights, const Encoding& result,
                           std::int64_t channel);

/// Checks the operands' types and the bias's length. Output channels lie along `channel_axis` of
/// the weights.
void check_product(const InferContext& context, int channel_axis);

/// The operands of a reference product as doubles, which hold quantised sums exactly.
class ReferenceProduct {
 public:
  explicit ReferenceProduct(EvalContext& context);

  /// Adds the bias to a sum of products, and stores it as element `index` of the output.
  void store(std::int64_t index, std::int64_t channel, double sum);

  const Tensor input;
  const Tensor weights;

 private:
  static Tensor to_doubles(EvalContext& context, int operand);

  EvalContext& context_;
  Writer writer_;
  const Tensor bias_;
};

}  // namespace sanderling::ops
