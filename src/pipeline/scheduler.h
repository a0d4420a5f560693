/// Moves items through a pipeline's stages.
///
/// The items inside form one window, in order, whose size is bounded. Each stage has a cursor into
/// it, and its replicas take the item there once the stages that feed it have passed that item. So
/// every queue is a stretch of the window, fan-in cannot mismatch items, and no cycle of full
/// queues can form. A failed or stopped item still passes each stage, but without work.
///
/// One lock guards it all. Tensors, Models and exceptions are never freed under that lock, since
/// their owners may be a host language's objects.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pipeline/item.h"
#include "pipeline/meter.h"
#include "pipeline/wiring.h"

namespace sanderling::pipelines {

/// An item in the hands of a replica.
struct Job {
  std::shared_ptr<Item> item;
  std::shared_ptr<const StageModels> models;
  std::vector<Tensor> inputs;  ///< These two run parallel to the stage's sockets.
  std::vector<Tensor> outputs = {};
  bool is_skipped = false;
  std::exception_ptr failure = nullptr;
  Stint stint = {};
};

class Scheduler {
 public:
  Scheduler(Wiring wiring, StageModels models, Meter meter, std::size_t capacity);

  const Wiring& wiring() const { return wiring_; }
  std::shared_ptr<const StageModels> models() const;
  /// For the items accepted from now on.
  void set_models(StageModels models);
  /// A copy.
  Meter meter() const;
  PipelineStatistics statistics() const;

  /// Waits for room. The result of an item that `is_pushed` waits for next_pushed().
  std::shared_ptr<Item> accept(std::vector<Tensor> slots, bool is_pushed,
                               const WaitOptions& options);
  bool has_room_to_push() const;
  /// Null if none is ready and it is not to wait, or if none will ever be.
  std::shared_ptr<Item> next_pushed(const WaitOptions* wait);
  /// Whether the item is settled. Without options it does not wait.
  bool await(Item& item, const WaitOptions* wait);
  bool cancel(Item& item);
  void drain(const WaitOptions& options);
  /// Cancels every item, and makes take() give nothing.
  void close();

  /// Waits for the stage's next item.
  std::optional<Job> take(std::size_t stage);
  /// What is left in the job is the caller's to free.
  void finish(Job& job);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Cursor {
    std::int64_t next = 0;  // An item's number.
    int sleepers = 0;
    std::condition_variable wake;
  };

  /// Wakes threads as it is destroyed. Declare it before the Lock, so that they find that free.
  struct Wakeups {
    ~Wakeups();

    std::vector<std::condition_variable*> one_of;
    std::vector<std::condition_variable*> all_of;
  };

  /// Waits until `is_done`, or gives false at the timeout. `watched` gives an item, or null, that
  /// is settled as soon as it is stopped.
  template <typename IsDone, typename Watched>
  bool wait_until(Lock& lock, std::condition_variable& change, const WaitOptions& options,
                  const IsDone& is_done, const Watched& watched);
  bool has_room(bool is_pushed) const;
  Item* item_for(std::size_t stage) const;
  void wake_if_ready(std::size_t stage, Wakeups& wakeups);
  void settle(Item& item, std::exception_ptr error);
  void settle_if_stopped(Item& item);
  void complete(Item& item);

  const Wiring wiring_;
  const std::size_t capacity_;
  mutable std::mutex mutex_;
  std::shared_ptr<const StageModels> models_;
  Meter meter_;
  std::deque<std::shared_ptr<Item>> window_;
  std::int64_t first_in_window_ = 0;
  std::deque<std::shared_ptr<Item>> pushed_;
  bool was_ever_pushed_ = false;
  bool was_ever_submitted_ = false;
  std::vector<Cursor> cursors_;
  std::condition_variable room_;      // An item has left, or was read.
  std::condition_variable progress_;  // An item was settled, or has left.
  bool is_closed_ = false;
};

}  // namespace sanderling::pipelines
