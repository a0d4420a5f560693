// From imported graphs to a Model.
#include <algorithm>

#include "runtime/cache/lookup.h"
#include "runtime/devices.h"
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

/// What a cache's key must hold. The model's own file may be among its weight files.
std::vector<std::span<const std::byte>> files_of(const ModelSource& source,
                                                 const ImportedModel& imported,
                                                 const LoadOptions& options) {
  std::vector files = {source.file.bytes()};
  for (const auto& [name, data] : options.external_data) files.push_back(data.bytes);
  for (const auto& file : imported.weight_files) {
    if (file->bytes().data() != source.file.bytes().data()) files.push_back(file->bytes());
  }
  // The steps that a recipe adds may change what is packed.
  for (const RecipeEntry& entry : source.recipe.entries)
    files.push_back(std::as_bytes(std::span(entry.value)));
  return files;
}

std::int64_t total_bytes(const std::vector<std::span<const std::byte>>& files) {
  std::int64_t total = 0;
  for (const std::span<const std::byte> file : files) total += std::ssize(file);
  return total;
}

}  // namespace

void compile_programs(Model::State& state, Packer& packer, const Stop& stop) {
  for (const EntryPoint& entry_point : state.imported.entry_points)
    state.programs.push_back(state.compiler.compile(*entry_point.graph, packer, stop));
  state.resized.resize(state.programs.size());
  for (const auto& initializer : state.imported.initializers)
    state.initializers.push_back(state.compiler.compile(*initializer, packer, stop));
}

Model compile_model(ModelSource source, ImportedModel imported, const LoadOptions& options,
                    const Stop& stop) {
  const std::int64_t file_bytes = total_bytes(files_of(source, imported, options));
  const std::shared_ptr<Model::State> state(new Model::State{
      std::move(source), std::move(imported),
      Compiler(options, kernels::choose_instruction_set(), open_device(options, stop), file_bytes),
      choose_workers(options.threads), options.flush_subnormals,
      DebugSymbols(options.debug_symbols)});
  const auto release_pages = [&] {
    for (const auto& weights : state->imported.weight_files) weights->release_pages();
  };
  cache::Lookup lookup(options, state->compiler.instruction_set(),
                       files_of(state->source, state->imported, options), state->workers, stop);
  release_pages();
  Packer packer(lookup.read(), release_pages);
  for (const EntryPoint& entry_point : state->imported.entry_points)
    state->signatures.push_back(describe_signature(entry_point));
  compile_programs(*state, packer, stop);
  release_pages();
  state->cache_use = lookup.finish(packer.blobs(), state->source.name);
  stop.check();
  return Model(state);
}

}  // namespace sanderling
