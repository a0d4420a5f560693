#pragma once

#include <sanderling/model.h>

#include <optional>
#include <string>

#include "cli/command.h"

namespace sanderling::cli {

/// The one given, or else what SANDERLING_CACHE names. It may be empty.
std::string cache_folder_or_default(const std::string& given);

/// The arguments that every command which loads a model takes.
struct ModelArguments {
  std::string path;
  std::optional<int> threads;
  LoadOptions options;
  bool no_optimize = false;
  bool no_clustering = false;
  bool json = false;
  std::string timeout;
  std::string cache_folder;
  std::string cache_limit;
  std::string debug_symbols;

  /// The model's path, then the command's `own` arguments, then the shared options.
  std::vector<Argument> around(std::vector<Argument> own);
  /// For the commands that name operators.
  Argument symbols_argument();

  /// Within the timeout.
  Model load() const;
  /// With the timeout, and cancelled by Ctrl-C.
  RunOptions run_options(const std::string& signature = {}) const;
};

}  // namespace sanderling::cli
