#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Non-maximum suppression: picks boxes from the best score down, and passes over those that
/// overlap a picked one. The overlap of two boxes is their intersection over their union. Of equal
/// scores, the earlier box comes first.
///
/// Operands, all float32 but the count: boxes [batch, n, 4], as two opposite corners; scores
/// [batch, classes, n]; the most boxes to pick for a class; the bound on overlaps; and optionally
/// the bound on scores, and a sigma. With a sigma above zero, an overlap within the bound scales
/// the score by exp(-overlap^2 / (2 sigma)).
///
/// Gives the picked boxes' places, as int64, and their scores. Both are
/// [batch, classes, min(most, n)], and are filled up with -1 and with minus infinity.
struct Suppress {
  static constexpr std::string_view kName = "suppress";
  enum Operand { kBoxes, kScores, kMost, kOverlapBound, kScoreBound, kSigma };
  /// Whether a box that just meets a bound is kept.
  bool keeps_equal_overlap = true;
  bool keeps_equal_score = false;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
