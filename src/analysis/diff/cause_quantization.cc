#include <fmt/format.h>

#include <algorithm>

#include "analysis/diff/cause.h"
#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {
namespace {

std::string range_text(const Inquiry& inquiry, std::size_t side) {
  const Interval range = interval_of(inquiry.point(side).grid);
  const Interval values = interval_of(inquiry.evidence.values[1 - side]);
  return fmt::format(
      "{} quantises to a range of {:.3g} to {:.3g}, and {}'s values lie from {:.3g} to {:.3g}",
      letter_of(side), range.lowest, range.highest, letter_of(1 - side), values.lowest,
      values.highest);
}

Finding blame_range_of(const Inquiry& inquiry, std::size_t side) {
  const Encoding& grid = inquiry.point(side).grid;
  const Encoding& other = inquiry.point(1 - side).grid;
  if (!grid.is_per_tensor()) return std::nullopt;
  const Evidence& evidence = inquiry.evidence;
  const Reals& values = evidence.values[1 - side];
  const double left = Sums::of(clipped(values, grid), evidence.values[side]).squared_error;
  const double half_step = grid.scale() / 2;
  const double rounding = static_cast<double>(values.size()) * half_step * half_step;
  const double span = interval_of(values).span();
  const bool is_wide = kSpareRange * span < interval_of(grid).span() &&
                       (!other.is_per_tensor() || other.scale() <= half_step);
  if (is_wide && left <= rounding + evidence.measure.allowed) {
    return inquiry.blame(
        "coarse_range",
        fmt::format("A range is too wide, so the values get only {:.0f} of its steps: {}. Look for "
                    "outliers or a wrong scale in the calibration data.",
                    span / grid.scale() + 1, range_text(inquiry, side)));
  }
  if (is_wide || left > std::max(evidence.measure.allowed, kMostUnexplained * inquiry.error))
    return std::nullopt;
  return inquiry.blame(
      "saturated_range",
      fmt::format("A range is too narrow, so values saturate: {}. Calibrate with data like these.",
                  range_text(inquiry, side)));
}

}  // namespace

Finding blame_range(const Inquiry& inquiry) {
  const Finding finding = blame_range_of(inquiry, kB);
  return finding ? finding : blame_range_of(inquiry, kA);
}

Finding blame_quantization(const Inquiry& inquiry) {
  const Encoding& a = inquiry.point(kA).grid;
  const Encoding& b = inquiry.point(kB).grid;
  if (a.is_per_tensor() && b.is_per_tensor() && !(a == b)) {
    return inquiry.blame("quantization",
                         fmt::format("The quantisation differs: A has a scale of {:.6g} and a zero "
                                     "point of {}, and B has {:.6g} and {}.",
                                     a.scale(), a.zero_point(), b.scale(), b.zero_point()));
  }
  const Precision in_a = inquiry.makeups[kA].precision();
  const Precision in_b = inquiry.makeups[kB].precision();
  if (in_a == in_b || std::max(in_a, in_b) < Precision::kHalf || !inquiry.has_two_models())
    return std::nullopt;
  return inquiry.blame("quantization",
                       fmt::format("{}'s narrower numbers lose more here than is usual. Try more "
                                   "bits, or a scale for each channel.",
                                   letter_of(in_a > in_b ? kA : kB)));
}

}  // namespace sanderling::diffing
