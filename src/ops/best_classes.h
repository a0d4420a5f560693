#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: ranks and scores, both float32 [batch, classes]. Gives the scores of each row's
/// `count` highest ranks, highest first, and their places as int64. Ranks are apart from scores
/// since a softmax rounds small ones to the same zero.
struct BestClasses {
  static constexpr std::string_view kName = "best_classes";
  std::int64_t count;

  /// Whether place a goes before place b. NaN is highest, and of equals the earlier goes first.
  static bool precedes(const float* ranks, std::int64_t a, std::int64_t b) {
    if (ranks[a] > ranks[b] || ranks[a] < ranks[b]) return ranks[a] > ranks[b];
    return std::isnan(ranks[a]) == std::isnan(ranks[b]) ? a < b : std::isnan(ranks[a]);
  }

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
