#pragma once

#include <sanderling/model.h>

#include <string>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"
#include "kernels/instruction_set.h"
#include "runtime/executor.h"
#include "runtime/program.h"

namespace sanderling {

/// Hidden by name, since a nested class would otherwise be exported with Model.
struct [[gnu::visibility("hidden")]] Model::State {
  std::string format;
  /// The graphs as the file has them. The origins of optimised values point into these.
  ImportedModel imported;
  /// Both run parallel to the imported entry points.
  std::vector<Signature> signatures = {};
  std::vector<Program> programs = {};
  kernels::InstructionSet instruction_set = kernels::InstructionSet::kNone;
  Workers workers = {};
  bool flush_subnormals = true;

  /// An empty key means the only signature, or else "serving_default".
  std::size_t signature_index(std::string_view key) const;
};

/// Optimises and lowers what an importer made.
Model compile_model(std::string_view format, ImportedModel imported, const LoadOptions& options,
                    const Stop& stop);

}  // namespace sanderling
