#include "base/thread_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/buffer.h"
#include "base/float_mode.h"
#include "base/processors.h"

namespace sanderling {
namespace {

// Long enough to bridge the serial steps of a run, and far shorter than the gap between frames.
constexpr std::chrono::microseconds kSpinTime(100);

/// Spins until `done()` or for kSpinTime, and says which.
template <typename Done>
bool spin_until(const Done& done) {
  constexpr int kSpinsPerClockRead = 32;
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kSpinsPerClockRead; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

class ThreadPool::Job {
 public:
  Job(std::int64_t tiles, int threads, const Stop& stop, Call call, const void* work)
      : threads_(threads), stop_(stop), call_(call), work_(work) {
    for (int slot = 0; slot < threads; ++slot) {
      stretches_[slot].next = tiles * slot / threads;
      stretches_[slot].end = tiles * (slot + 1) / threads;
    }
  }

  void work(int slot) {
    for (int turn = 0; turn < threads_; ++turn) {
      Stretch& stretch = stretches_[(slot + turn) % threads_];
      const std::atomic_ref<std::int64_t> next(stretch.next);
      while (next.load(std::memory_order_relaxed) < stretch.end && !stop_.requested()) {
        const std::int64_t tile = next.fetch_add(1, std::memory_order_relaxed);
        if (tile < stretch.end) call_(work_, tile, slot);
      }
    }
  }

  void help() {
    const ScopedFloatMode mode(flush_subnormals_);
    work(joined_.fetch_add(1, std::memory_order_relaxed) + 1);
  }

  /// A helper's last touch: the job may be gone once this returns.
  void leave() { left_.fetch_add(1, std::memory_order_release); }

  void wait_for(int helpers) const {
    const auto all_left = [&] { return left_.load(std::memory_order_acquire) == helpers; };
    if (spin_until(all_left)) return;
    while (!all_left()) std::this_thread::yield();
  }

 private:
  struct alignas(kCacheLine) Stretch {
    std::int64_t next;
    std::int64_t end;
  };

  const int threads_;
  const bool flush_subnormals_ = ScopedFloatMode::flushing();
  const Stop& stop_;
  const Call call_;
  const void* const work_;
  std::atomic<int> joined_ = 0;
  alignas(kCacheLine) std::atomic<int> left_ = 0;
  std::array<Stretch, kMaxThreads> stretches_;  // Only the first `threads_` are set.
};

class ThreadPool::Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    quitting_ = true;
    wake();
    thread_.join();
  }

  bool offer(Job& job) {
    void* idle = nullptr;
    if (!mailbox_.compare_exchange_strong(idle, &job)) return false;
    if (asleep_.load() != 0) wake();
    return true;
  }

  /// False if the worker has taken the job.
  bool withdraw(Job& job) {
    void* offered = &job;
    return mailbox_.compare_exchange_strong(offered, nullptr);
  }

 private:
  void wake() {
    asleep_ = 0;
    asleep_.notify_one();
  }

  void serve() {
    const auto called = [this] { return mailbox_.load() != nullptr || quitting_; };
    while (!quitting_) {
      if (!spin_until(called)) {
        asleep_ = 1;
        if (!called()) asleep_.wait(1);
        asleep_ = 0;
      }
      void* offered = mailbox_.load();
      if (offered == nullptr || !mailbox_.compare_exchange_strong(offered, this)) continue;
      Job& job = *static_cast<Job*>(offered);
      job.help();
      mailbox_ = nullptr;  // Before leaving, so that the caller's next job finds this worker idle.
      job.leave();
    }
  }

  // Null when idle, a Job when offered one, and `this` while working.
  alignas(kCacheLine) std::atomic<void*> mailbox_ = nullptr;
  std::atomic<int> asleep_ = 0;
  std::atomic<bool> quitting_ = false;
  std::thread thread_;
};

ThreadPool::ThreadPool(int threads) {
  try {
    while (size() < std::min(threads, kMaxThreads)) workers_.push_back(std::make_unique<Worker>());
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system allows no more threads, and a smaller pool gives the same results.
  }
}

ThreadPool::~ThreadPool() = default;

ThreadPool& ThreadPool::shared() {
  static auto* const pool = new ThreadPool(available_processors());
  return *pool;
}

void ThreadPool::run_erased(std::int64_t tiles, int threads, const Stop& stop, Call call,
                            const void* work) {
  threads = static_cast<int>(std::clamp<std::int64_t>(tiles, 1, std::min(threads, size())));
  Job job(tiles, threads, stop, call, work);
  std::array<Worker*, kMaxThreads> offered;
  int offers = 0;
  for (auto worker = workers_.begin(); worker != workers_.end() && offers + 1 < threads; ++worker) {
    if ((*worker)->offer(job)) offered[offers++] = worker->get();
  }
  job.work(0);
  int helpers = 0;
  for (int i = 0; i < offers; ++i) helpers += offered[i]->withdraw(job) ? 0 : 1;
  job.wait_for(helpers);
  stop.check();
}

}  // namespace sanderling
