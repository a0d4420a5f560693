/// Operators that find elements of any type, and give their places as int64.
///
/// Numbers are in ascending order with NaN last, and strings in the order of their bytes.
#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, k. Gives the places along the axis of the k greatest or least elements, the most
/// extreme first. Of equal elements, the earlier comes first.
struct TopK {
  static constexpr std::string_view kName = "top_k";
  int axis;  ///< Not negative.
  bool greatest = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x. Gives a row of coordinates for each element that is not zero, false or empty.
struct NonZero {
  static constexpr std::string_view kName = "non_zero";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, a matrix. Groups its equal rows, and gives three lists: each group's first row,
/// each row's group, and each group's size.
struct Unique {
  static constexpr std::string_view kName = "unique";
  static constexpr bool kAllocatesOutputs = true;
  bool sorted = true;  ///< Else the groups are in the order that they first appear.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
