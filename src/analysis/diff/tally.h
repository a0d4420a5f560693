/// Adds samples up into a Diff.
#pragma once

#include <sanderling/diff.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/measure.h"

namespace sanderling::diffing {

/// A pair, over all the samples so far.
struct PairTally {
  Pair pair;                         ///< In the first sample.
  std::array<std::string, 2> names;  ///< Of its points.
  std::array<std::string, 2> maker_names;
  PairFacts facts;
  TensorPair report;  ///< With what the first sample alone decides.
  Measure measure = {};
  std::optional<Divergence> finding = {};  ///< From the first sample in which it diverged.
  bool has_spoilt_sample = false;          ///< It diverged in a sample that spoils the set.
};

PairTally begin_tally(const Pairing& pairing, const Pair& pair, PairFacts facts, const Stop& stop);

/// The top classes of the first output that is a row of scores, and the worst error of the outputs.
void add_output(SampleDiff& sample, const Pairing& pairing, const Pair& pair, const Sums& sums,
                const Stop& stop);

/// Fills in the pairs, the ranking and the first divergence. It clears `match` if the outputs
/// differ over all the samples.
void sum_up(const std::vector<PairTally>& tallies, std::optional<double> tolerance, Diff& diff);

}  // namespace sanderling::diffing
