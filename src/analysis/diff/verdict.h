/// Decides whether the outputs agree. docs/diff.md gives the rules.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/diff/measure.h"

namespace sanderling::diffing {

/// One pair, in one sample or over all of them.
struct Reading {
  Role role;
  const PairFacts* facts;
  Measure measure;
  bool diverges;
};

/// `tolerance` is the caller's, if there is one. Without an output, every pair counts as one.
bool outputs_agree(std::span<const Reading> readings, std::optional<double> tolerance);

/// Whether one sample is so far off that no number of good ones makes up for it.
bool spoils_the_set(std::span<const Reading> sample, std::optional<double> tolerance);

}  // namespace sanderling::diffing
