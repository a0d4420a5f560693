#pragma once

#include <sanderling/model.h>

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"
#include "runtime/compiler.h"
#include "runtime/debug_symbols.h"
#include "runtime/executor.h"

namespace sanderling {

struct ModelOrigin;

/// What a Model was made from.
struct ModelSource {
  std::string format;
  Tensor file = {};       ///< Its bytes.
  std::string name = {};  ///< The file's, if it has one.
  Recipe recipe = {};
  std::shared_ptr<const ModelOrigin> origin = nullptr;
};

/// Hidden by name, since a nested class would otherwise be exported with Model.
struct [[gnu::visibility("hidden")]] Model::State {
  ModelSource source;
  /// The graphs as the file has them. The origins of optimised values point into these.
  ImportedModel imported;
  Compiler compiler;
  Workers workers = {};
  bool flush_subnormals = true;
  DebugSymbols debug_symbols = {};
  /// These three run parallel to the imported entry points.
  std::vector<Signature> signatures = {};
  std::vector<Program> programs = {};
  mutable std::vector<Variants> resized = {};
  std::vector<Program> initializers = {};
  std::shared_ptr<const void> cache_use = nullptr;  ///< Keeps its cache entry from being evicted.
  mutable std::atomic<std::uint64_t> known_hash = 0;

  static const std::shared_ptr<const State>& of(const Model& model) { return model.state_; }

  /// An empty key means the only signature, or else "serving_default".
  std::size_t signature_index(std::string_view key) const;
  /// Of the file. It names the model in saved state.
  std::uint64_t hash(const Stop& stop) const;
};

void check_load_options(const LoadOptions& options);

/// Fills in the Programs, from the imported graphs.
void compile_programs(Model::State& state, Packer& packer, const Stop& stop);

/// Optimises and lowers what an importer made of the file.
Model compile_model(ModelSource source, ImportedModel imported, const LoadOptions& options,
                    const Stop& stop);

}  // namespace sanderling
