#include <sanderling/diff.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/diff/cause.h"
#include "analysis/diff/likeness.h"
#include "analysis/diff/matching.h"
#include "analysis/diff/tally.h"
#include "analysis/diff/tracer.h"
#include "analysis/diff/verdict.h"
#include "base/error.h"

namespace sanderling {
namespace {

using namespace diffing;  // NOLINT(google-build-using-namespace)

std::array<Side, 2> make_sides(DiffSubject a, std::optional<DiffSubject> b,
                               const DiffOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0 && std::isfinite(*options.tolerance)))
    fail(ErrorCode::kInvalidArgument, "the tolerance must be 0 or more, not {}",
         *options.tolerance);
  if (b) return {Side(std::move(a), options.signature_a), Side(std::move(*b), options.signature_b)};
  const Model* model = std::get_if<Model>(&a);
  if (!model)
    fail(ErrorCode::kInvalidArgument, "recorded tensors need another side to compare with");
  const std::string& signature =
      options.signature_a.empty() ? options.signature_b : options.signature_a;
  return {Side(reference_model(*model, Stop(options, "the diff")), signature),
          Side(*model, signature)};
}

bool has_nan_output(const RunTrace& trace, const Stop& stop) {
  return std::ranges::any_of(trace.outputs, [&](int output) {
    return std::ranges::any_of(trace.points[output].reals(stop),
                               [](double x) { return std::isnan(x); });
  });
}

}  // namespace

/// Hidden by name, since a nested class would otherwise be exported with Comparison.
struct [[gnu::visibility("hidden")]] Comparison::State {
  State(DiffSubject a, std::optional<DiffSubject> b, DiffOptions given)
      : options(std::move(given)),
        sides(make_sides(std::move(a), std::move(b), options)),
        feeder(sides, options) {}

  /// All that a sample changes.
  struct Findings {
    std::vector<PairTally> tallies;
    Diff diff;  ///< Without what sum_up() fills in.
    std::optional<Divergence> missing_output;
    std::vector<std::size_t> spoilt_samples;

    void notice(const std::string& text) {
      if (std::ranges::find(diff.notices, text) == diff.notices.end()) diff.notices.push_back(text);
    }
  };

  Traces run(const Inputs& inputs, Findings& next, const Stop& stop);
  void pair_first_sample(Pairing& pairing, Findings& next, const Stop& stop);
  SampleDiff measure(const Pairing& pairing, Findings& next, const Stop& stop);

  const DiffOptions options;
  std::array<Side, 2> sides;
  const Feeder feeder;
  Findings findings;
  std::vector<SampleDiff> samples;
};

Traces Comparison::State::run(const Inputs& inputs, Findings& next, const Stop& stop) {
  Traces traces;
  const auto run_side = [&](std::size_t side, const Feed& feed) {
    traces[side] = {};
    traces[side] = with_context(
        [&] { return sides[side].run(feed.inputs[side], options.memory_limit, stop); },
        [&] { return sides[side].name() + (feed.has_random ? ", on random inputs" : ""); });
  };
  Feed feed = feeder.feed(inputs, samples.size(), true, stop);
  run_side(kA, feed);
  // A model that takes magnitudes may take their logarithm.
  if (feed.has_random && has_nan_output(traces[kA], stop))
    run_side(kA, feed = feeder.feed(inputs, samples.size(), false, stop));
  run_side(kB, feed);
  if (has_nan_output(traces[kA], stop) && has_nan_output(traces[kB], stop))
    next.notice("both sides give NaNs, which count as equal");
  if (traces[kA].has_skipped_turns || traces[kB].has_skipped_turns)
    next.notice(fmt::format("inside loops, the first {} turns are compared", kTracedTurns));
  const auto is_quantized = [](const RunTrace& trace) {
    return std::ranges::any_of(trace.points, [](const Point& x) { return !!x.grid.quantization; });
  };
  if (feed.has_random && is_quantized(traces[kA]) != is_quantized(traces[kB]))
    next.notice("random inputs may not suit the quantised ranges; give real data to judge them");
  return traces;
}

void Comparison::State::pair_first_sample(Pairing& pairing, Findings& next, const Stop& stop) {
  for (const std::string& text : find_pairs(pairing, sides, feeder, options, stop))
    next.notice(text);
  std::vector<PairFacts> facts = facts_of(pairing, sides, stop);
  for (std::size_t i = 0; i < facts.size(); ++i)
    next.tallies.push_back(begin_tally(pairing, pairing.pairs()[i], std::move(facts[i]), stop));
  next.missing_output = find_missing_output(pairing);
  next.diff.unpaired_a = pairing.size(kA) - std::ssize(facts);
  next.diff.unpaired_b = pairing.size(kB) - std::ssize(facts);
  if (std::ranges::count(pairing.pairs(), Role::kOutput, &Pair::role) == 0)
    next.notice("no output has a twin, so the sides match if all the pairs agree");
}

