#include "analysis/diff/tally.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "analysis/diff/verdict.h"

namespace sanderling::diffing {
namespace {

constexpr std::size_t kHistogramBins = 40;

std::vector<std::int64_t> histogram_of(const Reals& reals, Interval interval) {
  std::vector<std::int64_t> counts(kHistogramBins);
  const double bins_per_unit = interval.span() > 0 ? kHistogramBins / interval.span() : 0;
  for (const double x : reals) {
    if (!is_ordinary(x)) continue;
    const auto bin = static_cast<std::size_t>((x - interval.lowest) * bins_per_unit);
    ++counts[std::min(bin, kHistogramBins - 1)];
  }
  return counts;
}

TensorPair report_of(const PairTally& tally, double earlier) {
  const Measure& measure = tally.measure;
  const Sums& sums = measure.sums;
  TensorPair report = tally.report;
  report.distance = sums.distance();
  if (measure.own) {
    report.own_error = sums.relative(*measure.own);
    report.inherited_error = sums.relative(measure.inherited);
  }
  report.tolerance = sums.relative(measure.allowed);
  report.diverges = measure.diverges(earlier) || tally.has_spoilt_sample;
  if (report.range && measure.finer_values && sums.count > 0) {
    RangeUse& range = *report.range;
    const double covered = std::min(measure.finer_values->highest, range.highest) -
                           std::max(measure.finer_values->lowest, range.lowest);
    range.saturated = static_cast<double>(measure.saturated) / static_cast<double>(sums.count);
    range.used = std::max(covered, 0.0) / (range.highest - range.lowest);
  }
  return report;
}

Divergence blame_plainly(const Diff& diff, std::size_t place, const char* cause,
                         const char* message) {
  return {place, diff.pairs[place].a.source, diff.pairs[place].b.source, cause, message};
}

}  // namespace

PairTally begin_tally(const Pairing& pairing, const Pair& pair, PairFacts facts, const Stop& stop) {
  constexpr std::array kRoles = {"inner", "input", "output"};
  PairTally tally = {pair, {}, {}, std::move(facts), {}};
  TensorPair& report = tally.report;
  report.role = kRoles[static_cast<std::size_t>(pair.role)];
  report.paired_by = to_string(pair.method);
  report.transposed = pair.layout.transposes();
  const std::array values = {pairing.point(kA, pair).reals(stop),
                             pairing.point(kB, pair).reals(stop)};
  report.lowest = std::min(interval_of(values[kA]).lowest, interval_of(values[kB]).lowest);
  report.highest = std::max(interval_of(values[kA]).highest, interval_of(values[kB]).highest);
  for (const std::size_t side : {kA, kB}) {
    const Point& point = pairing.point(side, pair);
    const Point& maker = pairing.point(side, pair.makers[side]);
    tally.names[side] = point.name;
    tally.maker_names[side] = maker.name;
    PairedTensor& described = side == kA ? report.a : report.b;
    described = {point.name, maker.source, point.tensor.dtype(), point.tensor.shape(),
                 histogram_of(values[side], {report.lowest, report.highest})};
    if (point.grid.is_per_tensor() && !pairing.point(1 - side, pair).grid.is_per_tensor())
      report.range = {interval_of(point.grid).lowest, interval_of(point.grid).highest};
  }
  return tally;
}

void add_output(SampleDiff& sample, const Pairing& pairing, const Pair& pair, const Sums& sums,
                const Stop& stop) {
  sample.relative_error = std::max(sample.relative_error, sums.relative_error());
  const Point& a = pairing.point(kA, pair);
  if (sample.class_a || !pairing.have_one_size(pair) || squeezed(a.tensor.shape()).size() != 1 ||
      a.tensor.size() == 0 || precision_of(a.encoding) == Precision::kExact)
    return;
  const auto top_class = [&](std::size_t side) {
    const Reals scores = pairing.reals(side, pair, stop);
    return std::ranges::max_element(scores) - scores.begin();
  };
  sample.class_a = top_class(kA);
  sample.class_b = top_class(kB);
}

void sum_up(const std::vector<PairTally>& tallies, std::optional<double> tolerance, Diff& diff) {
  double earlier = 0;
  std::vector<double> added;
  std::vector<Reading> readings;
  for (const PairTally& tally : tallies) {
    const TensorPair& pair = diff.pairs.emplace_back(report_of(tally, earlier));
    readings.push_back({tally.pair.role, &tally.facts, tally.measure, pair.diverges});
    const double error = pair.distance.relative_error;
    added.push_back(pair.own_error.value_or(error > earlier ? error - earlier : 0));
    earlier = std::max(earlier, error);
    if (!pair.diverges || diff.first_divergence) continue;
    diff.first_divergence = tally.finding.value_or(blame_plainly(
        diff, added.size() - 1, "operator", "Across the samples, the error leaps here."));
    diff.first_divergence->pair = added.size() - 1;
  }
  diff.ranking.resize(added.size());
  std::iota(diff.ranking.begin(), diff.ranking.end(), 0);
  std::ranges::stable_sort(diff.ranking, std::greater(), [&](std::size_t i) { return added[i]; });
  diff.match = diff.match && outputs_agree(readings, tolerance);
  if (diff.match || diff.first_divergence) return;
  diff.first_divergence =
      blame_plainly(diff, diff.ranking[0], "rounding",
                    "No operator adds more error than rounding explains, but it adds up. This one "
                    "adds the most.");
}

}  // namespace sanderling::diffing
