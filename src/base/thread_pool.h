/// The threads that run tiles.
///
/// A caller offers its job to idle workers and starts on it at once. It withdraws any offer that
/// was not taken up, so it never waits for a worker that is asleep, busy with another run, or gone
/// after a fork. Each thread has a stretch of the tiles, which keeps the same rows in the same
/// core's cache from one step to the next, and takes from the far end of the others' when its own
/// are done.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/stop.h"

namespace sanderling {

struct Turn {
  std::int64_t tile;
  int slot;      ///< Below the job's threads, and this thread's alone.
  bool follows;  ///< Whether this thread's last turn in the job was the tile before.
};

class ThreadPool {
 public:
  static constexpr int kMaxThreads = 64;

  /// `threads` counts the caller, so it starts one fewer.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// The process's pool, with a thread for each available processor. It is never destroyed.
  static ThreadPool& shared();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `work(turn)` for each tile in [0, tiles) on up to `threads` threads, each in the
  /// caller's float mode. `work` must not throw. If `stop` is requested, tiles are left out, and it
  /// throws once no thread is working. Any thread may call.
  template <typename Work>
  void run(std::int64_t tiles, int threads, const Stop& stop, const Work& work) {
    const auto call = [](const void* work, const Turn& turn) {
      (*static_cast<const Work*>(work))(turn);
    };
    run_erased(tiles, threads, stop, call, &work);
  }

 private:
  using Call = void (*)(const void* work, const Turn& turn);
  class Job;
  class Worker;

  void run_erased(std::int64_t tiles, int threads, const Stop& stop, Call call, const void* work);

  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace sanderling
