#include "analysis/diff/false_pairs.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "analysis/diff/measure.h"

namespace sanderling::diffing {
namespace {

/// A relative error that float32's rounding stays within.
constexpr double kRoundingError = 1e-5;
/// The ratio from which two errors are of different kinds.
constexpr double kFarLarger = 100;

bool is_guess(const Pair& pair) {
  return pair.role == Role::kInner &&
         (pair.method == Method::kValues || pair.method == Method::kStructure);
}

/// Relative, and at most 1.
std::vector<double> errors_of(const Pairing& pairing, const Stop& stop) {
  std::vector<double> errors;
  for (const Pair& pair : pairing.pairs()) {
    const Sums sums = Sums::of(pairing.reals(kA, pair, stop), pairing.reals(kB, pair, stop));
    errors.push_back(std::min(sums.relative_error(), 1.0));
  }
  return errors;
}

/// Those that differ greatly, though all that follows agrees to rounding. An altered weight is a
/// fault all the same, which the next operators happen to hide.
std::set<int> forgotten_pairs(const Pairing& pairing, const std::vector<double>& errors,
                              const Stop& stop) {
  std::vector<std::optional<double>> worst_after(errors.size());
  std::set<int> found;
  for (int place = static_cast<int>(errors.size()); place-- > 0;) {
    const Pair& pair = pairing.pairs()[place];
    const double after = worst_after[place].value_or(1);
    const bool is_false = is_guess(pair) && after < kRoundingError &&
                          errors[place] > std::max(kFarLarger * after, kRoundingError) &&
                          !Makeups::of(pairing, pair, stop).has_altered_weight();
    if (is_false) found.insert(place);
    for (const int before : Stretch(pairing, kA, pair).boundary())
      worst_after[before] =
          std::max(worst_after[before].value_or(0), is_false ? after : errors[place]);
  }
  return found;
}

/// Those whose values, put in each other's place, make the next pair far worse than it is.
std::set<int> misleading_pairs(const Pairing& pairing, std::array<Side, 2>& sides,
                               const std::vector<double>& errors, const Stop& stop) {
  constexpr double kFarWorse = 3;
  Examiner examiner(sides, pairing, std::nullopt, stop);
  std::set<int> found;
  for (std::size_t place = 0; place < errors.size(); ++place) {
    const Pair& pair = pairing.pairs()[place];
    const std::size_t side = pairing.trace(kA).is_recorded() ? kB : kA;
    std::vector<int> suspects = Stretch(pairing, side, pair).boundary();
    std::erase_if(suspects, [&](int before) {
      return !is_guess(pairing.pairs()[before]) ||
             errors[before] < std::max(errors[place], kFarLarger * kRoundingError);
    });
    if (suspects.empty() || !examiner.can_replay(side, pair)) continue;
    const auto twins = [&](const Pair& each) { return pairing.reals(1 - side, each, stop); };
    const std::optional<Reals> again = examiner.replay(side, pair, twins);
    if (!again || !pairing.have_one_size(pair)) continue;
    const double own = Sums::of(*again, twins(pair)).relative_error();
    if (own > kFarWorse * std::max(errors[place], kRoundingError))
      found.insert(std::ranges::max(suspects, {}, [&](int before) { return errors[before]; }));
  }
  return found;
}

/// Whether both are attention masks or masked scores, and hide the same places by far different
/// numbers. Each converter has its own, such as -30,000 or minus infinity.
bool hide_differently(const Reals& a, const Reals& b) {
  constexpr double kHidden = -1e4;
  constexpr double kLargestScore = 1e3;
  bool differ = false;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const auto [lower, higher] = std::minmax(a[i], b[i]);
    if (lower > -kLargestScore && higher < kLargestScore) continue;
    if (higher > kHidden || std::isnan(a[i] + b[i])) return false;
    differ = differ || lower < 2 * higher;
  }
  return differ && a.size() == b.size();
}

std::set<int> unlike_masks(const Pairing& pairing, const std::vector<double>& errors,
                           const Stop& stop) {
  std::set<int> found;
  for (int place = 0; place < std::ssize(errors); ++place) {
    const Pair& pair = pairing.pairs()[place];
    if (is_guess(pair) && errors[place] > kRoundingError &&
        hide_differently(pairing.reals(kA, pair, stop), pairing.reals(kB, pair, stop)))
      found.insert(place);
  }
  return found;
}

void drop(const std::set<int>& places, Pairing& pairing, std::vector<double>& errors) {
  std::vector<Pair> pairs = pairing.pairs();
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    pairs.erase(pairs.begin() + *place);
    errors.erase(errors.begin() + *place);
  }
  pairing.assign(std::move(pairs));
}

}  // namespace

void drop_false_pairs(Pairing& pairing, std::array<Side, 2>& sides, const Stop& stop) {
  constexpr int kMostRounds = 4;
  if (std::ranges::none_of(pairing.pairs(), is_guess)) return;
  std::vector<double> errors = errors_of(pairing, stop);
  drop(unlike_masks(pairing, errors, stop), pairing, errors);
  drop(forgotten_pairs(pairing, errors, stop), pairing, errors);
  for (int round = 0; round < kMostRounds; ++round) {
    const std::set<int> found = misleading_pairs(pairing, sides, errors, stop);
    if (found.empty()) break;
    drop(found, pairing, errors);
  }
}

}  // namespace sanderling::diffing
