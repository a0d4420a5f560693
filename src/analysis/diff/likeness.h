/// A quick estimate of how alike two points are, from a sample of their elements.
#pragma once

#include <limits>

#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

struct Likeness {
  Layout layout = {};  ///< The one under which they are most alike.
  double error = std::numeric_limits<double>::infinity();  ///< As a share of the larger norm.
  double correlation = 0;

  /// 0 for equal points, and above 1 for unrelated ones. A wrong scale or offset keeps it below.
  double unlikeness() const { return error / 2 + (1 - correlation); }
};

Likeness likeness_of(const Point& a, const Point& b);

/// Two points in their likeliest layout. Two outputs of one shape have only one.
Pair pair_up(const Pairing& pairing, int a, int b, Method method);

}  // namespace sanderling::diffing
