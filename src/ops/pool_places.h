#pragma once

#include <string_view>
#include <vector>

#include "ops/window.h"

namespace sanderling::ops {

/// Operands: x, [batch, channels, spatial axes...]. Gives, as int64, where in all of x each
/// window's first greatest element lies; -1 for a window over nothing but padding.
struct PoolPlaces {
  static constexpr std::string_view kName = "pool_places";
  std::vector<Window> windows;  ///< For each spatial axis, one that has it as its width.
  bool column_major = false;    ///< Counts the spatial axes with the first as the innermost.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
