#pragma once

#include <sanderling/tensor.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

using NamedWeights = std::map<std::string, Tensor, std::less<>>;

/// Tensors that take the place of a file's named constants. An importer passes each such constant
/// through apply() before anything is computed from it, so that all folded copies follow.
class WeightOverrides {
 public:
  explicit WeightOverrides(NamedWeights weights = {}) : weights_(std::move(weights)) {}

  /// Says that the file has this constant. It is for those that may be read later, or never.
  void declare(std::string_view name);
  /// The override, or else `stored`. One of another type or shape is a misfit.
  Tensor apply(std::string_view name, Tensor stored);
  /// Call it after importing. It throws for a misfit, or for a name that has been neither declared
  /// nor applied. From then on, apply() throws for a misfit.
  void check();

 private:
  NamedWeights weights_;
  std::set<std::string, std::less<>> declared_;  // Left empty if there are no overrides.
  std::vector<std::string> examples_;            // The first of those.
  std::optional<Error> misfit_;  // It waits, since an importer would take it for the file's fault.
  bool is_checked_ = false;
};

}  // namespace sanderling
