#include "support/run_graph.h"

#include "backends/cpu/backend.h"
#include "runtime/executor.h"

namespace sanderling::test {

std::shared_ptr<Graph> new_graph() {
  return std::make_shared<Graph>(std::make_shared<Provenance>());
}

Program lower_graph(const Graph& graph, kernels::InstructionSet instruction_set,
                    bool allows_bfloat16) {
  Packer packer;
  const cpu::CpuBackend host({.set = instruction_set, .allows_bfloat16 = allows_bfloat16});
  return compile(clone(graph), {host}, packer, Stop());
}

std::vector<Tensor> run_reference(const Graph& graph, const std::vector<Tensor>& inputs) {
  Packer packer;
  const cpu::CpuBackend host({.optimize = false});
  return run_program(compile(clone(graph), {host}, packer, Stop()), inputs);
}

std::vector<Tensor> run_program(const Program& program, const std::vector<Tensor>& inputs,
                                int threads) {
  constexpr int kPoolSize = 4;
  static ThreadPool pool(kPoolSize);
  WorkingMemory memory;
  Executor executor(program, {{&pool, threads}, &memory});
  const std::span<Tensor> results = executor.run(inputs, Stop());
  return {results.begin(), results.end()};
}

}  // namespace sanderling::test
