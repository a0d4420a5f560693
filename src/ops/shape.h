/// Operators that read or change a shape and leave the elements alone.
#pragma once

#include <sanderling/tensor.h>

#include <string_view>

#include "graph/dim.h"
#include "graph/op.h"

namespace sanderling::ops {

/// Operands: any tensors; only their shapes are read. Gives integers computed from those shapes.
/// Inference always knows the result, so it costs nothing in a run.
struct ShapeOf {
  static constexpr std::string_view kName = "shape_of";
  Dims expressions;  ///< Symbol i is axis i, counting through the axes of all operands in turn.
  Shape shape;       ///< Of the result.
  DType dtype = DType::kInt64;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, sizes. One size may be -1, to take what the others leave.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  bool zero_copies = false;  ///< A size of 0 stands for the size of that axis of x.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
