// From imported graphs to a Model.
#include <algorithm>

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

Model compile_model(std::string_view format, Tensor file, ImportedModel imported,
                    const LoadOptions& options, const Stop& stop) {
  const std::shared_ptr<Model::State> state(
      new Model::State{std::string(format), std::move(file), std::move(imported),
                       Compiler(options, kernels::choose_instruction_set()),
                       choose_workers(options.threads), options.flush_subnormals});
  for (const EntryPoint& entry_point : state->imported.entry_points) {
    state->signatures.push_back(describe_signature(entry_point));
    state->programs.push_back(state->compiler.compile(*entry_point.graph, stop));
  }
  state->resized.resize(state->programs.size());
  for (const auto& initializer : state->imported.initializers) {
    state->initializers.push_back(state->compiler.compile(*initializer, stop));
  }
  for (const auto& weights : state->imported.weight_files) weights->release_pages();
  stop.check();
  return Model(state);
}

}  // namespace sanderling
