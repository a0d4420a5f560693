#pragma once

#include <sanderling/tensor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: sizes. Gives new floats each time that it runs. They depend on the seed, and on how
/// often the node has run in all of its Model's Sessions.
struct Random {
  static constexpr std::string_view kName = "random";
  static constexpr bool kHasEffects = true;
  enum class Distribution {
    kUniform,  ///< From 0 up to, but not including, 1.
    kNormal,   ///< With mean 0 and deviation 1.
  };
  Distribution distribution;
  DType dtype;
  std::uint64_t seed;
  std::shared_ptr<std::atomic<std::uint64_t>> runs = std::make_shared<std::atomic<std::uint64_t>>();

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
