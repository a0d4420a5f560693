#include "pipeline/balance.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "runtime/observe/segment.h"
#include "runtime/signature.h"

namespace sanderling::pipelines {
namespace {

/// Runs on zeros, for a second or 30 runs, and 5 at the least.
Profile time_steps(const Model& model, const SplitOptions& options) {
  const Signature& signature = model.signature(options.signature);
  const std::vector<Shape> shapes = input_shapes(signature, options.shapes);
  std::vector<Tensor> zeros;
  Inputs inputs;
  for (const TensorInfo& input : signature.inputs)
    inputs[input.name] = zeros.emplace_back(input.dtype, shapes[zeros.size()]);
  const LoadOptions& load = options.load;
  const RunOptions run = {options.signature, load.timeout, load.cancel, load.should_abort,
                          load.polling_period};
  Session session = model.session({.threads = 1});
  session.run(inputs, run);
  session.start_profiling();
  const Clock::time_point end = time_after(std::chrono::seconds(1));
  for (int runs = 0; runs < 5 || (runs < 30 && Clock::now() < end); ++runs)
    session.run(inputs, run);
  return session.profile();
}

/// The steps that one of the file's operators leads, which no cut parts.
struct Piece {
  double cost = 0;
  std::vector<const Value*> results = {};
};

/// By the path of the file's operator that computes them.
std::map<std::string, std::vector<const Value*>> results_by_operator(const PassableValues& passable,
                                                                     const Graph& graph) {
  std::map<std::string, std::vector<const Value*>> results;
  for (const auto& [value, name] : passable) {
    if (const SourceOperator* source = source_of(graph, *value))
      results[source->path].push_back(value);
  }
  return results;
}

/// Of the steps that each operator leads. The others change layouts, maybe long before or after.
std::map<std::string, const StepProfile*> costliest_steps(const Profile& profile) {
  std::map<std::string, const StepProfile*> steps;
  for (const StepProfile& step : profile.steps) {
    if (step.info.sources.empty()) continue;
    const StepProfile*& costliest = steps[step.info.sources.front().path];
    if (!costliest || step.timing.median_ms > costliest->timing.median_ms) costliest = &step;
  }
  return steps;
}

/// Moves each result to the last piece that it needs. A concatenation that costs no step, say, is
/// listed with its first operand, and would draw all the others into that one's stage.
void postpone_results(std::vector<Piece>& pieces, const Graph& graph) {
  std::map<const Value*, std::size_t> listed;
  for (std::size_t place = 0; place < pieces.size(); ++place) {
    for (const Value* result : std::exchange(pieces[place].results, {})) listed[result] = place;
  }
  std::map<const Value*, std::size_t> earliest;
  for (const Node& node : graph.nodes) {
    std::size_t place = 0;
    for (const Value* input : node.inputs) place = std::max(place, earliest[input]);
    for (const Value* output : node.outputs) {
      const auto found = listed.find(output);
      earliest[output] = found == listed.end() ? place : std::max(place, found->second);
      if (found != listed.end()) pieces[earliest[output]].results.push_back(output);
    }
  }
}

/// In the order in which they run. A step's other operators count only if they have passable
/// results and lead no step, since it also lists the sizes that it shares with far later ones.
std::vector<Piece> pieces_of(const Profile& profile, const PassableValues& passable,
                             const Graph& graph) {
  auto results = results_by_operator(passable, graph);
  const auto costliest = costliest_steps(profile);
  std::vector<Piece> pieces;
  std::map<std::string, std::size_t> places;
  for (const StepProfile& step : profile.steps) {
    if (step.info.sources.empty()) continue;
    const std::string& path = step.info.sources.front().path;
    if (costliest.at(path) != &step || !results.contains(path)) continue;
    places[path] = pieces.size();
    pieces.push_back({.results = results.extract(path).mapped()});
  }
  if (pieces.empty()) return pieces;
  // Any other step, such as one inside a loop, counts toward the step before.
  std::size_t place = 0;
  for (const StepProfile& step : profile.steps) {
    const std::vector<SourceOperator>& sources = step.info.sources;
    if (!sources.empty() && places.contains(sources.front().path))
      place = places.at(sources.front().path);
    pieces[place].cost += step.timing.median_ms;
    for (const SourceOperator& source : sources) {
      if (const auto fused = results.extract(source.path))
        std::ranges::copy(fused.mapped(), std::back_inserter(pieces[place].results));
    }
  }
  postpone_results(pieces, graph);
  return pieces;
}

/// The ends of the stretches that a greedy walk makes, leaving an element for each later stretch.
std::vector<std::size_t> stretches_within(const std::vector<double>& costs, std::size_t count,
                                          double limit) {
  std::vector<std::size_t> ends;
  double sum = 0;
  for (std::size_t place = 0; place < costs.size(); ++place) {
    const bool is_needed = costs.size() - place + ends.size() < count;
    if (place > (ends.empty() ? 0 : ends.back()) && (sum + costs[place] > limit || is_needed)) {
      ends.push_back(place);
      sum = 0;
    }
    sum += costs[place];
  }
  ends.push_back(costs.size());
  return ends;
}

}  // namespace

std::vector<std::size_t> even_stretches(const std::vector<double>& costs, std::size_t count) {
  constexpr int kHalvings = 50;
  double low = std::ranges::max(costs);
  double high = 2 * std::accumulate(costs.begin(), costs.end(), 0.0);
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (low + high) / 2;
    (stretches_within(costs, count, middle).size() <= count ? high : low) = middle;
  }
  return stretches_within(costs, count, high);
}

StageEnds balanced_ends(const Model& model, const PassableValues& passable, const Graph& graph,
                        const SplitOptions& options) {
  if (options.stages == 1) return {};
  const Profile profile = with_context([&] { return time_steps(model, options); },
                                       [] { return "timing it on zeros (are its shapes right?)"; });
  const std::vector<Piece> pieces = pieces_of(profile, passable, graph);
  std::vector<double> costs;
  std::ranges::transform(pieces, std::back_inserter(costs), &Piece::cost);
  if (options.stages > std::ssize(costs)) {
    fail(ErrorCode::kInvalidArgument, "it runs as {} steps, too few for {} stages", costs.size(),
         options.stages);
  }
  StageEnds ends;
  std::size_t place = 0;
  for (const std::size_t end : even_stretches(costs, options.stages)) {
    std::vector<const Value*>& values = ends.emplace_back();
    for (; place < end; ++place)
      std::ranges::copy(pieces[place].results, std::back_inserter(values));
  }
  ends.pop_back();
  return ends;
}

}  // namespace sanderling::pipelines
