#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/tensor.h"
#include "graph/op.h"

namespace sanderling::ops {

/// softmax(scale * queries * transpose(keys) + mask) * values, over the last two axes. The other
/// axes broadcast, and so do the scores and the mask. A pass makes it from those parts.
///
/// Operands, all float32: queries, keys and values, of one rank; optionally a mask, of no greater.
struct Attention {
  static constexpr std::string_view kName = "attention";
  float scale;
  /// Transposes each of the first three operands into [..., length, size].
  std::array<Permutation, 3> orders;
  /// Transposes [..., queries, size] into the result.
  Permutation result_order;
  /// A query whose weights are NaN, as when all is masked out, gets weights of 0.
  bool zeroes_nan = false;

  /// Where the elements of real operands lie, in the order of axes of the formula.
  struct Layout {
    Shape batch;  ///< The axes before the last two.
    std::int64_t queries;
    std::int64_t keys;
    std::int64_t key_size;
    std::int64_t value_size;
    std::array<Integers, 5>
        strides;  ///< Of the four operands and the result; 0 where one broadcasts.

    std::int64_t offset(int tensor, std::int64_t matrix) const;
    std::int64_t row_stride(int tensor) const { return strides[tensor][batch.size()]; }
    std::int64_t column_stride(int tensor) const { return strides[tensor].back(); }
  };
  enum Role { kQueries, kKeys, kValues, kMask, kResult };
  Layout layout(std::span<const Shape> operands, const Shape& result) const;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
