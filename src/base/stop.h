#pragma once

#include <sanderling/cancel.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <thread>

namespace sanderling {

using Clock = std::chrono::steady_clock;

/// The time that far from now, or the end of time if it is beyond that.
Clock::time_point time_after(std::chrono::nanoseconds period);

/// When a piece of work must end early. The default never does. Any thread may ask.
class Stop {
 public:
  Stop() = default;
  Stop(const std::optional<CancelToken>& token, std::optional<std::chrono::nanoseconds> timeout);
  /// From RunOptions or LoadOptions, which must outlive it. `work` names what stops, in messages.
  /// Only the thread that makes it calls `should_abort`.
  template <typename Options>
  Stop(const Options& options, const char* work) : Stop(options.cancel, options.timeout) {
    work_ = work;
    if (options.should_abort) watch(options.should_abort, options.polling_period);
  }

  /// Once true, stays true.
  bool requested() const;
  /// If a stop is requested, throws kCancelled, kDeadlineExceeded, or what `should_abort` threw.
  void check() const;

 private:
  void watch(const std::function<bool()>& should_abort, std::chrono::nanoseconds period);
  void poll_callback() const;

  const char* work_ = "the run";
  std::optional<CancelToken> token_;
  std::optional<Clock::time_point> deadline_;
  const std::function<bool()>* should_abort_ = nullptr;
  std::chrono::nanoseconds period_ = {};
  std::thread::id caller_;
  mutable Clock::time_point next_poll_ = {};
  mutable std::exception_ptr thrown_;  // Set before `aborted_`.
  mutable std::atomic<bool> aborted_ = false;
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
