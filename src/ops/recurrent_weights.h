/// The operands of a recurrence as plain arrays, since it reads them at every step.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

/// The operand, copied if its elements are not aligned.
Tensor aligned_input(EvalContext& context, int operand);

/// A matrix that multiplies vectors. It is float32, or int8 with one scale or one for each row and
/// no zero point. An int8 matrix rounds each vector to 8 bits over the vector's own range first, as
/// TFLite does: around zero or, if `asymmetric`, from its least element to its greatest.
class RecurrentWeights {
 public:
  static void check(const InferContext& context, int operand);
  RecurrentWeights(EvalContext& context, int operand, bool asymmetric);

  /// Adds the product of x and the rows from `first_row` on to `sums`.
  void accumulate(std::span<const float> x, std::int64_t first_row, std::span<float> sums);

 private:
  /// Fills `steps_`, and gives the size of a step.
  float round_to_steps(std::span<const float> x);

  EvalContext& context_;
  const Tensor matrix_;
  const Quantization* quantization_;
  const bool asymmetric_;
  std::vector<std::int16_t> steps_;
};

}  // namespace sanderling::ops
