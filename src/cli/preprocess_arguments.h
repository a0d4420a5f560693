#pragma once

#include <sanderling/processing.h>

#include "cli/command.h"

namespace sanderling::cli {

/// The arguments that say how an image becomes a model's input.
class PreprocessArguments {
 public:
  /// The command's `own`, then these. `suffix` ends each name, for a second model.
  std::vector<Argument> after(std::vector<Argument> own, const std::string& suffix = {});
  Preprocess parse() const;
  /// With the `shared` arguments for those that were not given. A preset or a configuration file
  /// here displaces the shared normalisation, which would otherwise outrank it.
  Preprocess parse_over(const PreprocessArguments& shared) const;

 private:
  Preprocess values_;
  std::string suffix_;
  std::string config_file_;
  std::string mean_;
  std::string std_;
  std::string crop_fraction_;
  std::string size_;
};

}  // namespace sanderling::cli
