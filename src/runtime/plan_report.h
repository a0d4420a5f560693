#pragma once

#include <sanderling/model_info.h>

#include <span>
#include <string>
#include <vector>

#include "runtime/program.h"

namespace sanderling {

/// A node's own source operators and those folded into its constants. Glue has none, so it borrows
/// from the nearest node that feeds it.
std::vector<const SourceOperator*> step_sources(const Graph& graph, const Node& node);
std::string reference_kernel(const Node& node);

/// What these input shapes decide about each value, by id. Throws, naming the operator, if they do
/// not suit one.
std::vector<Fact> infer_program(const Program& program, std::span<const Shape> input_shapes);

/// Describes each instruction for these input shapes, without running any. The steps of a region
/// follow the step that owns it.
std::vector<PlanStep> report_steps(const Program& program, std::span<const Shape> input_shapes);

}  // namespace sanderling
