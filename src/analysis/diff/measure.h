/// Measures one pair in one sample, and parts its own error from what it inherits.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/diff/side.h"
#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {

/// Runs parallel to the pairs.
std::vector<PairFacts> facts_of(const Pairing& pairing, const std::array<Side, 2>& sides,
                                const Stop& stop);

/// Errors are sums of squares, so that samples add up.
struct Measure {
  Sums sums = {};
  std::optional<double> own = {};
  double inherited = 0;
  double allowed = 0;
  /// Where one side alone is quantised, how many of the other's values lie outside its range.
  std::int64_t saturated = 0;
  std::optional<Interval> finer_values = {};

  Measure& operator+=(const Measure& other);
  /// `earlier` is the largest relative error of the pairs before it.
  bool diverges(double earlier) const;
};

/// One pair's values, from equal inputs where its operators can be run apart.
struct Evidence {
  std::array<Reals, 2> values;  ///< Both are in the order of A's elements.
  Measure measure = {};
  /// The side that was run on the other's inputs, or that could be.
  std::optional<std::size_t> replayed = {};
};

/// Takes the pairs of one sample in order.
class Examiner {
 public:
  Examiner(std::array<Side, 2>& sides, const Pairing& pairing, std::optional<double> tolerance,
           const Stop& stop);

  Evidence examine(int place, const PairFacts& facts);
  /// A pair's values on one side if each pair before it had those of `before`. All are in the order
  /// of A's elements. Empty if the operators refuse them.
  std::optional<Reals> replay(std::size_t side, const Pair& pair,
                              const std::function<Reals(const Pair&)>& before,
                              const std::optional<Swap>& swap = {});
  bool can_replay(std::size_t side, const Pair& pair);

  bool has_one_format() const { return sides_[kA].format() == sides_[kB].format(); }
  const Pairing& pairing() const { return pairing_; }
  const Stop& stop() const { return stop_; }

 private:
  Side::IsGiven is_given(std::size_t side) const;
  std::optional<std::size_t> side_to_replay(const Pair& pair, const PairFacts& facts);
  void isolate(const Pair& pair, Evidence& evidence);
  double operand_norm(const Pair& pair) const;
  double allowed_squares(const Pair& pair, const PairFacts& facts, const Evidence& evidence) const;

  std::array<Side, 2>& sides_;
  const Pairing& pairing_;
  std::optional<double> tolerance_;
  const Stop& stop_;
  std::vector<std::optional<Sums>> sums_;  // By pair, for those examined.
};

}  // namespace sanderling::diffing
