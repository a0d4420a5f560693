#include "analysis/diff/measure.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/tolerance.h"

namespace sanderling::diffing {
namespace {

bool grids_differ(const Point& a, const Point& b) {
  if (!a.grid.is_per_tensor() || !b.grid.is_per_tensor()) return false;
  const Interval left = interval_of(a.grid);
  const Interval right = interval_of(b.grid);
  const double slack = 1e-5 * left.span();
  return std::abs(left.lowest - right.lowest) > slack ||
         std::abs(left.highest - right.highest) > slack;
}

bool makeups_differ(const Makeups& makeups) {
  return makeups.weights_differ() || makeups.paddings_differ() || makeups.lone_activation(kA) ||
         makeups.lone_activation(kB);
}

Precision precision_for(const Pairing& pairing, const Pair& pair, const Makeups& makeups,
                        const std::array<Side, 2>& sides) {
  Precision precision = precision_between(makeups);
  // Values that pass from one grid to another are rounded again.
  const auto changes_grid = [&](int before) {
    const Pair& each = pairing.pairs()[before];
    return grids_differ(pairing.point(kA, each), pairing.point(kB, each));
  };
  if (std::ranges::any_of(Stretch(pairing, kA, pair).boundary(), changes_grid))
    precision = std::max(precision, Precision::k8Bits);
  for (const std::size_t side : {kA, kB}) {
    if (sides[side].may_round_to_bfloat16() && makeups[side].arithmetic > 0)
      precision = std::max(precision, Precision::kBFloat16);
  }
  return precision;
}

void measure_range(const Point& a, const Point& b, Evidence& evidence) {
  if (a.grid.is_per_tensor() == b.grid.is_per_tensor()) return;
  const std::size_t side = coarser_side(a, b);
  const Encoding& grid = (side == kA ? a : b).grid;
  const Interval range = interval_of(grid);
  const Reals& finer = evidence.values[1 - side];
  evidence.measure.finer_values = interval_of(finer);
  evidence.measure.saturated = std::ranges::count_if(finer, [&](double x) {
    return x < range.lowest - grid.scale() || x > range.highest + grid.scale();
  });
}

}  // namespace

std::vector<PairFacts> facts_of(const Pairing& pairing, const std::array<Side, 2>& sides,
                                const Stop& stop) {
  std::vector<PairFacts> all;
  std::size_t computed = 0;
  std::size_t unlike = 0;
  for (const Pair& pair : pairing.pairs()) {
    PairFacts& facts = all.emplace_back();
    const Makeups& makeups = facts.makeups = Makeups::of(pairing, pair, stop);
    facts.precision = precision_for(pairing, pair, makeups, sides);
    const bool differ =
        makeups_differ(makeups) || grids_differ(pairing.point(kA, pair), pairing.point(kB, pair));
    facts.stands_out = !sides[kA].recorded() && !sides[kB].recorded() &&
                       (makeups.are_comparable() ? differ : makeups.has_altered_weight());
    if (makeups[kA].arithmetic == 0) continue;
    ++computed;
    unlike += facts.stands_out || makeups[kA].precision() != makeups[kB].precision() ? 1 : 0;
  }
  if (unlike > std::max<std::size_t>(1, computed / 4)) {
    for (PairFacts& facts : all) facts.stands_out = false;
  }
  return all;
}

Measure& Measure::operator+=(const Measure& other) {
  sums += other.sums;
  own = own && other.own ? std::optional(*own + *other.own) : std::nullopt;
  inherited += other.inherited;
  allowed += other.allowed;
  saturated += other.saturated;
  if (finer_values && other.finer_values) {
    finer_values = {std::min(finer_values->lowest, other.finer_values->lowest),
                    std::max(finer_values->highest, other.finer_values->highest)};
  }
  return *this;
}

bool Measure::diverges(double earlier) const {
  if (own) return *own > allowed;
  // Without a replay, only a leap in the error tells.
  return sums.relative_error() > 4 * sums.relative(allowed) && sums.relative_error() > 8 * earlier;
}

Examiner::Examiner(std::array<Side, 2>& sides, const Pairing& pairing,
                   std::optional<double> tolerance, const Stop& stop)
    : sides_(sides),
      pairing_(pairing),
      tolerance_(tolerance),
      stop_(stop),
      sums_(pairing.pairs().size()) {}

Evidence Examiner::examine(int place, const PairFacts& facts) {
  const Pair& pair = pairing_.pairs()[place];
  Evidence evidence = {{pairing_.reals(kA, pair, stop_), pairing_.reals(kB, pair, stop_)}};
  Measure& measure = evidence.measure;
  sums_[place] = measure.sums = Sums::of(evidence.values[kA], evidence.values[kB]);
  if (pair.role == Role::kInput) {
    measure.own = measure.sums.squared_error;
  } else {
    evidence.replayed = side_to_replay(pair, facts);
    if (evidence.replayed) isolate(pair, evidence);
  }
  measure_range(pairing_.point(kA, pair), pairing_.point(kB, pair), evidence);
  measure.allowed = allowed_squares(pair, facts, evidence);
  return evidence;
}

Side::IsGiven Examiner::is_given(std::size_t side) const {
  return [this, side](int point) { return !pairing_.is_free(side, point); };
}

bool Examiner::can_replay(std::size_t side, const Pair& pair) {
  return sides_[side].can_replay(pairing_.trace(side), pair.points[side], is_given(side));
}

/// The finer side takes the other's values without rounding them.
std::optional<std::size_t> Examiner::side_to_replay(const Pair& pair, const PairFacts& facts) {
  const std::size_t finer = facts.makeups[kB].precision() < facts.makeups[kA].precision() ? kB : kA;
  for (const std::size_t side : {finer, 1 - finer}) {
    if (can_replay(side, pair)) return side;
  }
  return std::nullopt;
}

void Examiner::isolate(const Pair& pair, Evidence& evidence) {
  const std::size_t side = *evidence.replayed;
  Measure& measure = evidence.measure;
  bool are_inputs_equal = true;
  const Stretch stretch(pairing_, side, pair);
  for (const int before : stretch.boundary()) {
    if (!pairing_.have_one_size(pairing_.pairs()[before])) return;
    are_inputs_equal &= sums_[before] && sums_[before]->squared_error == 0;
  }
  if (!are_inputs_equal && pairing_.have_one_size(pair)) {
    std::optional<Reals> again =
        replay(side, pair, [&](const Pair& each) { return pairing_.reals(1 - side, each, stop_); });
    if (!again) return;
    measure.inherited = Sums::of(evidence.values[side], *again).squared_error;
    evidence.values[side] = std::move(*again);
  }
  measure.own = Sums::of(evidence.values[kA], evidence.values[kB]).squared_error;
}

std::optional<Reals> Examiner::replay(std::size_t side, const Pair& pair,
                                      const std::function<Reals(const Pair&)>& before,
                                      const std::optional<Swap>& swap) {
  const auto substitute = [&](int place) {
    const Point& own = pairing_.point(side, place);
    const Pair& each = pairing_.pairs()[pairing_.pair_of(side, place)];
    if (!pairing_.have_one_size(each)) return own.tensor;
    if (own.tensor.dtype() == DType::kString) {
      const Tensor& twin = pairing_.point(1 - side, each).tensor;
      return twin.dtype() == DType::kString ? reshaped(twin, own.tensor.shape()) : own.tensor;
    }
    const Reals reals = side == kA ? before(each) : each.layout.to_b(before(each));
    return encode(reals, own.tensor.shape(), own.encoding, stop_);
  };
  const Point& end = pairing_.point(side, pair);
  const std::optional<Tensor> result = sides_[side].replay(pairing_.trace(side), pair.points[side],
                                                           is_given(side), substitute, swap, stop_);
  if (!result || result->size() != end.tensor.size()) return std::nullopt;
  Reals reals = reals_of(*result, end.encoding, stop_);
  return side == kA ? reals : pair.layout.to_a(std::move(reals));
}

double Examiner::allowed_squares(const Pair& pair, const PairFacts& facts,
                                 const Evidence& evidence) const {
  const Sums& sums = evidence.measure.sums;
  const auto count = static_cast<double>(sums.count);
  if (tolerance_) return *tolerance_ * *tolerance_ * sums.squares_a;
  const Point& a = pairing_.point(kA, pair);
  const Point& b = pairing_.point(kB, pair);
  const bool is_quantized = a.grid.quantization || b.grid.quantization;
  if (facts.stands_out && is_quantized) return 0;
  // Rounding errors are in proportion to the operands, which may be far larger than the result.
  const Reals& finer = evidence.values[1 - coarser_side(a, b)];
  const double result_norm =
      std::max(root_mean_square(finer), std::sqrt(sums.squares_a / std::max(count, 1.0)));
  double operand_norm = 0;
  const Stretch stretch(pairing_, a.value ? kA : kB, pair);
  for (const int before : stretch.boundary()) {
    if (const std::optional<Sums>& each = sums_[before]; each && each->count > 0)
      operand_norm =
          std::max(operand_norm, std::sqrt(each->squares_a / static_cast<double>(each->count)));
  }
  const double floor =
      facts.precision == Precision::kExact ? 0 : 2e-7 * std::min(operand_norm, 1e3 * result_norm);
  const int products = std::max({1, facts.makeups[kA].products, facts.makeups[kB].products});
  double share = stretch_tolerance(facts.precision) * std::sqrt(products);
  // Constants that a converter has folded together were rounded, and may nearly cancel.
  if (facts.precision == Precision::kFloat32 && facts.makeups.weights_differ()) share *= 10;
  if (facts.stands_out) share = facts.makeups.are_comparable() ? 2e-6 : 1e-5;
  if (pair.role == Role::kInput && is_quantized) share = 0;
  const double noise =
      std::hypot(share * result_norm, floor, quantization_noise(a, b, facts.makeups, finer));
  return noise * noise * count;
}

}  // namespace sanderling::diffing
