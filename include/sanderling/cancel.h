#pragma once

#include <sanderling/export.h>

#include <atomic>
#include <memory>

namespace sanderling {

/// Stops the runs that were given it. Copies share one flag, which stays set.
class SANDERLING_API CancelToken {
 public:
  CancelToken();
  // Moving copies, so that no token is ever without its flag.
  CancelToken(const CancelToken&) = default;
  CancelToken& operator=(const CancelToken&) = default;
  ~CancelToken() = default;

  /// Safe from any thread, and in a signal handler.
  void cancel() const noexcept;
  bool cancelled() const noexcept;

 private:
  std::shared_ptr<std::atomic<bool>> flag_;
};

}  // namespace sanderling
