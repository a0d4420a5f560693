#pragma once

#include <functional>
#include <optional>

#include "cli/command.h"

namespace sanderling::cli {

/// The arguments that say how often a model is run to time it.
class RepeatArguments {
 public:
  Argument runs_argument();
  Argument warmup_argument();

  /// Refuses a count that is out of range.
  void check() const;
  /// These call `run` once for each untimed run, and once for each timed one.
  void warm_up(const std::function<void()>& run) const;
  void repeat(const std::function<void()>& run) const;

 private:
  std::optional<int> runs_;
  std::optional<int> warmup_;
};

}  // namespace sanderling::cli
