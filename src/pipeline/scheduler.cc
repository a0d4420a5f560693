#include "pipeline/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace sanderling::pipelines {
namespace {

/// A CancelToken wakes nobody, since a signal handler may set it.
constexpr std::chrono::milliseconds kTokenPeriod(1);

/// The one whose stage this thread runs.
thread_local const Scheduler* served = nullptr;

constexpr auto kNoItem = [] { return static_cast<Item*>(nullptr); };

Clock::time_point next_look(const WaitOptions& options, const Item* watched) {
  Clock::time_point next = Clock::time_point::max();
  if (watched && watched->deadline) next = *watched->deadline;
  if (options.should_abort) next = std::min(next, time_after(options.polling_period));
  if (options.cancel || (watched && watched->callers_token))
    next = std::min(next, time_after(kTokenPeriod));
  return next;
}

}  // namespace

Scheduler::Scheduler(Wiring wiring, StageModels models, Meter meter, std::size_t capacity)
    : wiring_(std::move(wiring)),
      capacity_(capacity),
      models_(std::make_shared<const StageModels>(std::move(models))),
      meter_(std::move(meter)),
      cursors_(wiring_.stages.size()) {}

Scheduler::Wakeups::~Wakeups() {
  for (std::condition_variable* each : one_of) each->notify_one();
  for (std::condition_variable* each : all_of) each->notify_all();
}

std::shared_ptr<const StageModels> Scheduler::models() const {
  const Lock lock(mutex_);
  return models_;
}

void Scheduler::set_models(StageModels models) {
  auto other = std::make_shared<const StageModels>(std::move(models));
  const Lock lock(mutex_);
  models_.swap(other);
}

Meter Scheduler::meter() const {
  const Lock lock(mutex_);
  return meter_;
}

PipelineStatistics Scheduler::statistics() const {
  const Lock lock(mutex_);
  return meter_.statistics(Clock::now());
}

template <typename IsDone, typename Watched>
bool Scheduler::wait_until(Lock& lock, std::condition_variable& change, const WaitOptions& options,
                           const IsDone& is_done, const Watched& watched) {
  const auto look = [&] {
    for (Item* item = watched(); item && !item->is_settled && item->is_stopped(); item = watched())
      settle_if_stopped(*item);
    return is_done();
  };
  if (look()) return true;
  if (served == this && !options.timeout) {
    fail(ErrorCode::kInvalidArgument,
         "a stage would wait for its own pipeline, maybe for good; give the call a timeout");
  }
  const Clock::time_point end =
      options.timeout ? time_after(*options.timeout) : Clock::time_point::max();
  WaitOptions untimed = options;
  untimed.timeout.reset();
  const Stop stop(untimed, "the wait");
  while (true) {
    if (options.cancel || options.should_abort) {
      lock.unlock();
      stop.check();
      lock.lock();
      if (look()) return true;
    }
    if (Clock::now() >= end) return false;
    const Clock::time_point next = std::min(end, next_look(options, watched()));
    if (next == Clock::time_point::max()) {
      change.wait(lock);
    } else {
      change.wait_until(lock, next);
    }
    if (look()) return true;
  }
}

bool Scheduler::has_room(bool is_pushed) const {
  return is_closed_ || (window_.size() < capacity_ && (!is_pushed || pushed_.size() < capacity_));
}

bool Scheduler::has_room_to_push() const {
  const Lock lock(mutex_);
  return has_room(true);
}

