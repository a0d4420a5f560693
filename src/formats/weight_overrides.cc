#include "formats/weight_overrides.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/tensor.h"

namespace sanderling {

void WeightOverrides::declare(std::string_view name) {
  constexpr std::size_t kMostExamples = 12;
  if (weights_.empty() || name.empty() || !declared_.emplace(name).second) return;
  if (examples_.size() < kMostExamples) examples_.emplace_back(name);
}

Tensor WeightOverrides::apply(std::string_view name, Tensor stored) {
  declare(name);
  const auto found = weights_.find(name);
  if (found == weights_.end()) return stored;
  const Tensor& given = found->second;
  if (given.dtype() == stored.dtype() && given.shape() == stored.shape()) return given;
  misfit_ = Error(given.dtype() == stored.dtype() ? ErrorCode::kWrongShape : ErrorCode::kWrongType,
                  fmt::format("weight '{}' is {}{} in the model, and cannot be replaced by {}{}",
                              name, to_string(stored.dtype()), to_string(stored.shape()),
                              to_string(given.dtype()), to_string(given.shape())));
  if (is_checked_) check();
  return stored;
}

void WeightOverrides::check() {
  is_checked_ = true;
  if (misfit_) throw Error(*misfit_);
  for (const auto& [name, tensor] : weights_) {
    if (declared_.contains(name)) continue;
    fail(ErrorCode::kUnknownName, "the model has no weight named '{}'; it has {}{}", name,
         examples_.empty() ? "none" : fmt::format("'{}'", fmt::join(examples_, "', '")),
         declared_.size() > examples_.size() ? " and more" : "");
  }
}

}  // namespace sanderling
