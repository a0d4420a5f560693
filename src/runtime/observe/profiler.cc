#include "runtime/observe/profiler.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>

namespace sanderling {
namespace {

double to_milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// In operations. Moving a byte takes about as long as four.
double estimated_cost(const RowTotal& row) { return row.flops + 4 * row.bytes; }

/// "a.b.c" lies in "a" and "a.b" too, and the same goes for slashes.
std::vector<std::string> enclosing_modules(const std::string& module) {
  if (module.empty()) return {};
  const char separator = module.find('/') == std::string::npos ? '.' : '/';
  std::vector<std::string> modules = {module};
  for (std::size_t end = 1; end < module.size(); ++end) {
    if (module[end] == separator) modules.push_back(module.substr(0, end));
  }
  return modules;
}

template <typename Names>
std::vector<ProfileTotal> total_by(const Profile& profile, double all_ms, const Names& names_of) {
  std::map<std::string, ProfileTotal> totals;
  for (const StepProfile& step : profile.steps) {
    if (step.info.sources.empty()) continue;
    for (const std::string& name : names_of(step.info.sources.front())) {
      ProfileTotal& total = totals.try_emplace(name, ProfileTotal{name}).first->second;
      ++total.steps;
      total.share += step.share;
      total.mean_ms += step.share * all_ms / static_cast<double>(profile.runs);
    }
  }
  std::vector<ProfileTotal> sorted;
  for (auto& [name, total] : totals) sorted.push_back(std::move(total));
  std::ranges::stable_sort(sorted, std::greater(), &ProfileTotal::share);
  return sorted;
}

double ratio_or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

void Profiler::Samples::add(std::chrono::nanoseconds time) {
  const auto sample = static_cast<float>(to_milliseconds(time));
  if (latest_.size() < kMaxSamples) latest_.emplace_back();
  latest_[count_ % kMaxSamples] = sample;
  least_ = count_++ == 0 ? sample : std::min<double>(least_, sample);
  most_ = std::max<double>(most_, sample);
  sum_ += sample;
}

Timing Profiler::Samples::timing() const {
  if (count_ == 0) return {};
  std::vector<double> sorted(latest_.begin(), latest_.end());
  std::ranges::sort(sorted);
  const auto quantile = [&](double fraction) {
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    const double above = sorted[std::min(below + 1, sorted.size() - 1)];
    return sorted[below] + (above - sorted[below]) * (position - static_cast<double>(below));
  };
  return {quantile(0.5), sum_ / static_cast<double>(count_), least_, quantile(0.1), quantile(0.9),
          most_};
}

void Profiler::add(const RunRecord& run) {
  const std::lock_guard lock(mutex_);
  rows_.resize(std::max(rows_.size(), run.rows.size()));
  for (std::size_t index = 0; index < run.rows.size(); ++index) {
    const RowTotal& added = run.rows[index];
    if (added.count == 0) continue;
    auto& [total, samples] = rows_[index];
    if (total.info != added.info) total.info = added.info;
    total.count += added.count;
    total.time += added.time;
    total.flops += added.flops;
    total.bytes += added.bytes;
    samples.add(added.time);
  }
  timelines_.push_back(run.timeline);
  runs_.add(run.duration);
  const std::size_t room = Recorder::kMaxTimeline / std::max<std::size_t>(run.timeline.size(), 1);
  while (timelines_.size() > std::min(room, kMaxTimelineRuns)) timelines_.pop_front();
}

void Profiler::reset() {
  const std::lock_guard lock(mutex_);
  runs_ = {};
  rows_.clear();
  timelines_.clear();
}

Profile Profiler::report() const {
  const std::lock_guard lock(mutex_);
  Profile profile;
  profile.runs = runs_.count();
  profile.total = runs_.timing();
  double all_ms = 0;
  double all_cost = 0;
  for (const Row& row : rows_) {
    all_ms += to_milliseconds(row.total.time);
    all_cost += estimated_cost(row.total);
  }
  std::vector<std::size_t> places;
  for (const auto& [total, samples] : rows_) {
    places.push_back(profile.steps.size());
    if (total.count == 0) continue;
    profile.steps.push_back({*total.info, total.count, samples.timing(),
                             ratio_or_zero(to_milliseconds(total.time), all_ms),
                             ratio_or_zero(estimated_cost(total), all_cost),
                             ratio_or_zero(total.flops, static_cast<double>(total.time.count()))});
  }
  profile.by_type = total_by(profile, all_ms,
                             [](const SourceOperator& source) { return std::vector{source.type}; });
  profile.by_module = total_by(profile, all_ms, [](const SourceOperator& source) {
    return enclosing_modules(source.module);
  });
  std::int64_t run = profile.runs - std::ssize(timelines_);
  for (const std::vector<TimelineEntry>& timeline : timelines_) {
    for (const TimelineEntry& entry : timeline)
      profile.timeline.push_back({places[entry.step], run, entry.span});
    ++run;
  }
  return profile;
}

}  // namespace sanderling
