/// Times one run at a time. Each step lasts from the end of the one before, so that steps add up to
/// the run, at the cost of one reading of the clock for each step and each tile.
#pragma once

#include <sanderling/events.h>
#include <sanderling/profile.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "backends/cpu/chain.h"
#include "base/buffer.h"
#include "base/stop.h"

namespace sanderling {

/// A step with one set of shapes, and the row of the profile that it has with any.
struct StepCard {
  std::shared_ptr<const StepInfo> info;
  std::size_t row = 0;
};

struct RowTotal {
  std::shared_ptr<const StepInfo> info = nullptr;
  std::int64_t count = 0;
  std::chrono::nanoseconds time = {};
  double flops = 0;
  double bytes = 0;
};

struct RunRecord {
  std::chrono::nanoseconds begin = {};
  std::chrono::nanoseconds duration = {};
  std::vector<RowTotal> rows = {};
  std::vector<TimelineEntry> timeline = {};  ///< Its steps are rows.
  std::vector<StepEvent> events = {};
};

class Recorder {
 public:
  static constexpr std::size_t kMaxTimeline = 200'000;

  /// One thread's part in the running step.
  struct alignas(kCacheLine) Shift {
    std::thread::id thread;
    Clock::time_point begin;
    Clock::time_point end;
    std::array<std::int64_t, cpu::kMostLinks> link_times;
  };
  /// Where a step with others inside it began.
  struct Nest {
    Clock::time_point begin;
    std::chrono::nanoseconds accounted;
  };

  /// Steps with the same key share a row.
  StepCard make_card(const std::string& key, StepInfo info);

  void begin_run(int threads, bool keeps_events);
  const RunRecord& end_run();
  /// The time since the last step belongs to the run, but to no step.
  void skip() { mark_ = Clock::now(); }
  /// The time since the last step belongs to neither.
  void leave_out();

  /// For the thread that has the slot, before each tile. It sets `end` after it.
  Shift& begin_tile(int slot) {
    Shift& shift = shifts_[slot];
    if (shift.thread == std::thread::id()) shift = {std::this_thread::get_id(), Clock::now()};
    return shift;
  }
  /// Several cards are a chain's links. Its time is shared out as its threads spent theirs.
  void end_step(std::span<const StepCard> cards);
  /// Zeroes, to which a device adds the nanoseconds of each step of a stretch.
  std::int64_t* device_times(std::size_t steps);
  /// A card for each of those steps, and one for the transfers, which get the rest of the time.
  void end_device_step(std::span<const StepCard> cards);

  Nest begin_nest() const { return {mark_, accounted_}; }
  void end_nest(const Nest& nest, const StepCard& card);

 private:
  int number_of(std::thread::id thread);
  void add(const StepCard& card, Clock::time_point begin, std::chrono::nanoseconds duration);

  std::map<std::string, std::size_t> rows_;
  std::vector<std::thread::id> threads_;  // The caller's comes first.
  std::vector<Shift> shifts_;
  std::vector<ThreadSpan> spans_;  // Of the step that is being added.
  std::vector<std::int64_t> device_times_;
  RunRecord record_;
  bool keeps_events_ = false;
  Clock::time_point mark_;
  std::chrono::nanoseconds accounted_ = {};  // To steps, or left out.
  std::chrono::nanoseconds left_out_ = {};
};

}  // namespace sanderling
