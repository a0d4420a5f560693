#include "analysis/diff/tolerance.h"

#include <algorithm>
#include <cmath>

namespace sanderling::diffing {
namespace {

double step_of(const Point& point) { return point.grid.is_per_tensor() ? point.grid.scale() : 0; }

}  // namespace

double stretch_tolerance(Precision precision) {
  constexpr std::array kTolerances = {0.0, 1e-4, 5e-3, 3e-2, 6e-2, 0.4};
  return kTolerances[static_cast<std::size_t>(precision)];
}

double model_tolerance(Precision precision) {
  constexpr std::array kTolerances = {0.0, 1e-2, 5e-2, 0.15, 0.3, 0.6};
  return kTolerances[static_cast<std::size_t>(precision)];
}

Precision precision_between(const Makeups& makeups) {
  const Makeup& a = makeups[kA];
  const Makeup& b = makeups[kB];
  const Precision coarsest = std::max(a.precision(), b.precision());
  if (!makeups.are_comparable() || makeups.weights_differ()) return coarsest;
  // Float values that meet integer weights are quantised as they run.
  if (a.of_values < Precision::k8Bits) {
    return a.of_weights >= Precision::k8Bits ? Precision::k8Bits : a.of_values;
  }
  return std::max({Precision::kFloat32, a.of_inner_values, b.of_inner_values});
}

std::size_t coarser_side(const Point& a, const Point& b) {
  return step_of(a) > step_of(b) ? kA : kB;
}

double arithmetic_tolerance(const PairFacts& facts) {
  // What differs in a stretch that stands out is a fault, however little it changes.
  constexpr double kForLikeOperators = 2e-6;
  constexpr double kForUnlikeOperators = 1e-5;
  // Constants that a converter has folded together were rounded, and may nearly cancel.
  constexpr double kForFolding = 10;
  // A recurrence multiplies its gates together, and their errors add.
  constexpr double kForGates = 2;
  const Makeups& makeups = facts.makeups;
  if (facts.stands_out) return makeups.are_comparable() ? kForLikeOperators : kForUnlikeOperators;
  double share = stretch_tolerance(facts.precision) *
                 std::sqrt(std::max({1, makeups[kA].products, makeups[kB].products}));
  if (facts.precision == Precision::kFloat32 && makeups.weights_differ()) share *= kForFolding;
  if (facts.precision > Precision::kFloat32 && (makeups[kA].has_gates() || makeups[kB].has_gates()))
    share *= kForGates;
  return std::min(share, model_tolerance(facts.precision));
}

double rounding_floor(const Point& a, const Point& b, const PairFacts& facts, double operand_norm,
                      double result_norm) {
  constexpr double kFloat32Unit = 2e-7;
  // Rounding errors are in proportion to the operands, which may be this much larger than the
  // result.
  constexpr double kMostCancelled = 1e3;
  if (facts.precision == Precision::kExact) return 0;
  const double floor = kFloat32Unit * std::min(operand_norm, kMostCancelled * result_norm);
  // Other runtimes approximate a sigmoid to within a share of its whole range.
  const bool is_approximated = (!a.value || !b.value) && (facts.makeups[kA].has_fixed_range ||
                                                          facts.makeups[kB].has_fixed_range);
  return is_approximated ? std::max(floor, kFloat32Unit) : floor;
}

double quantization_squares(const Point& a, const Point& b, const Makeups& makeups,
                            const std::array<Reals, 2>& values) {
  constexpr double kMargin = 3;
  const std::size_t side = coarser_side(a, b);
  const Point& coarse = side == kA ? a : b;
  const Reals& finer = values[1 - side];
  double step = step_of(coarse);
  if (step == 0 || finer.size() != values[side].size()) return 0;
  if (step_of(a) != step_of(b) && !makeups[side].has_fixed_range) {
    const Interval interval = interval_of(finer);
    const double span = std::max(interval.highest, 0.0) - std::min(interval.lowest, 0.0);
    step *= std::min(1.0, kSpareRange * span / interval_of(coarse.grid).span());
  }
  // Rounding errors are spread evenly over a step. Zero is on every grid, so the many scores that
  // are nearly zero on both sides excuse no error in the few that are not.
  const double noise = kMargin * step / std::sqrt(12.0);
  double squares = 0;
  for (std::size_t i = 0; i < finer.size(); ++i) {
    const double size = std::max(std::abs(finer[i]), std::abs(values[side][i]));
    squares += std::pow(std::fmin(noise, kMargin * size), 2);
  }
  return squares;
}

}  // namespace sanderling::diffing
