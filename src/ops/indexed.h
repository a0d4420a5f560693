/// Reading and writing a tensor at places that other tensors name, as NumPy's `x[i, j]` does.
///
/// There is a tensor of indices for each of the first axes of x. They broadcast to one shape, at
/// each position of which they name a block: all of the axes that remain.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// What becomes of an index outside its axis.
enum class Bounds {
  kCountBack,  ///< A negative one counts from the back. If it is still outside, the run fails.
  kStrict,     ///< The run fails.
  kWrap,       ///< It is taken modulo the size.
  kSkip,       ///< Nothing is written. Only for Put.
};

/// The place in [0, length) that an index names, or -1 if it is to be skipped.
std::int64_t resolve_index(std::int64_t index, std::int64_t length, Bounds bounds);

/// Operands: x, then the indices. Gives the blocks that they name.
struct Take {
  static constexpr std::string_view kName = "take";
  Bounds bounds = Bounds::kCountBack;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x; updates, which have its encoding and the shape that Take would give, or are one
/// element of rank 0; then the indices. Gives x with the updates applied, in row-major order.
struct Put {
  static constexpr std::string_view kName = "put";
  enum class Function { kReplace, kAdd, kMultiply, kMaximum, kMinimum };
  Function function = Function::kReplace;
  Bounds bounds = Bounds::kCountBack;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
