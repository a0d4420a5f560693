#include "base/memory_budget.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace sanderling {
namespace {

thread_local const ScopedBudget* innermost = nullptr;

}  // namespace

void MemoryBudget::charge(std::int64_t bytes) {
  const auto fits = [&] { return limit_ == 0 || bytes <= limit_ - used_; };
  if (!fits()) reclaim_();
  if (!fits()) {
    fail(ErrorCode::kMemoryLimit,
         "{} more bytes, with {} in use, would pass the Session's memory limit of {}", bytes,
         used(), limit_);
  }
  peak_ = std::max(peak_, used_ += bytes);
}

ScopedBudget::ScopedBudget(std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)), outer_(std::exchange(innermost, this)) {}

ScopedBudget::~ScopedBudget() { innermost = outer_; }

std::shared_ptr<MemoryBudget> ScopedBudget::current() {
  return innermost ? innermost->budget_ : nullptr;
}

}  // namespace sanderling
