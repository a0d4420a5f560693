/// The arithmetic that convolution and matrix product share. Operands 0, 1 and 2 are the input, the
/// weights and the bias, in one of three forms.
///
/// Float: the input is float. The weights may be another float type or quantised, and count by
/// their real values. The bias is float.
///
/// Quantised: the input is 8-bit with one scale, the weights are 8-bit with one scale or one for
/// each output channel, and the bias is plain int32, in units of input scale times weight scale.
/// The sum is exact. It is converted to float32, multiplied by requantization_scale() and rounded
/// into the node's result encoding, which is 8- or 16-bit with one scale. The input may be 16-bit
/// too, and then the weights may be 16-bit and the bias int64.
///
/// Sums: the 8-bit operands of the quantised form, and a result encoding of plain int32. The result
/// is the exact sum of (input - zero point) * (weight - zero point), plus the bias, and wraps
/// around as int32 does. Scales play no part, and there is no epilogue. formats/integer_product.h
/// builds dynamic quantisation on this: after the product come an int32 subtraction that corrects
/// for a zero point computed in the run, a cast to float32, and multiplications by the scales,
/// which a pass makes one ScaleSums.
#pragma once

#include <cstdint>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

float requantization_scale(const Encoding& input, const Encoding& weights, const Encoding& result,
                           std::int64_t channel);

/// Whether a product with this result encoding has the third form.
inline bool gives_sums(const Encoding& result) { return result == Encoding{DType::kInt32}; }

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
