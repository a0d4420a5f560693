#include "vision/workers.h"

namespace sanderling::vision {
namespace {

constexpr int kMostWorkers = 1024;

void attempt(const Workers::Work& work, Engine& engine, const Deadline& deadline,
             FrameResult& result) {
  try {
    deadline.check();
    work(engine, deadline, result);
  } catch (const Error& error) {
    result.error = error;
  } catch (const std::bad_alloc&) {
    result.error = Error(ErrorCode::kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    result.error = Error(ErrorCode::kInternal, error.what());
  }
}

}  // namespace

Workers::Workers(const std::shared_ptr<const Setup>& setup, const StreamOptions& options)
    : options_(options) {
  if (options.workers < 0 || options.workers > kMostWorkers)
    fail(ErrorCode::kInvalidArgument, "workers is {}, but must be from 0 to {}", options.workers,
         kMostWorkers);
  if (options.capacity < 0)
    fail(ErrorCode::kInvalidArgument, "capacity is {}, but must be 0 or more", options.capacity);
  const int threads = setup->model.threads();
  const int workers = options.workers > 0 ? options.workers : threads;
  const int usual_capacity = options.when_full == WhenFull::kKeepNewest ? 1 : workers;
  capacity_ = options.capacity > 0 ? options.capacity : usual_capacity;
  for (int i = 0; i < workers; ++i) engines_.emplace_back(setup, std::max(1, threads / workers));
  try {
    for (Engine& engine : engines_) threads_.emplace_back([this, &engine] { serve(engine); });
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorCode::kOutOfMemory, "cannot start {} threads: {}", workers, error.what());
  }
}

Workers::~Workers() { stop(); }

void Workers::stop() {
  is_abandoned_ = true;
  close();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  has_work_.notify_all();
  has_progress_.notify_all();
}

bool Workers::would_refuse() {
  const std::lock_guard lock(mutex_);
  return options_.when_full == WhenFull::kRefuse && !is_closed_ && is_full();
}

bool Workers::submit(Work work, Frame frame, const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  if (options_.when_full == WhenFull::kBlock)
    deadline.wait(has_progress_, lock, [&] { return is_closed_ || !is_full(); });
  if (is_closed_) fail(ErrorCode::kInvalidArgument, "the stream is closed");
  if (is_full()) {
    if (options_.when_full == WhenFull::kRefuse) return false;
    waiting_.front()->result.dropped = true;
    finish(waiting_.front());
    waiting_.pop_front();
  }
  unfinished_.push_back({std::move(work), deadline.for_worker(&is_abandoned_), {std::move(frame)}});
  waiting_.push_back(std::prev(unfinished_.end()));
  has_work_.notify_one();
  return true;
}

void Workers::serve(Engine& engine) {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
    if (waiting_.empty() || is_abandoned_) return;
    const Jobs::iterator job = waiting_.front();
    waiting_.pop_front();
    ++running_;
    lock.unlock();
    attempt(job->work, engine, job->deadline, job->result);
    lock.lock();
    --running_;
    finish(job);
  }
}

void Workers::finish(Jobs::iterator job) {
  job->is_done = true;
  job->work = nullptr;  // It holds the image.
  if (!options_.in_order) finished_.splice(finished_.end(), unfinished_, job);
  while (!unfinished_.empty() && unfinished_.front().is_done)
    finished_.splice(finished_.end(), unfinished_, unfinished_.begin());
  has_progress_.notify_all();
}

std::optional<FrameResult> Workers::take_result() {
  if (finished_.empty()) return std::nullopt;
  FrameResult result = std::move(finished_.front().result);
  finished_.pop_front();
  return result;
}

std::optional<FrameResult> Workers::next(const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  deadline.wait(has_progress_, lock,
                [&] { return !finished_.empty() || (is_closed_ && unfinished_.empty()); });
  return take_result();
}

std::optional<FrameResult> Workers::poll() {
  const std::lock_guard lock(mutex_);
  return take_result();
}

}  // namespace sanderling::vision
