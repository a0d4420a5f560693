#include "base/stop.h"

#include <ctime>

#include "base/error.h"
#include "base/host_call.h"

namespace sanderling {
namespace {

/// The time, well enough to measure `period`. The coarse clock is several times quicker to read,
/// which matters to runs of microseconds, but lags by up to 10 ms.
Clock::time_point now_for(std::chrono::nanoseconds period) {
  if (period < std::chrono::milliseconds(50)) return Clock::now();
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return Clock::time_point(std::chrono::seconds(now.tv_sec) +
                           std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace

CancelToken::CancelToken() : flag_(std::make_shared<std::atomic<bool>>(false)) {}
void CancelToken::cancel() const noexcept {
  static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler may take no lock");
  flag_->store(true);
}
bool CancelToken::cancelled() const noexcept { return flag_->load(); }

Clock::time_point time_after(std::chrono::nanoseconds period) {
  const Clock::time_point now = Clock::now();
  return period < Clock::time_point::max() - now ? now + period : Clock::time_point::max();
}

Stop::Stop(const std::optional<CancelToken>& token, std::optional<std::chrono::nanoseconds> timeout)
    : token_(token) {
  if (timeout) deadline_ = time_after(*timeout);
}

void Stop::watch(const std::function<bool()>& should_abort, std::chrono::nanoseconds period) {
  if (period.count() < 0) fail(ErrorCode::kInvalidArgument, "the polling period is negative");
  should_abort_ = &should_abort;
  period_ = period;
  caller_ = std::this_thread::get_id();
}

void Stop::poll_callback() const {
  if (std::this_thread::get_id() != caller_ || aborted_ || now_for(period_) < next_poll_) return;
  try {
    const HostCall call;
    aborted_ = (*should_abort_)();
  } catch (...) {
    if (!std::current_exception()) throw;  // Not an exception: the host is ending this thread.
    thrown_ = std::current_exception();
    aborted_ = true;
  }
  next_poll_ = time_after(period_);
}

bool Stop::requested() const {
  if (should_abort_) poll_callback();
  return aborted_ || (token_ && token_->cancelled()) || (deadline_ && Clock::now() >= *deadline_);
}

void Stop::check() const {
  if (!requested()) return;
  if (aborted_ && thrown_) std::rethrow_exception(thrown_);
  if (aborted_ || (token_ && token_->cancelled())) {
    fail(ErrorCode::kCancelled, "{} was cancelled", work_);
  }
  fail(ErrorCode::kDeadlineExceeded, "{} passed its deadline", work_);
}

}  // namespace sanderling
