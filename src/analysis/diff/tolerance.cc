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

double quantization_noise(const Point& a, const Point& b, const Makeups& makeups,
                          const Reals& finer) {
  constexpr double kMargin = 3;
  // A range is set by the largest values of many samples, so one sample spans only a part of it.
  constexpr double kSpareRange = 4;
  const std::size_t side = coarser_side(a, b);
  const Point& coarse = side == kA ? a : b;
  double step = step_of(coarse);
  if (step == 0) return 0;
  if (step_of(a) != step_of(b) && !makeups[side].has_fixed_range) {
    const Interval values = interval_of(finer);
    const double span = std::max(values.highest, 0.0) - std::min(values.lowest, 0.0);
    step *= std::min(1.0, kSpareRange * span / interval_of(coarse.grid).span());
  }
  // Rounding errors are spread evenly over a step.
  return kMargin * step / std::sqrt(12.0);
}

}  // namespace sanderling::diffing
