/// Elementwise operators fused behind a convolution or a matrix product. Passes add them.
#pragma once

#include <variant>
#include <vector>

#include "graph/type.h"
#include "ops/elementwise.h"

namespace sanderling::ops {

/// Adds the node's operand `input`, which has the shape of the result.
struct AddOperand {
  int input;
};

struct EpilogueStep {
  std::variant<Unary, AddOperand> operation;
  /// Each step rounds into its own encoding, as it did before it was fused. All have one dtype.
  Encoding result;
};

using Epilogue = std::vector<EpilogueStep>;

/// Checks the steps against the product's type, and adds the node's output.
void infer_epilogue(InferContext& context, const Epilogue& epilogue, Type product);
/// Applies the steps in place to the output, which holds the product.
void apply_epilogue(EvalContext& context, const Epilogue& epilogue);

}  // namespace sanderling::ops
