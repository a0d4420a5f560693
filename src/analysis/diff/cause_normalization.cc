#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/diff/cause.h"
#include "analysis/diff/normalization.h"
#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {
namespace {

/// The relative error within which a fitted map must give the other side's values.
constexpr double kGoodFit = 0.05;

/// The pair that holds the image, if the one in question follows from an input by one product at
/// most.
const Pair* image_pair(const Inquiry& inquiry, std::size_t side) {
  const Pairing& pairing = inquiry.pairing;
  if (inquiry.pair.role == Role::kInput) return &inquiry.pair;
  const std::vector<int> boundary = Stretch(pairing, side, inquiry.pair).boundary();
  if (boundary.size() != 1 || inquiry.makeups[side].products > 1) return nullptr;
  const Pair& before = pairing.pairs()[boundary[0]];
  for (const Point* each = &pairing.point(side, before); each->role != Role::kInput;
       each = &pairing.point(side, each->parents[0])) {
    if (each->parents.size() != 1 || each->products > 0) return nullptr;
  }
  return &before;
}

std::optional<ChannelMap> fit_image(const Inquiry& inquiry, std::size_t side, const Pair& image) {
  const Stop& stop = inquiry.examiner.stop();
  const bool is_image = &image == &inquiry.pair;
  const ImageFunction function = [&](const Reals& pixels) -> std::optional<Reals> {
    stop.check();
    const auto given = [&](const Pair&) { return pixels; };
    std::optional<Reals> result =
        is_image ? pixels : inquiry.examiner.replay(side, inquiry.pair, given);
    if (result) result = clipped(std::move(*result), inquiry.point(1 - side).grid);
    return result;
  };
  const Reals& target = inquiry.evidence.values[1 - side];
  // A wrong scale may have made the error far larger than the target itself.
  const double enough = std::min(kMostUnexplained * inquiry.error,
                                 kGoodFit * kGoodFit * Sums::of(target, target).squares_a);
  return fit_channels(inquiry.pairing.reals(is_image ? side : 1 - side, image, stop),
                      inquiry.pairing.point(kA, image).tensor.shape(), function, target, enough);
}

}  // namespace

Finding blame_normalization(const Inquiry& inquiry) {
  const std::size_t side =
      inquiry.evidence.replayed.value_or(1 - coarser_side(inquiry.point(kA), inquiry.point(kB)));
  const Pair* image = inquiry.evidence.measure.own ? image_pair(inquiry, side) : nullptr;
  const std::optional<ChannelMap> map = image ? fit_image(inquiry, side, *image) : std::nullopt;
  if (!map) return std::nullopt;
  const std::string relation = fmt::format(
      "{} acts as {} would on the image times [{:.3g}] plus [{:.3g}].", letter_of(1 - side),
      letter_of(side), fmt::join(map->scales, ", "), fmt::join(map->offsets, ", "));
  if (!map->reverses)
    return inquiry.blame("normalization", "The normalisation differs: " + relation);
  return inquiry.blame("channel_order", "The channels are in the reverse order, as RGB is to BGR." +
                                            (map->rescales() ? " Beyond that, " + relation : ""));
}

}  // namespace sanderling::diffing
