/// Where to cut a model so that its stages take equal times.
#pragma once

#include <sanderling/pipeline_config.h>

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sanderling::pipelines {

/// The tensors that may pass between stages, with their names.
using PassableValues = std::map<const Value*, std::string>;
/// For each stage but the last, the values that it must compute.
using StageEnds = std::vector<std::vector<const Value*>>;

/// Times the model's steps, which are then shared out in the order in which they run.
StageEnds balanced_ends(const Model& model, const PassableValues& passable, const Graph& graph,
                        const SplitOptions& options);

/// Cuts a list into stretches, none empty, the costliest as cheap as can be. Gives where each ends.
std::vector<std::size_t> even_stretches(const std::vector<double>& costs, std::size_t count);

}  // namespace sanderling::pipelines
