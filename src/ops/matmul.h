#pragma once

#include <string_view>

#include "ops/epilogue.h"

namespace sanderling::ops {

/// Matrix product over the last two axes. The other axes broadcast as in NumPy.
///
/// Operands: a and b, of rank 2 or more; optionally a bias for each column; then the epilogue's.
/// See product.h for the types they may have.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  bool transpose_b = false;  ///< b is [..., columns, depth].
  Epilogue epilogue = {};

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