std::shared_ptr<Item> Scheduler::accept(std::vector<Tensor> slots, bool is_pushed,
                                        const WaitOptions& options) {
  const auto item = std::make_shared<Item>();
  item->callers_token = options.cancel;
  if (options.timeout) item->deadline = time_after(*options.timeout);
  item->slots = std::move(slots);
  item->readers_left = wiring_.readers;
  item->stages_left = wiring_.stages.size();
  item->passages.reserve(item->stages_left);
  for (const StageWiring& stage : wiring_.stages) item->passages.push_back({stage.feeders});

  Wakeups wakeups;
  Lock lock(mutex_);
  was_ever_submitted_ |= !is_pushed;
  if (!wait_until(lock, room_, options, [&] { return has_room(is_pushed); }, kNoItem))
    fail(ErrorCode::kDeadlineExceeded, "the pipeline had no room for the item before its deadline");
  if (is_closed_) fail(ErrorCode::kClosed, "the pipeline is closed");
  item->number = first_in_window_ + std::ssize(window_);
  item->accepted = Clock::now();
  item->models = models_;
  window_.push_back(item);
  if (is_pushed) pushed_.push_back(item);
  was_ever_pushed_ |= is_pushed;
  meter_.enter(item->accepted);
  for (std::size_t stage = 0; stage < cursors_.size(); ++stage) {
    item->passages[stage].ready = item->accepted;
    if (wiring_.stages[stage].feeders == 0) wake_if_ready(stage, wakeups);
  }
  // A reader may have to watch this item's deadline.
  if (is_pushed && pushed_.size() == 1 && (item->deadline || item->callers_token))
    wakeups.all_of.push_back(&progress_);
  return item;
}

std::shared_ptr<Item> Scheduler::next_pushed(const WaitOptions* wait) {
  Wakeups wakeups;
  Lock lock(mutex_);
  if (!was_ever_pushed_ && was_ever_submitted_) {
    fail(ErrorCode::kInvalidArgument,
         "poll() and next() give the results of push(); those of submit() are in its futures");
  }
  const auto oldest = [&] { return pushed_.empty() ? nullptr : pushed_.front().get(); };
  const auto is_done = [&] { return oldest() ? oldest()->is_settled : is_closed_ || !wait; };
  if (!wait_until(lock, progress_, wait ? *wait : WaitOptions{.timeout = Clock::duration()},
                  is_done, oldest)) {
    if (wait) fail(ErrorCode::kDeadlineExceeded, "no result was ready before the deadline");
    return nullptr;
  }
  if (pushed_.empty()) return nullptr;
  std::shared_ptr<Item> item = std::move(pushed_.front());
  pushed_.pop_front();
  // Other readers go on to the next item.
  wakeups.all_of = {&room_, &progress_};
  return item;
}

bool Scheduler::await(Item& item, const WaitOptions* wait) {
  Lock lock(mutex_);
  settle_if_stopped(item);
  if (item.is_settled || !wait) return item.is_settled;
  return wait_until(lock, progress_, *wait, [&] { return item.is_settled; }, [&] { return &item; });
}

bool Scheduler::cancel(Item& item) {
  const Lock lock(mutex_);
  settle_if_stopped(item);
  if (item.is_settled) return false;
  item.own_token.cancel();
  settle_if_stopped(item);
  return true;
}

void Scheduler::drain(const WaitOptions& options) {
  Lock lock(mutex_);
  const std::int64_t end = first_in_window_ + std::ssize(window_);
  std::int64_t number = 0;
  const auto unsettled = [&]() -> Item* {
    for (number = std::max(number, first_in_window_); number < end; ++number) {
      Item* item = window_[number - first_in_window_].get();
      if (!item->is_settled) return item;
    }
    return nullptr;
  };
  if (!wait_until(lock, progress_, options, [&] { return !unsettled(); }, unsettled))
    fail(ErrorCode::kDeadlineExceeded, "the pipeline had not drained by the deadline");
}

void Scheduler::close() {
  const Lock lock(mutex_);
  is_closed_ = true;
  for (const std::shared_ptr<Item>& item : window_) {
    item->own_token.cancel();
    settle_if_stopped(*item);
  }
  for (Cursor& cursor : cursors_) cursor.wake.notify_all();
  room_.notify_all();
  progress_.notify_all();
}

/// Null unless the stage may take it.
Item* Scheduler::item_for(std::size_t stage) const {
  const auto place = static_cast<std::size_t>(cursors_[stage].next - first_in_window_);
  if (place >= window_.size() || window_[place]->passages[stage].feeders_left > 0) return nullptr;
  return window_[place].get();
}

void Scheduler::wake_if_ready(std::size_t stage, Wakeups& wakeups) {
  if (cursors_[stage].sleepers > 0 && item_for(stage))
    wakeups.one_of.push_back(&cursors_[stage].wake);
}

