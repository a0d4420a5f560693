#pragma once

#include <sanderling/tensor.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace sanderling {

using NamedWeights = std::map<std::string, Tensor, std::less<>>;

/// Tensors that take the place of a file's named constants. An importer passes each such constant
/// through apply() before anything is computed from it, so that all folded copies follow.
class WeightOverrides {
 public:
  explicit WeightOverrides(NamedWeights weights = {}) : weights_(std::move(weights)) {}

  /// Says that the file has this constant. It is for those that may be read later, or never.
  void declare(std::string_view name);
  /// The override, or else `stored`. Throws kWrongType or kWrongShape if the two differ in those.
  Tensor apply(std::string_view name, Tensor stored);
  /// Throws kUnknownName for an override whose name has been neither declared nor applied.
  void check_names() const;

 private:
  NamedWeights weights_;
  std::set<std::string, std::less<>> known_;  // Left empty if there are no overrides.
};

}  // namespace sanderling
