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
#elif defined(__aarch64__)
      asm volatile("isb");  // `yield` takes no time on most cores.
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
      const std::int64_t first = tiles * slot / threads;
      const std::int64_t end = tiles * (slot + 1) / threads;
      stretches_[slot] = {end - first, first, end, false};
    }
  }

  void work(int slot) {
    Turn turn = {-2, slot, false};
    for (int visit = 0; visit < threads_; ++visit) {
      Stretch& stretch = stretches_[(slot + visit) % threads_];
      const std::atomic_ref<std::int64_t> left(stretch.left);
      if (left.load(kRelaxed) <= 0) continue;
      const bool has_front = !std::atomic_ref(stretch.is_front_taken).exchange(true, kRelaxed);
      while (!stop_.requested() && left.fetch_sub(1, kRelaxed) > 0) {
        const std::int64_t tile =
            has_front ? stretch.front++ : std::atomic_ref(stretch.back).fetch_sub(1, kRelaxed) - 1;
        turn = {tile, slot, tile == turn.tile + 1};
        call_(work_, turn);
      }
    }
  }

  /// A worker has the same slot in each job while the same workers are free, and so the same rows.
  void help(const Worker* worker) {
    const ScopedFloatMode mode(flush_subnormals_);
    work(static_cast<int>(std::ranges::find(offered, worker) - offered.begin()) + 1);
  }

  /// A helper's last touch: the job may be gone once this returns.
  void leave() { left_.fetch_add(1, std::memory_order_release); }

  void wait_for(int helpers) const {
    const auto all_left = [&] { return left_.load(std::memory_order_acquire) == helpers; };
    if (spin_until(all_left)) return;
    while (!all_left()) std::this_thread::yield();
  }

  std::array<Worker*, kMaxThreads> offered;  ///< Each is set before its offer is made.

 private:
  static constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

  /// The first thread to come works from the front, and any other from the back.
  struct alignas(kCacheLine) Stretch {
    std::int64_t left;
    std::int64_t front;
    std::int64_t back;
    bool is_front_taken;
  };

  const int threads_;
  const bool flush_subnormals_ = ScopedFloatMode::flushing();
  const Stop& stop_;
  const Call call_;
  const void* const work_;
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
      job.help(this);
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
  if (threads == 1) {
    for (std::int64_t tile = 0; tile < tiles && !stop.requested(); ++tile)
      call(work, {tile, 0, tile > 0});
    return stop.check();
  }
  Job job(tiles, threads, stop, call, work);
  int offers = 0;
  for (auto worker = workers_.begin(); worker != workers_.end() && offers + 1 < threads; ++worker) {
    job.offered[offers] = worker->get();
    if ((*worker)->offer(job)) ++offers;
  }
  job.work(0);
  int helpers = 0;
  for (int i = 0; i < offers; ++i) helpers += job.offered[i]->withdraw(job) ? 0 : 1;
  job.wait_for(helpers);
  stop.check();
}

}  // namespace sanderling
