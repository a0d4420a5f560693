#include "pipeline/meter.h"

#include <algorithm>

#include "analysis/reports/text.h"
#include "analysis/reports/trace.h"
#include "base/error.h"

namespace sanderling {
namespace pipelines {
namespace {

constexpr std::size_t kMostStints = 100'000;

double in_milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

double mean_of(double sum, std::int64_t count) {
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

}  // namespace

Meter::Meter(std::vector<StageStatistics> stages, bool keeps_stints)
    : sums_{.stages = std::move(stages)}, keeps_stints_(keeps_stints) {}

void Meter::add_stint(const Stint& stint) {
  StageStatistics& stage = sums_.stages[stint.stage];
  const double time = in_milliseconds(stint.end - stint.begin);
  ++(stint.has_failed ? stage.failed : stage.count);
  stage.mean_ms += time;
  stage.max_ms = std::max(stage.max_ms, time);
  stage.wait_ms += in_milliseconds(stint.begin - stint.ready);
  if (!keeps_stints_) return;
  if (stints_.size() == kMostStints) stints_.pop_front();
  stints_.push_back(stint);
}

void Meter::enter(Clock::time_point now) {
  ++sums_.accepted;
  if (inside_++ == 0) busy_since_ = now;
}

void Meter::settle(bool has_failed, Clock::duration latency) {
  ++(has_failed ? sums_.failed : sums_.completed);
  if (!has_failed) sums_.latency_ms += in_milliseconds(latency);
}

void Meter::leave(Clock::time_point now) {
  if (--inside_ == 0) sums_.seconds += in_milliseconds(now - busy_since_) / 1000;
}

PipelineStatistics Meter::statistics(Clock::time_point now) const {
  PipelineStatistics result = sums_;
  if (inside_ > 0) result.seconds += in_milliseconds(now - busy_since_) / 1000;
  result.latency_ms = mean_of(result.latency_ms, result.completed);
  for (StageStatistics& stage : result.stages) {
    if (result.seconds > 0)
      stage.use = std::min(1.0, stage.mean_ms / (1000 * result.seconds * stage.replicas));
    stage.mean_ms = mean_of(stage.mean_ms, stage.count + stage.failed);
    stage.wait_ms = mean_of(stage.wait_ms, stage.count + stage.failed);
  }
  const auto busiest = std::ranges::max_element(result.stages, {}, &StageStatistics::use);
  if (busiest->use > 0) result.bottleneck = busiest->name;
  return result;
}

std::string Meter::trace() const {
  if (!keeps_stints_) fail(ErrorCode::kInvalidArgument, "the pipeline was made without `trace`");
  reports::Trace trace("Pipeline");
  std::vector<std::vector<std::size_t>> tracks;
  for (const StageStatistics& stage : sums_.stages) {
    tracks.emplace_back();
    for (int replica = 0; replica < stage.replicas; ++replica) {
      tracks.back().push_back(trace.add_track(
          stage.replicas == 1 ? stage.name : fmt::format("{} ({})", stage.name, replica)));
    }
  }
  for (const Stint& stint : stints_) {
    trace.add_span(
        {tracks[stint.stage][stint.replica],
         fmt::format("item {}", stint.item),
         stint.has_failed ? "failed" : "item",
         stint.begin.time_since_epoch(),
         stint.end - stint.begin,
         {{"waited_ms", fmt::format("{:.3f}", in_milliseconds(stint.begin - stint.ready))}}});
  }
  return trace.json();
}

}  // namespace pipelines

std::string to_table(const PipelineStatistics& statistics) {
  using reports::Table;
  Table table({{"Stage", Table::kName},
               {"Replicas"},
               {"Threads"},
               {"Count"},
               {"Failed"},
               {"Mean ms"},
               {"Max ms"},
               {"Wait ms"},
               {"Use"}});
  const auto time = [](double milliseconds) { return fmt::format("{:.3f}", milliseconds); };
  for (const StageStatistics& stage : statistics.stages) {
    table.add({stage.name, std::to_string(stage.replicas), std::to_string(stage.threads),
               std::to_string(stage.count), std::to_string(stage.failed), time(stage.mean_ms),
               time(stage.max_ms), time(stage.wait_ms), reports::percent(stage.use)});
  }
  const double rate =
      statistics.seconds > 0 ? static_cast<double>(statistics.completed) / statistics.seconds : 0;
  std::string text = reports::paragraph(fmt::format(
      "{} done and {} failed in {:.3f} s: {:.1f} a second, with a mean latency of {:.3f} ms.",
      reports::counted(statistics.completed, "item"), statistics.failed, statistics.seconds, rate,
      statistics.latency_ms));
  if (!statistics.bottleneck.empty())
    text += reports::paragraph(fmt::format("The bottleneck is stage '{}'.", statistics.bottleneck));
  return text + table.text("Stages");
}

}  // namespace sanderling
