#include "pipeline/crew.h"

#include <algorithm>
#include <ranges>
#include <system_error>

#include "base/error.h"

namespace sanderling::pipelines {

void Crew::start(Replica replica) {
  const std::lock_guard lock(roll_->mutex);
  auto work = [roll = roll_, place = roll_->threads.size(),
               replica = std::optional(std::move(replica))]() mutable {
    replica->run();
    replica.reset();
    const std::lock_guard ending(roll->mutex);
    roll->has_ended[place] = true;
    roll->changed.notify_all();
  };
  try {
    roll_->threads.emplace_back(std::move(work));
  } catch (const std::system_error& error) {
    fail(ErrorCode::kLimitExceeded, "cannot start a thread for a stage: {}",
         error.code().message());
  }
  roll_->has_ended.push_back(false);
}

bool Crew::dismiss(std::chrono::nanoseconds patience) {
  std::unique_lock lock(roll_->mutex);
  std::vector<std::thread>& threads = roll_->threads;
  const auto is_awaited = [&](std::size_t place) {
    return !roll_->has_ended[place] && threads[place].joinable() &&
           threads[place].get_id() != std::this_thread::get_id();
  };
  roll_->changed.wait_until(lock, time_after(patience), [&] {
    return std::ranges::none_of(std::views::iota(std::size_t{0}, threads.size()), is_awaited);
  });
  for (std::size_t place = 0; place < threads.size(); ++place) {
    if (threads[place].joinable())
      roll_->has_ended[place] ? threads[place].join() : threads[place].detach();
  }
  roll_->changed.notify_all();
  return std::ranges::count(roll_->has_ended, false) == 0;
}

}  // namespace sanderling::pipelines
