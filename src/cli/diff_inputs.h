#pragma once

#include <sanderling/model.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/diff_sides.h"
#include "cli/input_arguments.h"

namespace sanderling::cli {

/// What both sides of a diff are fed. An input goes by either side's name.
class DiffInputs {
 public:
  /// Reads the files of `arguments`, which every sample shares.
  DiffInputs(const std::vector<Side>& sides, const InputArguments& arguments);

  const std::map<std::string, Shape>& shapes() const { return shapes_; }
  /// Whether a shared input is read from this file.
  bool reads(const std::string& path) const { return arguments_.reads(names_, path); }
  /// Those of a sample's file, if `path` is not empty, and the shared ones.
  std::vector<NamedTensor> for_sample(const std::string& path) const;

 private:
  const InputArguments& arguments_;
  Signature names_;  // With the inputs that arguments may name.
  std::vector<TensorInfo> open_inputs_;
  std::optional<TensorInfo> pixels_;
  std::map<std::string, Shape> shapes_;
  std::vector<NamedTensor> shared_;
};

}  // namespace sanderling::cli
