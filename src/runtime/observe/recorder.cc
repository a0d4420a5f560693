#include "runtime/observe/recorder.h"

#include <algorithm>

namespace sanderling {
namespace {

using std::chrono::nanoseconds;

/// How far into a stretch of time a link begins, if the links are laid end to end.
nanoseconds link_start(nanoseconds whole, std::span<const std::int64_t> times, std::size_t link) {
  if (link == 0) return {};
  if (link == times.size()) return whole;
  double before = 0;
  double all = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    all += static_cast<double>(times[i]);
    if (i < link) before = all;
  }
  return std::chrono::duration_cast<nanoseconds>(whole * (before / std::max(all, 1.0)));
}

}  // namespace

StepCard Recorder::make_card(const std::string& key, StepInfo info) {
  const std::size_t row = rows_.try_emplace(key, rows_.size()).first->second;
  record_.rows.resize(rows_.size());
  return {std::make_shared<const StepInfo>(std::move(info)), row};
}

void Recorder::begin_run(int threads, bool keeps_events) {
  threads_.resize(std::max<std::size_t>(threads_.size(), 1));
  threads_[0] = std::this_thread::get_id();
  shifts_.assign(threads, {});
  for (RowTotal& row : record_.rows) row = {std::move(row.info)};
  record_.timeline.clear();
  record_.events.clear();
  keeps_events_ = keeps_events;
  accounted_ = left_out_ = {};
  mark_ = Clock::now();
  record_.begin = mark_.time_since_epoch();
}

const RunRecord& Recorder::end_run() {
  record_.duration = Clock::now().time_since_epoch() - record_.begin - left_out_;
  return record_;
}

void Recorder::leave_out() {
  const Clock::time_point now = Clock::now();
  left_out_ += now - mark_;
  accounted_ += now - mark_;
  mark_ = now;
}

void Recorder::end_step(std::span<const StepCard> cards) {
  const Clock::time_point now = Clock::now();
  // The caller's track shows the whole step, with what comes before and after its tiles.
  shifts_[0].thread = threads_[0];
  shifts_[0].begin = mark_;
  shifts_[0].end = now;
  std::array<std::int64_t, cpu::kMostLinks> totals = {};
  for (const Shift& shift : shifts_) {
    for (std::size_t link = 0; link < cards.size(); ++link) totals[link] += shift.link_times[link];
  }
  for (std::size_t link = 0; link < cards.size(); ++link) {
    const auto part_of = [&](nanoseconds whole, std::span<const std::int64_t> times) {
      const nanoseconds start = link_start(whole, times.first(cards.size()), link);
      return std::pair(start, link_start(whole, times.first(cards.size()), link + 1) - start);
    };
    spans_.clear();
    for (const Shift& shift : shifts_) {
      if (shift.thread == std::thread::id()) continue;
      const auto [start, duration] = part_of(shift.end - shift.begin, totals);
      spans_.push_back({number_of(shift.thread), shift.begin.time_since_epoch() + start, duration});
    }
    const auto [start, duration] = part_of(now - mark_, totals);
    add(cards[link], mark_ + start, duration);
  }
  std::ranges::fill(shifts_, Shift{});
  mark_ = now;
}

std::int64_t* Recorder::device_times(std::size_t steps) {
  device_times_.assign(steps, 0);
  return device_times_.data();
}

void Recorder::end_device_step(std::span<const StepCard> cards) {
  const Clock::time_point now = Clock::now();
  for (std::size_t index = 0; index < cards.size(); ++index) {
    // The device's clock is not ours, so its steps are held within the time that we saw pass.
    nanoseconds duration = now - mark_;
    if (index < device_times_.size())
      duration = std::min(duration, nanoseconds(device_times_[index]));
    spans_ = {{0, mark_.time_since_epoch(), duration}};
    add(cards[index], mark_, duration);
    mark_ += duration;
  }
}

void Recorder::end_nest(const Nest& nest, const StepCard& card) {
  mark_ = Clock::now();
  spans_ = {{0, nest.begin.time_since_epoch(), mark_ - nest.begin}};
  add(card, nest.begin, mark_ - nest.begin - (accounted_ - nest.accounted));
}

int Recorder::number_of(std::thread::id thread) {
  const auto number = std::ranges::find(threads_, thread) - threads_.begin();
  if (number == std::ssize(threads_)) threads_.push_back(thread);
  return static_cast<int>(number);
}

void Recorder::add(const StepCard& card, Clock::time_point begin, nanoseconds duration) {
  accounted_ += duration;
  RowTotal& row = record_.rows[card.row];
  if (row.info != card.info) row.info = card.info;
  ++row.count;
  row.time += duration;
  row.flops += static_cast<double>(card.info->flops);
  row.bytes += static_cast<double>(card.info->bytes);
  for (const ThreadSpan& span : spans_) {
    if (record_.timeline.size() < kMaxTimeline) record_.timeline.push_back({card.row, 0, span});
  }
  if (keeps_events_)
    record_.events.push_back({card.info, begin.time_since_epoch(), duration, spans_});
}

}  // namespace sanderling
