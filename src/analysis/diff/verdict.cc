#include "analysis/diff/verdict.h"

#include <algorithm>

#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {
namespace {

/// How many times its tolerance an own error must be, to be more than an unlucky rounding.
constexpr double kGross = 3;

struct Rounding {
  Precision coarsest = Precision::kExact;
  Precision one_sided = Precision::kExact;  ///< The coarsest that one side has and its twin lacks.
};

Rounding rounding_in(std::span<const Reading> readings) {
  Rounding rounding;
  for (const Reading& reading : readings) {
    const Makeup& a = reading.facts->makeups[kA];
    const Makeup& b = reading.facts->makeups[kB];
    const Precision apart = reading.facts->precision;
    rounding.coarsest = std::max({rounding.coarsest, apart, a.of_values, b.of_values});
    if (a.precision() != b.precision() && apart > Precision::kFloat32 && !reading.facts->stands_out)
      rounding.one_sided = std::max(rounding.one_sided, apart);
  }
  return rounding;
}

/// `is_clean` lets rounding add up over the whole model.
bool are_within_bounds(std::span<const Reading> readings, std::optional<double> tolerance,
                       bool is_clean) {
  const Rounding rounding = rounding_in(readings);
  const double most_unequal = stretch_tolerance(is_clean ? rounding.coarsest : rounding.one_sided);
  const double added_up = is_clean ? model_tolerance(rounding.coarsest) : most_unequal;
  const bool has_output = std::ranges::count(readings, Role::kOutput, &Reading::role) > 0;
  if (!has_output && !is_clean) return false;
  return std::ranges::all_of(readings, [&](const Reading& reading) {
    const Sums& sums = reading.measure.sums;
    if (has_output && reading.role != Role::kOutput) return true;
    if (reading.facts->is_discrete) return sums.unequal_share() <= tolerance.value_or(most_unequal);
    return sums.relative_error() <=
           tolerance.value_or(std::max(sums.relative(reading.measure.allowed), added_up));
  });
}

bool diverges_grossly(const Reading& reading) {
  const Measure& measure = reading.measure;
  return reading.diverges && (!measure.own || *measure.own > kGross * kGross * measure.allowed);
}

}  // namespace

bool outputs_agree(std::span<const Reading> readings, std::optional<double> tolerance) {
  return are_within_bounds(readings, tolerance, std::ranges::none_of(readings, &Reading::diverges));
}

bool spoils_the_set(std::span<const Reading> sample, std::optional<double> tolerance) {
  if (outputs_agree(sample, tolerance)) return false;
  if (tolerance || rounding_in(sample).coarsest <= Precision::kFloat32) return true;
  // With narrow numbers, rounding alone tips a few close samples of any large set.
  return std::ranges::any_of(sample, diverges_grossly) &&
         !are_within_bounds(sample, tolerance, true);
}

}  // namespace sanderling::diffing
