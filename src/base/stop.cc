#include "base/stop.h"

#include "base/error.h"

namespace sanderling {

CancelToken::CancelToken() : flag_(std::make_shared<std::atomic<bool>>(false)) {}
void CancelToken::cancel() const noexcept { flag_->store(true); }
bool CancelToken::cancelled() const noexcept { return flag_->load(); }

Stop::Stop(const std::optional<CancelToken>& token, std::optional<std::chrono::nanoseconds> timeout)
    : token_(token) {
  if (!timeout) return;
  const Clock::time_point now = Clock::now();
  if (*timeout < Clock::time_point::max() - now) deadline_ = now + *timeout;
}

bool Stop::requested() const {
  return (token_ && token_->cancelled()) || (deadline_ && Clock::now() >= *deadline_);
}

void Stop::check() const {
  if (!requested()) return;
  if (token_ && token_->cancelled()) fail(ErrorCode::kCancelled, "the run was cancelled");
  fail(ErrorCode::kDeadlineExceeded, "the run passed its deadline");
}

}  // namespace sanderling
