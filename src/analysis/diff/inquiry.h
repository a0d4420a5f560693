/// What the tests for a divergence's causes share.
#pragma once

#include <sanderling/diff.h>

#include <optional>
#include <string>

#include "analysis/diff/measure.h"

namespace sanderling::diffing {

/// Empty if a test's cause is not the one.
using Finding = std::optional<Divergence>;

/// An explanation must leave no more than this share of the squared error.
inline constexpr double kMostUnexplained = 1.0 / 16;

/// Into one pair that diverges, in one sample.
struct Inquiry {
  Examiner& examiner;
  int place;
  const Makeups& makeups;
  const Evidence& evidence;
  const Pairing& pairing = examiner.pairing();
  const Pair& pair = pairing.pairs()[place];
  double error = evidence.measure.own.value_or(evidence.measure.sums.squared_error);  ///< Squared.

  const Point& point(std::size_t side) const { return pairing.point(side, pair); }
  bool has_two_models() const { return point(kA).value && point(kB).value; }
  /// The point whose operator computes the pair, behind the copies that have no twin.
  int maker(std::size_t side) const;
  /// Blames the operators of two points. kNone stands for the maker.
  Divergence blame(std::string cause, std::string message, int a = kNone, int b = kNone) const;
};

}  // namespace sanderling::diffing
