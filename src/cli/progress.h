#pragma once

#include <cstdint>
#include <string>

#include "cli/stopwatch.h"

namespace sanderling::cli {

/// A bar on standard error, if that is a terminal and the work is slow enough to need one.
class Progress {
 public:
  /// `unit` is a plural, such as "images".
  explicit Progress(std::string unit);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { hide(); }

  void show(std::int64_t done, std::int64_t count);
  /// Call it before printing anything.
  void hide();

 private:
  std::string unit_;
  bool is_terminal_;
  std::string line_;
  bool is_shown_ = false;
  Stopwatch elapsed_;
  double next_update_ms_;
};

}  // namespace sanderling::cli
