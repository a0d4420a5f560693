#include "pipeline/balance.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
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

/// For each of the file's operators that depends on the inputs, by its path, its last node.
std::map<std::string, const Node*> last_nodes(const Graph& graph) {
  std::set<const Value*> varying(graph.inputs.begin(), graph.inputs.end());
  std::map<std::string, const Node*> nodes;
  for (const Node& node : graph.nodes) {
    if (std::ranges::none_of(node.inputs, [&](const Value* x) { return varying.contains(x); }))
      continue;
    varying.insert(node.outputs.begin(), node.outputs.end());
    for (const SourceOperator* source : graph.provenance->list({node.sources}))
      nodes[source->path] = &node;
  }
  return nodes;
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

StageEnds balanced_ends(const Model& model, const EntryPoint& entry_point,
                        const SplitOptions& options) {
  const std::map<std::string, const Node*> nodes = last_nodes(*entry_point.graph);
  const Profile profile = with_context([&] { return time_steps(model, options); },
                                       [] { return "timing it on zeros (are its shapes right?)"; });
  std::vector<double> costs;
  std::vector<const Node*> results;
  std::set<const Node*> seen;
  for (const StepProfile& step : profile.steps) {
    const Node* last = nullptr;
    for (const SourceOperator& source : step.info.sources) {
      const auto found = nodes.find(source.path);
      if (found != nodes.end() && (!last || found->second->output()->id > last->output()->id))
        last = found->second;
    }
    // Glue, and the steps inside a loop, count toward the step before.
    if (last && seen.insert(last).second) {
      results.push_back(last);
      costs.push_back(0);
    }
    if (!costs.empty()) costs.back() += step.timing.median_ms;
  }
  if (options.stages > std::max<std::int64_t>(std::ssize(costs), 1)) {
    fail(ErrorCode::kInvalidArgument, "it runs as {} steps, too few for {} stages", costs.size(),
         options.stages);
  }
  StageEnds ends;
  if (options.stages == 1) return ends;
  std::size_t place = 0;
  for (const std::size_t end : even_stretches(costs, options.stages)) {
    std::vector<const Value*>& values = ends.emplace_back();
    for (; place < end; ++place)
      values.insert(values.end(), results[place]->outputs.begin(), results[place]->outputs.end());
  }
  ends.pop_back();
  return ends;
}

}  // namespace sanderling::pipelines
