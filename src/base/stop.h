#pragma once

#include <sanderling/cancel.h>

#include <chrono>
#include <cstdint>
#include <optional>

namespace sanderling {

/// When a piece of work must end early. The default never does. Any thread may ask.
class Stop {
 public:
  Stop() = default;
  Stop(const std::optional<CancelToken>& token, std::optional<std::chrono::nanoseconds> timeout);

  /// Once true, stays true.
  bool requested() const;
  /// Throws kCancelled or kDeadlineExceeded if a stop is requested.
  void check() const;

 private:
  using Clock = std::chrono::steady_clock;
  std::optional<CancelToken> token_;
  std::optional<Clock::time_point> deadline_;
};

/// Lets a serial loop check a Stop about every 100 microseconds, at the cost of a counter.
class Poller {
 public:
  explicit Poller(const Stop& stop) : stop_(&stop) {}

  /// Reports `work` more elements or multiply-adds done.
  void poll(std::int64_t work = 1) {
    work_ += work;
    if (work_ < kWorkBetweenChecks) return;
    work_ = 0;
    stop_->check();
  }

 private:
  static constexpr std::int64_t kWorkBetweenChecks = 8192;
  const Stop* stop_;
  std::int64_t work_ = 0;
};

}  // namespace sanderling
