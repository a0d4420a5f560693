#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "analysis/diff/cause.h"

namespace sanderling::diffing {
namespace {

std::string activation_text(const Activation* activation) {
  if (!activation) return "none";
  const ops::Unary& unary = activation->unary;
  if (unary.function != ops::Unary::Function::kClamp) return std::string(unary.function_name());
  if (unary.alpha == 0 && !is_ordinary(unary.beta)) return "relu";
  return fmt::format("a clamp to [{:g}, {:g}]", unary.alpha, unary.beta);
}

/// Where a side that lacks the other's activation would apply it.
int place_of_missing(const Inquiry& inquiry, std::size_t side, const Activation& other) {
  const Pairing& pairing = inquiry.pairing;
  const bool comes_first = other.follows != kNone && inquiry.makeups[1 - side].arithmetic > 0;
  const int before =
      comes_first ? pairing.pairs()[other.follows].makers[side] : inquiry.maker(side);
  const auto is_activation = [](const Node* node) { return node->op.as<ops::Unary>() != nullptr; };
  for (const int child : pairing.point(side, before).children) {
    const Point& next = pairing.point(side, child);
    const bool is_alone = next.parents.size() == 1 && next.products == 0;
    if (pairing.is_free(side, child) && is_alone &&
        (next.source.type == "Identity" || std::ranges::any_of(next.nodes, is_activation)))
      return child;
  }
  return before;
}

/// Either may be null.
Finding blame_activations(const Inquiry& inquiry, const Activation* a, const Activation* b) {
  if (!a && !b) return std::nullopt;
  return inquiry.blame("activation",
                       fmt::format("The activations differ: A has {} where B has {}.",
                                   activation_text(a), activation_text(b)),
                       a ? a->point : place_of_missing(inquiry, kA, *b),
                       b ? b->point : place_of_missing(inquiry, kB, *a));
}

/// What the other side may have in a suspect's place. A recurrence hides its sigmoids and tanhs.
std::vector<Activation> substitutes_on(const Inquiry& inquiry, std::size_t side) {
  std::vector<Activation> found;
  if (const Activation* lone = inquiry.makeups.lone_activation(side)) found.push_back(*lone);
  for (const auto function : {ops::Unary::Function::kSigmoid, ops::Unary::Function::kTanh})
    found.push_back({inquiry.maker(side), nullptr, {function}});
  return found;
}

}  // namespace

Finding blame_lone_activation(const Inquiry& inquiry) {
  return blame_activations(inquiry, inquiry.makeups.lone_activation(kA),
                           inquiry.makeups.lone_activation(kB));
}

Finding blame_swapped_activation(const Inquiry& inquiry, std::size_t side) {
  constexpr std::size_t kMostSuspects = 8;
  constexpr double kMostLeft = 0.01;  // Of the squared error.
  constexpr float kNoLimit = std::numeric_limits<float>::infinity();
  Examiner& examiner = inquiry.examiner;
  const std::vector<Activation>& suspects = inquiry.makeups[side].activations;
  const std::size_t fewest = inquiry.makeups[1 - side].has_recurrence ? 1 : 2;
  if (suspects.size() < fewest || suspects.size() > kMostSuspects ||
      !examiner.can_replay(side, inquiry.pair))
    return std::nullopt;
  const auto twins = [&](const Pair& x) {
    return inquiry.pairing.reals(1 - side, x, examiner.stop());
  };
  const auto mends = [&](const Activation& suspect, const ops::Unary& other) {
    const auto mended = examiner.replay(side, inquiry.pair, twins, Swap{suspect.node, other});
    return mended &&
           Sums::of(*mended, twins(inquiry.pair)).squared_error < kMostLeft * inquiry.error;
  };
  const auto blame = [&](const Activation* own, const Activation* other) {
    return side == kA ? blame_activations(inquiry, own, other)
                      : blame_activations(inquiry, other, own);
  };
  const std::vector<Activation> others = substitutes_on(inquiry, 1 - side);
  for (const Activation& suspect : suspects) {
    if (mends(suspect, {ops::Unary::Function::kClamp, -kNoLimit, kNoLimit}))
      return blame(&suspect, nullptr);
    for (const Activation& other : others) {
      if (mends(suspect, other.unary)) return blame(&suspect, &other);
    }
  }
  return std::nullopt;
}

}  // namespace sanderling::diffing
