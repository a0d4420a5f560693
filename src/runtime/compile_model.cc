// From imported graphs to a Model.
#include <algorithm>

#include "backends/cpu/lower.h"
#include "passes/optimize.h"
#include "runtime/model_state.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

Workers choose_workers(int threads) {
  // A host that asks for one thread gets no other started.
  static auto* const caller_alone = new ThreadPool(1);
  if (threads == 1) return {caller_alone, 1};
  ThreadPool& pool = ThreadPool::shared();
  return {&pool, threads == 0 ? pool.size() : std::min(threads, pool.size())};
}

}  // namespace

Model compile_model(std::string_view format, ImportedModel imported, const LoadOptions& options,
                    const Stop& stop) {
  auto state =
      std::make_shared<Model::State>(Model::State{std::string(format), std::move(imported)});
  state->instruction_set = kernels::choose_instruction_set();
  state->workers = choose_workers(options.threads);
  state->flush_subnormals = options.flush_subnormals;
  const Lowering lower = [&](const Node& node) {
    return options.optimize ? cpu::lower(node, state->instruction_set, stop) : Step();
  };
  for (const EntryPoint& entry_point : state->imported.entry_points) {
    state->signatures.push_back(describe_signature(entry_point));
    const std::shared_ptr<Graph> graph = clone(*entry_point.graph);
    if (options.optimize) passes::optimize(*graph, stop);
    state->programs.push_back(compile(graph, lower, stop));
  }
  for (const auto& file : state->imported.weight_files) file->release_pages();
  return Model(std::move(state));
}

}  // namespace sanderling
