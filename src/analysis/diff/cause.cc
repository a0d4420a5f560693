#include "analysis/diff/cause.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sanderling::diffing {
namespace {

Finding blame_swapped_outputs(const Inquiry& inquiry) {
  if (inquiry.pair.role != Role::kOutput) return std::nullopt;
  const Stop& stop = inquiry.examiner.stop();
  const double error = std::min(inquiry.evidence.measure.sums.relative_error(), 1.0);
  for (const Pair& other : inquiry.pairing.pairs()) {
    if (other.role != Role::kOutput || &other == &inquiry.pair) continue;
    const auto agrees = [&](const Pair& in_a, const Pair& in_b) {
      const Sums sums =
          Sums::of(inquiry.pairing.reals(kA, in_a, stop), inquiry.pairing.reals(kB, in_b, stop));
      return std::pow(sums.relative_error() / error, 2) < kMostUnexplained;
    };
    if (!agrees(inquiry.pair, other) || !agrees(other, inquiry.pair)) continue;
    return inquiry.blame(
        "swapped_outputs",
        fmt::format("Two outputs have changed places: A's '{}' agrees with B's '{}'. If that is "
                    "meant, pair them by hand.",
                    inquiry.point(kA).name, inquiry.pairing.point(kB, other).name));
  }
  return std::nullopt;
}

Finding blame_padding(const Inquiry& inquiry) {
  if (!inquiry.has_two_models() || !inquiry.makeups.paddings_differ()) return std::nullopt;
  const Padding& a = inquiry.makeups[kA].padding;
  const Padding& b = inquiry.makeups[kB].padding;
  return inquiry.blame("padding",
                       fmt::format("The padding differs: over all axes, A adds {} before and {} "
                                   "after, and B adds {} and {}.",
                                   a.before, a.after, b.before, b.after),
                       a.point, b.point);
}

Finding blame_shape(const Inquiry& inquiry) {
  if (inquiry.pairing.have_one_size(inquiry.pair)) return std::nullopt;
  if (Finding finding = blame_padding(inquiry)) return finding;
  return inquiry.blame("shape",
                       fmt::format("The shapes differ: {} in A, {} in B.",
                                   sanderling::to_string(inquiry.point(kA).tensor.shape()),
                                   sanderling::to_string(inquiry.point(kB).tensor.shape())));
}

Finding blame_not_finite(const Inquiry& inquiry) {
  if (!std::isinf(inquiry.error)) return std::nullopt;
  const auto count = [&](std::size_t side) {
    return std::ranges::count_if(inquiry.evidence.values[side],
                                 [](double x) { return !std::isfinite(x); });
  };
  return inquiry.blame("not_finite", fmt::format("NaNs or infinities arise: {} in A, {} in B.",
                                                 count(kA), count(kB)));
}

Finding blame_input(const Inquiry& inquiry) {
  if (inquiry.pair.role != Role::kInput) return std::nullopt;
  return inquiry.blame("input",
                       "The inputs differ before any operator runs. For images, compare how the "
                       "two sides resize and crop.");
}

Finding blame_weights(const Inquiry& inquiry) {
  const Makeup& a = inquiry.makeups[kA];
  const Makeup& b = inquiry.makeups[kB];
  if (a.has_unscaled_weights != b.has_unscaled_weights || !inquiry.makeups.weights_differ())
    return std::nullopt;
  const double change = std::abs(a.all_weights.magnitude - b.all_weights.magnitude);
  if (a.of_weights != b.of_weights && change < std::max(a.weight_rounding(), b.weight_rounding()))
    return std::nullopt;
  const auto owner = [&](std::size_t side) {
    const Weight* weight = inquiry.makeups.lone_weight(side);
    return weight ? weight->point : kNone;
  };
  return inquiry.blame("weights",
                       fmt::format("The weights differ: A's add up to {:.6g} and B's to {:.6g}, "
                                   "and their magnitudes to {:.6g} and {:.6g}.",
                                   a.all_weights.sum, b.all_weights.sum, a.all_weights.magnitude,
                                   b.all_weights.magnitude),
                       owner(kA), owner(kB));
}

/// Weights that differ prove little where a converter has folded operators together.
Finding blame_weights_or_activation(const Inquiry& inquiry) {
  // Folding changes a weight's magnitude by more than this share.
  constexpr double kSlightChange = 0.03;
  if (!inquiry.has_two_models()) return std::nullopt;
  const Makeups& makeups = inquiry.makeups;
  // An error within twice what quantising explains is more of the same.
  if (makeups[kA].precision() != makeups[kB].precision() &&
      inquiry.error < 4 * inquiry.evidence.measure.allowed)
    return blame_weights(inquiry);
  for (const std::size_t side : {kB, kA}) {
    if (Finding finding = blame_swapped_activation(inquiry, side)) return finding;
  }
  Finding weights = blame_weights(inquiry);
  if (weights && (makeups.are_comparable() || makeups.has_altered_weight(kSlightChange)))
    return weights;
  // A recurrence hides the activations that its twin spells out.
  if (makeups[kA].has_recurrence == makeups[kB].has_recurrence) {
    if (Finding finding = blame_lone_activation(inquiry)) return finding;
  }
  if (weights || !makeups.are_comparable() || !makeups.weights_are_moved() ||
      !inquiry.examiner.has_one_format())
    return weights;
  return inquiry.blame("weights", "The weights are the same numbers, but in another order.");
}

}  // namespace

Divergence explain(const Inquiry& inquiry) {
  for (const auto test :
       {blame_swapped_outputs, blame_shape, blame_not_finite, blame_range, blame_padding,
        blame_normalization, blame_input, blame_weights_or_activation, blame_quantization}) {
    if (Finding finding = test(inquiry)) return *finding;
  }
  return inquiry.blame("operator",
                       "Given the same inputs, the two sides compute different values.");
}

}  // namespace sanderling::diffing
