#include "analysis/diff/cause.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/diff/normalization.h"
#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {
namespace {

using Finding = std::optional<Divergence>;

char side_letter(std::size_t side) { return side == kA ? 'A' : 'B'; }

std::string activation_text(const ops::Unary* activation) {
  if (!activation) return "none";
  const ops::Unary& unary = *activation;
  if (unary.function != ops::Unary::Function::kClamp) return std::string(unary.function_name());
  if (unary.alpha == 0 && !is_ordinary(unary.beta)) return "relu";
  return fmt::format("a clamp to [{:g}, {:g}]", unary.alpha, unary.beta);
}

Reals clipped(Reals reals, const Encoding& grid) {
  if (!grid.is_per_tensor()) return reals;
  const Interval range = interval_of(grid);
  for (double& x : reals) x = std::clamp(x, range.lowest, range.highest);
  return reals;
}

class Inquiry {
 public:
  Inquiry(Examiner& examiner, int place, const PairFacts& facts, const Evidence& evidence)
      : examiner_(examiner),
        pairing_(examiner.pairing()),
        place_(place),
        pair_(pairing_.pairs()[place]),
        makeups_(facts.makeups),
        evidence_(evidence),
        error_(evidence.measure.own.value_or(evidence.measure.sums.squared_error)),
        coarse_(coarser_side(point(kA), point(kB))) {}

  /// The first explanation that holds.
  Divergence conclude() {
    for (const auto check :
         {&Inquiry::shape, &Inquiry::not_finite, &Inquiry::range, &Inquiry::padding,
          &Inquiry::normalization, &Inquiry::input, &Inquiry::constants, &Inquiry::quantization}) {
      if (Finding finding = (this->*check)()) return *finding;
    }
    return blame("operator", "Given the same inputs, the two sides compute different values.");
  }

 private:
  const Point& point(std::size_t side) const { return pairing_.point(side, pair_); }
  bool has_two_models() const { return point(kA).value && point(kB).value; }

  /// Where a point is kNone, it blames the operator that computes the pair.
  Divergence blame(std::string cause, std::string message, int a = kNone, int b = kNone) const {
    return {static_cast<std::size_t>(place_), pairing_.point(kA, a == kNone ? maker(kA) : a).source,
            pairing_.point(kB, b == kNone ? maker(kB) : b).source, std::move(cause),
            std::move(message)};
  }

  /// It looks back through the copies that have no twin.
  int maker(std::size_t side) const {
    int place = pair_.makers[side];
    while (pairing_.point(side, place).is_copy &&
           pairing_.is_free(side, pairing_.point(side, place).parents[0]))
      place = pairing_.point(side, place).parents[0];
    return place;
  }

  /// Whether an explanation that leaves this much error is enough.
  bool explains(double squares) const {
    return squares <= std::max(evidence_.measure.allowed, error_ / 16);
  }

  Finding shape() {
    if (pairing_.have_one_size(pair_)) return std::nullopt;
    if (Finding finding = padding()) return finding;
    return blame("shape", fmt::format("The shapes differ: {} in A, {} in B.",
                                      sanderling::to_string(point(kA).tensor.shape()),
                                      sanderling::to_string(point(kB).tensor.shape())));
  }

  Finding not_finite() {
    if (!std::isinf(error_)) return std::nullopt;
    const auto count = [&](std::size_t side) {
      return std::ranges::count_if(evidence_.values[side],
                                   [](double x) { return !std::isfinite(x); });
    };
    return blame("not_finite",
                 fmt::format("NaNs or infinities arise: {} in A, {} in B.", count(kA), count(kB)));
  }

  std::string range_text(std::size_t side) const {
    const Interval range = interval_of(point(side).grid);
    const Interval values = interval_of(evidence_.values[1 - side]);
    return fmt::format(
        "{} quantises to a range of {:.3g} to {:.3g}, and {}'s values lie from {:.3g} to {:.3g}",
        side_letter(side), range.lowest, range.highest, side_letter(1 - side), values.lowest,
        values.highest);
  }

  /// Whether a side's range is at fault: clipping to it and rounding explain the error.
  Finding range_of(std::size_t side) const {
    const Encoding& grid = point(side).grid;
    const Encoding& other = point(1 - side).grid;
    if (!grid.is_per_tensor()) return std::nullopt;
    const Reals& values = evidence_.values[1 - side];
    const double left = Sums::of(clipped(values, grid), evidence_.values[side]).squared_error;
    const double rounding = static_cast<double>(values.size()) * grid.scale() * grid.scale() / 4;
    const double span = interval_of(values).span();
    const bool is_wide = 4 * span < interval_of(grid).span() &&
                         (!other.is_per_tensor() || 2 * other.scale() <= grid.scale());
    if (is_wide && left <= rounding + evidence_.measure.allowed) {
      return blame(
          "coarse_range",
          fmt::format("A range is too wide, so the values get only {:.0f} of its steps: {}. "
                      "Look for outliers or a wrong scale in the calibration data.",
                      span / grid.scale() + 1, range_text(side)));
    }
    if (is_wide || !explains(left)) return std::nullopt;
    return blame("saturated_range",
                 fmt::format("A range is too narrow, so values saturate: {}. Calibrate with data "
                             "like these.",
                             range_text(side)));
  }

