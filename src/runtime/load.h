/// Loading a model with changes, and loading it again with others.
#pragma once

#include <sanderling/model.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "formats/imported_model.h"
#include "runtime/cut.h"

namespace sanderling {

/// What is changed between the file and the Model. A Preprocess or Postprocess comes after.
struct Alterations {
  NamedWeights weights = {};
  std::optional<Cut> cut = {};
};

/// All that a Model was loaded from.
struct ModelOrigin {
  const Format* format;
  ModelBytes bytes;
  std::shared_ptr<const MappedFile> file;  ///< Null for a model from memory, whose path is empty.
  std::filesystem::path path;
  LoadOptions options;  ///< Without what stops loading. Its files are those that `bytes` holds.
  Alterations alterations;
};

Model load_altered(const std::filesystem::path& path, const LoadOptions& options,
                   const Alterations& alterations);

/// The same model with further changes. Throws kUnsupported if it did not come from a file's bytes.
Model reload(const Model& model, const Alterations& alterations);

}  // namespace sanderling
