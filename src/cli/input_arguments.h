#pragma once

#include <sanderling/model.h>

#include <map>
#include <string>
#include <vector>

#include "cli/command.h"

namespace sanderling::cli {

/// The arguments that say what a model is fed.
struct InputArguments {
  std::string signature;
  std::vector<std::string> files;   ///< NAME=FILE.npy or NAME=TEXT
  std::vector<std::string> shapes;  ///< NAME=1x3x224x224

  Argument signature_argument();
  Argument file_argument();
  Argument shape_argument();

  std::map<std::string, Shape> shapes_by_name(const Signature& chosen) const;
  /// Whether an input is read from this file.
  bool reads(const Signature& chosen, const std::string& path) const;
  /// Only the inputs that were given.
  std::vector<NamedTensor> read_files(const Signature& chosen) const;
  /// Reads the files or, if there are none, makes seeded random values and prints a notice.
  std::vector<NamedTensor> tensors(const Model& model) const;
};

Inputs views_of(const std::vector<NamedTensor>& tensors);

}  // namespace sanderling::cli
