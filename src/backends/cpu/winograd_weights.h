#pragma once

#include <vector>

#include "backends/cpu/panels.h"
#include "kernels/winograd.h"

namespace sanderling::cpu {

/// A 3 by 3 filter, transformed and packed for kernels/winograd.h.
///
/// Output channels come in bands. A band holds its panels for each point in turn, so a task reads
/// the weights in one stream while one point's inputs stay in the nearest cache.
struct WinogradWeights {
  static constexpr std::int64_t kBandColumns = 64;
  struct Band {
    Range columns;
    std::vector<Panel> panels;  ///< Those of the first point.
    std::int64_t point_bytes;   ///< From a panel to its twin at the next point.
  };

  /// `square` is the side of a square of outputs: 2 or 4.
  WinogradWeights(const Filter& filter, int square, const Target& target);

  int points() const { return (square + 2) * (square + 2); }

  int square;
  std::int64_t inputs;
  kernels::GemmKernels gemm;
  kernels::WinogradKernels transforms;
  std::vector<Band> bands = {};
  std::vector<float> biases;
  Blob blob = {};
};

}  // namespace sanderling::cpu