  Finding range() {
    const Finding finding = range_of(kB);
    return finding ? finding : range_of(kA);
  }

  Finding padding() {
    if (!has_two_models() || !makeups_.paddings_differ()) return std::nullopt;
    const Padding& a = makeups_[kA].padding;
    const Padding& b = makeups_[kB].padding;
    return blame("padding",
                 fmt::format("The padding differs: over all axes, A adds {} before and {} after, "
                             "and B adds {} and {}.",
                             a.before, a.after, b.before, b.after),
                 a.point, b.point);
  }

  /// The pair that holds the image, if this one follows from an input by one product at most.
  const Pair* image_pair(std::size_t side) const {
    if (pair_.role == Role::kInput) return &pair_;
    const std::vector<int> boundary = Stretch(pairing_, side, pair_).boundary();
    if (boundary.size() != 1 || makeups_[side].products > 1) return nullptr;
    const Pair& before = pairing_.pairs()[boundary[0]];
    for (const Point* each = &pairing_.point(side, before); each->role != Role::kInput;
         each = &pairing_.point(side, each->parents[0])) {
      if (each->parents.size() != 1 || each->products > 0) return nullptr;
    }
    return &before;
  }

  Finding normalization() {
    const std::size_t side = evidence_.replayed.value_or(1 - coarse_);
    const Pair* image = evidence_.measure.own ? image_pair(side) : nullptr;
    if (!image) return std::nullopt;
    const ImageFunction function = [&](const Reals& pixels) -> std::optional<Reals> {
      examiner_.stop().check();
      std::optional<Reals> result =
          image == &pair_ ? pixels
                          : examiner_.replay(side, pair_, [&](const Pair&) { return pixels; });
      if (result) result = clipped(std::move(*result), point(1 - side).grid);
      return result;
    };
    const Reals& target = evidence_.values[1 - side];
    // The allowance goes by A's norm, which a wrong scale may have made far larger than the
    // target's.
    const double enough = std::min({error_ / 16, Sums::of(target, target).squares_a / 400});
    const std::optional<ChannelMap> map =
        fit_channels(pairing_.reals(image == &pair_ ? side : 1 - side, *image, examiner_.stop()),
                     pairing_.point(kA, *image).tensor.shape(), function, target, enough);
    if (!map) return std::nullopt;
    const std::string relation = fmt::format(
        "{} acts as {} would on the image times [{:.3g}] plus [{:.3g}].", side_letter(1 - side),
        side_letter(side), fmt::join(map->scales, ", "), fmt::join(map->offsets, ", "));
    if (!map->reverses) return blame("normalization", "The normalisation differs: " + relation);
    return blame("channel_order", "The channels are in the reverse order, as RGB is to BGR." +
                                      (map->rescales() ? " Beyond that, " + relation : ""));
  }

  Finding input() {
    if (pair_.role != Role::kInput) return std::nullopt;
    return blame("input",
                 "The inputs differ before any operator runs. For images, compare how "
                 "the two sides resize and crop.");
  }

  /// Weights that differ prove little where a converter has folded operators together.
  Finding constants() {
    if (!has_two_models()) return std::nullopt;
    // An error just beyond what quantising explains is more of the same.
    if (makeups_[kA].precision() != makeups_[kB].precision() &&
        error_ < 4 * evidence_.measure.allowed)
      return weights();
    for (const std::size_t side : {kB, kA}) {
      if (Finding finding = swapped_activation(side)) return finding;
    }
    const bool is_recurrent = makeups_[kA].has_recurrence != makeups_[kB].has_recurrence;
    if (makeups_.are_comparable() || makeups_.has_altered_weight(0.03)) {
      if (Finding finding = weights()) return finding;
    }
    if (Finding finding = is_recurrent ? std::nullopt : activation()) return finding;
    if (Finding finding = weights()) return finding;
    if (!makeups_.are_comparable() || !makeups_.weights_are_moved() || !examiner_.has_one_format())
      return std::nullopt;
    return blame("weights", "The weights are the same numbers, but in another order.");
  }

