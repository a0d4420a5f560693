#include "analysis/diff/measure.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sanderling::diffing {
namespace {

/// Stretches stand out only while no more than one in this many does.
constexpr std::size_t kRarity = 4;
/// Without a replay, an error must be this many times the tolerance, and the errors before it.
constexpr double kLeapOverTolerance = 4;
constexpr double kLeapOverEarlier = 8;

/// Plain bytes are mostly pixels or quantised values.
bool is_discrete(const Point& point) {
  return precision_of(point.encoding) == Precision::kExact && !is_8_bit(point.encoding.dtype);
}

/// Reals cannot tell the largest integers apart.
std::int64_t unequal_wide_integers(const Pair& pair, const Tensor& a, const Tensor& b) {
  constexpr std::size_t kWidth = sizeof(std::int64_t);
  if (!is_integer(a.dtype()) || element_size(a.dtype()) != kWidth || a.dtype() != b.dtype() ||
      a.size() != b.size())
    return 0;
  std::int64_t count = 0;
  for (std::int64_t place = 0; std::cmp_less(place, a.size()); ++place) {
    const bool is_equal =
        load_unaligned<std::int64_t>(a.bytes().data(), place) ==
        load_unaligned<std::int64_t>(b.bytes().data(), pair.layout.place_in_b(place));
    count += is_equal ? 0 : 1;
  }
  return count;
}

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
    if (sides[side].operand_type() != DType::kFloat32 && makeups[side].arithmetic > 0)
      precision = std::max(precision, precision_of({sides[side].operand_type()}));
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
    facts.is_discrete =
        is_discrete(pairing.point(kA, pair)) && is_discrete(pairing.point(kB, pair));
    const bool differ =
        makeups_differ(makeups) || grids_differ(pairing.point(kA, pair), pairing.point(kB, pair));
    facts.stands_out = !sides[kA].recorded() && !sides[kB].recorded() &&
                       (makeups.are_comparable() ? differ : makeups.has_altered_weight());
    if (makeups[kA].arithmetic == 0) continue;
    ++computed;
    unlike += facts.stands_out || makeups[kA].precision() != makeups[kB].precision() ? 1 : 0;
  }
  if (unlike > std::max<std::size_t>(1, computed / kRarity)) {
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
  return sums.relative_error() >
         std::max(kLeapOverTolerance * sums.relative(allowed), kLeapOverEarlier * earlier);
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
  Sums& sums = measure.sums = Sums::of(evidence.values[kA], evidence.values[kB]);
  sums.unequal = std::max(sums.unequal, unequal_wide_integers(pair, pairing_.point(kA, pair).tensor,
                                                              pairing_.point(kB, pair).tensor));
  if (facts.is_discrete && sums.unequal > 0 && sums.squared_error == 0)
    sums.squared_error = sums.max_error = 1;  // At the least.
  sums_[place] = sums;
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
  return [this, side](int point) { return pairing_.pair_holding(side, point) != kNone; };
}

bool Examiner::can_replay(std::size_t side, const Pair& pair) {
  return sides_[side].can_replay(pairing_.trace(side), pair.points[side], is_given(side));
}

/// The finer side takes the other's values without rounding them.
std::optional<std::size_t> Examiner::side_to_replay(const Pair& pair, const PairFacts& facts) {
  const auto coarseness = [&](std::size_t side) {
    Precision of_operands = Precision::kExact;
    for (const int before : Stretch(pairing_, side, pair).boundary())
      of_operands = std::max(of_operands,
                             precision_of(pairing_.point(side, pairing_.pairs()[before]).encoding));
    return std::pair(facts.makeups[side].precision(), of_operands);
  };
  const std::size_t finer = coarseness(kB) < coarseness(kA) ? kB : kA;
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
    measure.own = Sums::of(evidence.values[kA], evidence.values[kB]).squared_error;
  } else {
    measure.own = measure.sums.squared_error;
  }
}

std::optional<Reals> Examiner::replay(std::size_t side, const Pair& pair,
                                      const std::function<Reals(const Pair&)>& before,
                                      const std::optional<Swap>& swap) {
  const auto substitute = [&](int place) {
    const Point& own = pairing_.point(side, place);
    const Pair& each = pairing_.pairs()[pairing_.pair_holding(side, place)];
    if (!pairing_.have_one_size(each)) return own.tensor;
    if (own.tensor.dtype() == DType::kString) {
      const Tensor& twin = pairing_.point(1 - side, each).tensor;
      return twin.dtype() == DType::kString ? reshaped(twin, own.tensor.shape()) : own.tensor;
    }
    const Reals reals = side == kA ? before(each) : each.layout.to_b(before(each));
    return encode(reals, own.tensor.shape(), own.encoding, stop_);
  };
  const Point& end = pairing_.point(side, pair);
  const bool is_held = end.is_duplicate() && is_given(side)(end.parents[0]);
  const std::optional<Tensor> result =
      is_held ? substitute(end.parents[0])
              : sides_[side].replay(pairing_.trace(side), pair.points[side], is_given(side),
                                    substitute, swap, stop_);
  if (!result || result->size() != end.tensor.size()) return std::nullopt;
  Reals reals = reals_of(*result, end.encoding, stop_);
  return side == kA ? reals : pair.layout.to_a(std::move(reals));
}

/// The largest root mean square among the pairs before it.
double Examiner::operand_norm(const Pair& pair) const {
  double norm = 0;
  const Stretch stretch(pairing_, pairing_.point(kA, pair).value ? kA : kB, pair);
  for (const int before : stretch.boundary()) {
    if (const std::optional<Sums>& each = sums_[before]; each && each->count > 0)
      norm = std::max(norm, std::sqrt(each->squares_a / static_cast<double>(each->count)));
  }
  return norm;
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
  if (facts.is_discrete && pair.role == Role::kOutput && facts.precision <= Precision::kFloat32)
    return 0;
  const Reals& finer = evidence.values[1 - coarser_side(a, b)];
  const double result_norm =
      std::max(root_mean_square(finer), std::sqrt(sums.squares_a / std::max(count, 1.0)));
  const double share = pair.role == Role::kInput && is_quantized ? 0 : arithmetic_tolerance(facts);
  const double floor = rounding_floor(a, b, facts, operand_norm(pair), result_norm);
  const double noise = std::hypot(share * result_norm, floor);
  return noise * noise * count + quantization_squares(a, b, facts.makeups, evidence.values);
}

}  // namespace sanderling::diffing
