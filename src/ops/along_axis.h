/// Operators that run along one axis of a tensor. An axis is never negative.
#pragma once

#include <string_view>

#include "ops/reduce.h"

namespace sanderling::ops {

/// Operands: x. Gives the place of the greatest or least element, as int64, and keeps the axis with
/// size 1. NaN neither beats a number nor loses to one.
struct FindExtreme {
  static constexpr std::string_view kName = "find_extreme";
  int axis;
  bool greatest = true;
  bool prefers_last = false;  ///< Among equal elements.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, not quantised. Reduces the elements up to each one, by any function but the mean.
struct Accumulate {
  static constexpr std::string_view kName = "accumulate";
  Reduce::Function function;
  int axis;
  bool exclusive = false;  ///< An element is left out of its own result.
  bool reverse = false;    ///< It starts from the end.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x; ascending boundaries: one list for all of x, or a row for each row of a matrix x.
/// Gives, as int64, how many boundaries each element is not below.
struct Bucketize {
  static constexpr std::string_view kName = "bucketize";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
