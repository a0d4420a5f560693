#pragma once

#include <vector>

#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

/// What one side computes between a pair and the pairs before it.
class Stretch {
 public:
  struct Step {
    const Node* node;
    int point;  ///< The first one that follows from it.
    bool is_on_weights;
  };

  Stretch(const Pairing& pairing, std::size_t side, const Pair& pair);

  /// The pairs before it, as places in the Pairing.
  std::vector<int> boundary() const { return boundary_; }
  /// In the order of the run.
  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<int> boundary_;
  std::vector<Step> steps_;
};

}  // namespace sanderling::diffing
