#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/stop.h"
#include "base/tensor.h"
#include "graph/op.h"

namespace sanderling::ops {

/// A constant map from strings or integers to elements of any type.
class SortedTable {
 public:
  /// Of two equal keys the first counts. Throws unless there is a value for each key.
  SortedTable(Tensor keys, Tensor values, const Stop& stop);

  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }
  std::int64_t size() const { return std::ssize(order_); }
  /// The place in values() for an element of `queries`, which is like keys(), or else -1.
  std::int64_t find(const TensorView& queries, std::int64_t index) const;

 private:
  Tensor keys_;
  Tensor values_;
  Integers order_;  ///< The places of the distinct keys, in ascending order of key.
};

/// Operands: keys; the one value for a key that the table lacks. Gives a value for each key.
struct LookUp {
  static constexpr std::string_view kName = "look_up";
  std::shared_ptr<const SortedTable> table;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
