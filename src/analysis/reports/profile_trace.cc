#include <fmt/format.h>
#include <sanderling/profile.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/reports/places.h"
#include "analysis/reports/trace.h"

namespace sanderling {
namespace {

using reports::Trace;

std::string types_text(const std::vector<TensorType>& types) {
  std::vector<std::string> words;
  for (const auto& [dtype, shape] : types)
    words.push_back(fmt::format("{}[{}]", to_string(dtype), fmt::join(shape, ",")));
  return fmt::format("{}", fmt::join(words, " "));
}

/// What every span of a step has in common.
Trace::Span span_of(const StepInfo& info) {
  Trace::Span span = {.name = info.kernel, .category = info.kernel};
  if (!info.sources.empty()) {
    const SourceOperator& main = info.sources[0];
    std::vector<std::string> fused;
    for (std::size_t i = 1; i < info.sources.size(); ++i) fused.push_back(info.sources[i].name);
    span.name = main.name;
    span.details = {{"type", main.type},
                    {"path", main.path},
                    {"debug_symbol", main.debug_symbol},
                    {"fused", fmt::format("{}", fmt::join(fused, ", "))}};
  }
  span.details.insert(span.details.end(), {{"kernel", info.kernel},
                                           {"device", info.device},
                                           {"inputs", types_text(info.inputs)},
                                           {"outputs", types_text(info.outputs)}});
  std::erase_if(span.details, [](const auto& detail) { return detail.second.empty(); });
  return span;
}

}  // namespace

std::string to_trace(const Profile& profile) {
  reports::check_places(profile);
  Trace trace(profile.model.empty() ? "Sanderling" : profile.model);
  std::map<int, std::size_t> tracks;
  for (const TimelineEntry& entry : profile.timeline) tracks[entry.span.thread];
  for (auto& [thread, track] : tracks)
    track = trace.add_track(thread == 0 ? "Caller" : fmt::format("Worker {}", thread));

  std::vector<Trace::Span> steps;
  for (const StepProfile& step : profile.steps) steps.push_back(span_of(step.info));
  for (const TimelineEntry& entry : profile.timeline) {
    Trace::Span span = steps[entry.step];
    span.track = tracks[entry.span.thread];
    span.begin = entry.span.begin;
    span.duration = entry.span.duration;
    span.details.emplace_back("run", std::to_string(entry.run));
    trace.add_span(std::move(span));
  }
  return trace.json();
}

}  // namespace sanderling
