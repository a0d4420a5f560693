#pragma once

#include <cstdint>

namespace sanderling {

/// Until it is destroyed, the thread rounds to nearest, traps on nothing and, if asked, treats
/// subnormals as zero. The thread's earlier mode then returns.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(bool flush_subnormals);
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode();

  /// Whether this thread treats subnormals as zero now.
  static bool flushing();

 private:
  std::uint64_t saved_;
};

}  // namespace sanderling
