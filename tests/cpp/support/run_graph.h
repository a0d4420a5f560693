/// Building and running graphs in tests.
#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "kernels/instruction_set.h"
#include "runtime/program.h"

namespace sanderling::test {

std::shared_ptr<Graph> new_graph();

/// Lowers a copy of the graph as it stands, with no pass. The graph must outlive the Program.
Program lower_graph(const Graph& graph, kernels::InstructionSet instruction_set,
                    bool allows_bfloat16 = false);

/// Runs the graph as it stands on the reference operators.
std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs);

std::vector<Tensor> run_program(const Program& program, const std::vector<Tensor>& inputs,
                                int threads = 1);

}  // namespace sanderling::test
