#pragma once

#include <sanderling/model.h>

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"
#include "runtime/compiler.h"
#include "runtime/executor.h"

namespace sanderling {

/// Hidden by name, since a nested class would otherwise be exported with Model.
struct [[gnu::visibility("hidden")]] Model::State {
  std::string format;
  Tensor file;  ///< Its bytes.
  /// The graphs as the file has them. The origins of optimised values point into these.
  ImportedModel imported;
  Compiler compiler;
  Workers workers = {};
  bool flush_subnormals = true;
  /// These three run parallel to the imported entry points.
  std::vector<Signature> signatures = {};
  std::vector<Program> programs = {};
  mutable std::vector<Variants> resized = {};
  std::vector<Program> initializers = {};
  std::shared_ptr<const void> cache_use = nullptr;  ///< Keeps its cache entry from being evicted.
  mutable std::atomic<std::uint64_t> known_hash = 0;

  /// An empty key means the only signature, or else "serving_default".
  std::size_t signature_index(std::string_view key) const;
  /// Of the file. It names the model in saved state.
  std::uint64_t hash(const Stop& stop) const;
};

/// Optimises and lowers what an importer made of `file`. A cache lists it as `name`.
Model compile_model(std::string_view format, Tensor file, ImportedModel imported,
                    const LoadOptions& options, const Stop& stop, std::string_view name = {});

}  // namespace sanderling
