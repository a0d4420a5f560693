#pragma once

#include <string_view>

#include "ops/movement.h"

namespace sanderling::ops {

/// Operands: a quantised table, which may have any number of scales; indices. Gives, as float32,
/// the real values that the Gather picks, so that no other part of the table is dequantised.
struct GatherReal {
  static constexpr std::string_view kName = "gather_real";
  Gather gather;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
