#pragma once

#include <deque>
#include <list>
#include <thread>

#include "vision/engine.h"

namespace sanderling::vision {

/// Threads with an Engine each, the frames that wait for them, and the results not yet read.
class Workers {
 public:
  /// Fills in a result. What it throws becomes the result's error.
  using Work = std::function<void(Engine& engine, const Deadline& deadline, FrameResult& result)>;

  Workers(const std::shared_ptr<const Setup>& setup, const StreamOptions& options);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Whether submit() would refuse a frame now.
  bool would_refuse();
  bool submit(Work work, Frame frame, const Deadline& deadline);
  std::optional<FrameResult> next(const Deadline& deadline);
  std::optional<FrameResult> poll();
  void close();

  /// Frames that are running or waiting when the queue is full.
  std::size_t depth() const { return engines_.size() + capacity_; }

 private:
  struct Job {
    Work work;
    Deadline deadline;
    FrameResult result;
    bool is_done = false;
  };
  using Jobs = std::list<Job>;

  void serve(Engine& engine);
  void stop();
  // These need the lock.
  bool is_full() const { return waiting_.size() + running_ >= depth(); }
  void finish(Jobs::iterator job);
  std::optional<FrameResult> take_result();

  StreamOptions options_;
  std::size_t capacity_ = 0;
  std::deque<Engine> engines_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progress_;
  Jobs unfinished_;  // In order, with those that are done but wait for an earlier one.
  Jobs finished_;
  std::deque<Jobs::iterator> waiting_;
  std::size_t running_ = 0;
  bool is_closed_ = false;
  std::atomic<bool> is_abandoned_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace sanderling::vision