std::optional<Job> Scheduler::take(std::size_t stage) {
  served = this;
  Cursor& cursor = cursors_[stage];
  std::vector<Tensor> inputs;
  inputs.reserve(wiring_.stages[stage].inputs.size());
  Wakeups wakeups;
  Lock lock(mutex_);
  ++cursor.sleepers;
  cursor.wake.wait(lock, [&] { return is_closed_ || item_for(stage); });
  --cursor.sleepers;
  if (is_closed_) return std::nullopt;
  const std::shared_ptr<Item>& item = window_[cursor.next++ - first_in_window_];
  wake_if_ready(stage, wakeups);
  for (const Socket& input : wiring_.stages[stage].inputs) {
    Tensor& tensor = item->slots[input.slot];
    if (--item->readers_left[input.slot] == 0) {
      inputs.push_back(std::move(tensor));
    } else {
      inputs.push_back(tensor);
    }
  }
  settle_if_stopped(*item);
  const Item::Passage& passage = item->passages[stage];
  return Job{.item = item,
             .models = item->models,
             .inputs = std::move(inputs),
             .is_skipped = passage.is_cut_off || item->is_settled,
             .stint = {.stage = stage, .item = item->number, .ready = passage.ready}};
}

void Scheduler::finish(Job& job) {
  Item& item = *job.item;
  const std::size_t stage = job.stint.stage;
  const StageWiring& wiring = wiring_.stages[stage];
  std::vector<std::shared_ptr<Item>> departed;
  Wakeups wakeups;
  const Lock lock(mutex_);
  if (!job.is_skipped) meter_.add_stint(job.stint);
  for (std::size_t i = 0; i < job.outputs.size(); ++i)
    item.slots[wiring.outputs[i].slot] = std::move(job.outputs[i]);
  if (job.failure) settle_if_stopped(item);
  if (job.failure && (!item.failure || stage < item.failed_stage)) {
    item.failure.swap(job.failure);
    item.failed_stage = stage;
  }
  item.passages[stage].has_passed = true;
  for (const std::size_t follower : wiring.followers) {
    Item::Passage& passage = item.passages[follower];
    passage.is_cut_off |= job.is_skipped || job.stint.has_failed;
    passage.ready = job.stint.end;
    if (--passage.feeders_left == 0) wake_if_ready(follower, wakeups);
  }
  if (--item.stages_left > 0) return;
  complete(item);
  for (; !window_.empty() && window_.front()->stages_left == 0; ++first_in_window_) {
    departed.push_back(std::move(window_.front()));
    window_.pop_front();
  }
  wakeups.all_of = {&progress_};
  // A thread that waits to push is woken when a result is read.
  if (!departed.empty() && (pushed_.size() < capacity_ || was_ever_submitted_))
    wakeups.all_of.push_back(&room_);
}

/// The last job still holds the item's models.
void Scheduler::complete(Item& item) {
  item.models = nullptr;
  meter_.leave(Clock::now());
  settle_if_stopped(item);
  if (item.is_settled) return;
  std::vector<NamedTensor> outputs;
  for (std::size_t i = 0; i < wiring_.outputs.size() && !item.failure; ++i)
    outputs.push_back({wiring_.outputs[i].name, item.slots[wiring_.output_slots[i]]});
  item.outputs = Outputs(std::move(outputs));
  settle(item, item.failure);
}

void Scheduler::settle(Item& item, std::exception_ptr error) {
  item.is_settled = true;
  item.error = std::move(error);
  meter_.settle(item.error != nullptr, Clock::now() - item.accepted);
}

void Scheduler::settle_if_stopped(Item& item) {
  if (item.is_settled || !item.is_stopped()) return;
  const bool is_cancelled = item.is_cancelled();
  const auto pending = std::ranges::find(item.passages, false, &Item::Passage::has_passed);
  const std::size_t stage =
      std::min<std::size_t>(pending - item.passages.begin(), wiring_.stages.size() - 1);
  const Error error(
      is_cancelled ? ErrorCode::kCancelled : ErrorCode::kDeadlineExceeded,
      fmt::format("item {} {} at stage '{}'{}", item.number,
                  is_cancelled ? "was cancelled" : "passed its deadline",
                  wiring_.stages[stage].name, is_closed_ ? ", as the pipeline was closed" : ""));
  settle(item, std::make_exception_ptr(error));
  progress_.notify_all();
}

}  // namespace sanderling::pipelines
