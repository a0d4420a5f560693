/// Making and using booleans. Both operators broadcast as in NumPy, and follow symbolic contents.
#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: a and b, of one type, or both quantised, in which case their real values count. Gives
/// booleans. NaN is unequal to everything, and in no other relation. Strings have no order.
struct Compare {
  static constexpr std::string_view kName = "compare";
  enum class Relation { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };
  Relation relation;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a condition of booleans; the elements to take where it holds; those to take elsewhere,
/// in the same encoding.
struct Select {
  static constexpr std::string_view kName = "select";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