namespace {

/// A later sample may have other shapes, or take other branches.
void pair_again(Pairing& pairing, const std::vector<PairTally>& tallies) {
  for (const PairTally& tally : tallies) {
    Pair pair = tally.pair;
    for (const std::size_t side : {kA, kB}) {
      pair.points[side] = pairing.trace(side).find(tally.names[side]);
      pair.makers[side] = pairing.trace(side).find(tally.maker_names[side]);
    }
    if (std::min({pair.points[kA], pair.points[kB], pair.makers[kA], pair.makers[kB]}) == kNone)
      continue;
    if (pair.layout.transposes() &&
        (pairing.point(kA, pair).tensor.shape() != tally.report.a.shape ||
         pairing.point(kB, pair).tensor.shape() != tally.report.b.shape))
      pair.layout = pair_up(pairing, pair.points[kA], pair.points[kB], pair.method).layout;
    pairing.add(std::move(pair));
  }
}

}  // namespace

SampleDiff Comparison::State::measure(const Pairing& pairing, Findings& next, const Stop& stop) {
  Examiner examiner(sides, pairing, options.tolerance, stop);
  SampleDiff sample;
  double earlier = 0;
  std::vector<Reading> readings;
  std::vector<PairTally*> diverging;
  for (PairTally& tally : next.tallies) {
    const int point = pairing.trace(kA).find(tally.names[kA]);
    const int place = point == kNone ? kNone : pairing.pair_of(kA, point);
    if (place == kNone) continue;
    const Pair& pair = pairing.pairs()[place];
    const Evidence evidence = examiner.examine(place, tally.facts);
    const bool diverges = evidence.measure.diverges(earlier);
    readings.push_back({pair.role, &tally.facts, evidence.measure, diverges});
    if (diverges) diverging.push_back(&tally);
    // The makeups among the facts name points by their places in the first sample.
    if (diverges && !tally.finding)
      tally.finding = explain({examiner, place, Makeups::of(pairing, pair, stop), evidence});
    if (samples.empty()) {
      tally.measure = evidence.measure;
    } else {
      tally.measure += evidence.measure;
    }
    earlier = std::max(earlier, evidence.measure.sums.relative_error());
    if (pair.role == Role::kOutput) add_output(sample, pairing, pair, evidence.measure.sums, stop);
  }
  if (spoils_the_set(readings, options.tolerance)) {
    next.spoilt_samples.push_back(samples.size());
    for (PairTally* tally : diverging) tally->has_spoilt_sample = true;
  }
  return sample;
}

Comparison::Comparison(DiffSubject a, std::optional<DiffSubject> b, DiffOptions options)
    : state_(std::make_unique<State>(std::move(a), std::move(b), std::move(options))) {}
Comparison::Comparison(Comparison&&) noexcept = default;
Comparison& Comparison::operator=(Comparison&&) noexcept = default;
Comparison::~Comparison() = default;

void Comparison::add(const Inputs& inputs, const std::string& name) {
  State& state = *state_;
  if (!state.samples.empty() && (state.sides[kA].recorded() || state.sides[kB].recorded()))
    fail(ErrorCode::kInvalidArgument, "recorded tensors are of one sample, which has been added");
  const Stop stop(state.options, "the diff");
  State::Findings next = state.findings;
  Traces traces = state.run(inputs, next, stop);
  Pairing pairing(traces);
  if (state.samples.empty()) {
    state.pair_first_sample(pairing, next, stop);
  } else {
    pair_again(pairing, next.tallies);
  }
  SampleDiff sample = state.measure(pairing, next, stop);
  sample.name = name;
  stop.check();
  state.samples.push_back(std::move(sample));
  state.findings = std::move(next);
}

Diff Comparison::result() const {
  const State& state = *state_;
  if (state.samples.empty()) fail(ErrorCode::kInvalidArgument, "no sample has been added yet");
  Diff result = state.findings.diff;
  result.a = state.sides[kA].name();
  result.b = state.sides[kB].name();
  result.samples = state.samples;
  const std::vector<std::size_t>& spoilt = state.findings.spoilt_samples;
  result.match = spoilt.empty();
  if (!spoilt.empty() && spoilt.size() < state.samples.size()) {
    const std::string& name = state.samples[spoilt[0]].name;
    result.notices.push_back(fmt::format(
        "the outputs are far off in {} of {} samples, first in {}", spoilt.size(),
        state.samples.size(),
        name.empty() ? fmt::format("sample {}", spoilt[0]) : fmt::format("'{}'", name)));
  }
  sum_up(state.findings.tallies, state.options.tolerance, result);
  if (state.findings.missing_output && std::exchange(result.match, false))
    result.first_divergence = state.findings.missing_output;
  return result;
}

Diff diff(DiffSubject a, std::optional<DiffSubject> b, const Inputs& inputs, DiffOptions options) {
  Comparison comparison(std::move(a), std::move(b), std::move(options));
  comparison.add(inputs);
  return comparison.result();
}

}  // namespace sanderling