  /// Among several activations, the one at fault is that whose exchange ends the error.
  Finding swapped_activation(std::size_t side) {
    constexpr std::size_t kMostTried = 8;
    constexpr float kNoLimit = std::numeric_limits<float>::infinity();
    using Function = ops::Unary::Function;
    const std::vector<Activation>& suspects = makeups_[side].activations;
    const std::size_t fewest = makeups_[1 - side].has_recurrence ? 1 : 2;
    if (suspects.size() < fewest || suspects.size() > kMostTried ||
        !examiner_.can_replay(side, pair_))
      return std::nullopt;
    const auto twins = [&](const Pair& x) { return pairing_.reals(1 - side, x, examiner_.stop()); };
    const auto mends = [&](const Activation& suspect, const ops::Unary& other) {
      const auto mended = examiner_.replay(side, pair_, twins, Swap{suspect.node, other});
      return mended && Sums::of(*mended, twins(pair_)).squared_error < error_ / 100;
    };
    std::vector<Activation> others = {{maker(1 - side), nullptr, {Function::kSigmoid}},
                                      {maker(1 - side), nullptr, {Function::kTanh}}};
    if (const Activation* lone = makeups_.lone_activation(1 - side))
      others.insert(others.begin(), *lone);
    for (const Activation& suspect : suspects) {
      if (mends(suspect, {Function::kClamp, -kNoLimit, kNoLimit}))
        return side == kA ? blame_activations(&suspect, nullptr)
                          : blame_activations(nullptr, &suspect);
      for (const Activation& other : others) {
        if (mends(suspect, other.unary))
          return side == kA ? blame_activations(&suspect, &other)
                            : blame_activations(&other, &suspect);
      }
    }
    return std::nullopt;
  }

  Finding weights() {
    const WeightSums& a = makeups_[kA].all_weights;
    const WeightSums& b = makeups_[kB].all_weights;
    if (makeups_[kA].has_unscaled_weights != makeups_[kB].has_unscaled_weights) return std::nullopt;
    const bool is_rounded = makeups_[kA].of_weights != makeups_[kB].of_weights;
    const double rounding =
        std::max(makeups_[kA].weight_rounding(), makeups_[kB].weight_rounding());
    if (!makeups_.weights_differ() ||
        (is_rounded && std::abs(a.magnitude - b.magnitude) < rounding))
      return std::nullopt;
    const auto owner = [&](std::size_t side) {
      const Weight* weight = makeups_.lone_weight(side);
      return weight ? weight->point : kNone;
    };
    return blame(
        "weights",
        fmt::format("The weights differ: A's add up to {:.6g} and B's to {:.6g}, and their "
                    "magnitudes to {:.6g} and {:.6g}.",
                    a.sum, b.sum, a.magnitude, b.magnitude),
        owner(kA), owner(kB));
  }

  /// Where a side that lacks the other's activation would apply it.
  int place_of_missing(std::size_t side, const Activation& other) const {
    const bool comes_first = other.follows != kNone && makeups_[1 - side].arithmetic > 0;
    const int before = comes_first ? pairing_.pairs()[other.follows].makers[side] : maker(side);
    for (const int child : pairing_.point(side, before).children) {
      const Point& next = pairing_.point(side, child);
      const auto is_activation = [](const Node* node) {
        return node->op.as<ops::Unary>() != nullptr;
      };
      const bool is_alone = next.parents.size() == 1 && next.products == 0;
      if (pairing_.is_free(side, child) && is_alone &&
          (next.source.type == "Identity" || std::ranges::any_of(next.nodes, is_activation)))
        return child;
    }
    return before;
  }

  Finding activation() {
    return blame_activations(makeups_.lone_activation(kA), makeups_.lone_activation(kB));
  }

  Finding blame_activations(const Activation* a, const Activation* b) const {
    if (!a && !b) return std::nullopt;
    return blame("activation",
                 fmt::format("The activations differ: A has {} where B has {}.",
                             activation_text(a ? &a->unary : nullptr),
                             activation_text(b ? &b->unary : nullptr)),
                 a ? a->point : place_of_missing(kA, *b), b ? b->point : place_of_missing(kB, *a));
  }

  Finding quantization() {
    const Encoding& a = point(kA).grid;
    const Encoding& b = point(kB).grid;
    if (a.is_per_tensor() && b.is_per_tensor() && !(a == b)) {
      return blame("quantization",
                   fmt::format("The quantisation differs: A has a scale of {:.6g} and a zero point "
                               "of {}, and B has {:.6g} and {}.",
                               a.scale(), a.zero_point(), b.scale(), b.zero_point()));
    }
    const Precision in_a = makeups_[kA].precision();
    const Precision in_b = makeups_[kB].precision();
    if (in_a == in_b || std::max(in_a, in_b) < Precision::kHalf || !has_two_models())
      return std::nullopt;
    return blame("quantization", fmt::format("{}'s narrower numbers lose more here than is usual. "
                                             "Try more bits, or a scale for each channel.",
                                             side_letter(in_a > in_b ? kA : kB)));
  }

  Examiner& examiner_;
  const Pairing& pairing_;
  int place_;
  const Pair& pair_;
  const Makeups& makeups_;
  const Evidence& evidence_;
  double error_;  // As a sum of squares.
  std::size_t coarse_;
};

}  // namespace

Divergence explain(Examiner& examiner, int pair, const PairFacts& facts, const Evidence& evidence) {
  return Inquiry(examiner, pair, facts, evidence).conclude();
}

}  // namespace sanderling::diffing
