#include "analysis/reports/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "analysis/reports/json.h"

namespace sanderling::reports {
namespace {

/// The format has threads for tracks. Perfetto keeps the number 0 for the kernel's idle thread.
std::size_t thread_of(std::size_t track) { return track + 1; }

std::string metadata_event(std::string_view kind, std::size_t track, std::string_view key,
                           std::string_view value) {
  return fmt::format(R"({{"ph":"M","name":"{}","pid":1,"tid":{},"args":{{"{}":{}}}}})", kind,
                     thread_of(track), key, value);
}

std::string span_event(const Trace::Span& span, std::chrono::nanoseconds start) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  std::vector<std::string> details;
  for (const auto& [name, value] : span.details)
    details.push_back(json_string(name) + ':' + json_string(value));
  return fmt::format(
      R"({{"ph":"X","name":{},"cat":{},"pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
      json_string(span.name), json_string(span.category), thread_of(span.track),
      Microseconds(span.begin - start).count(), Microseconds(span.duration).count(),
      fmt::join(details, ","));
}

}  // namespace

std::size_t Trace::add_track(std::string name) {
  tracks_.push_back(std::move(name));
  return tracks_.size() - 1;
}

std::string Trace::json() const {
  std::string text = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" +
                     metadata_event("process_name", 0, "name", json_string(title_));
  for (std::size_t track = 0; track < tracks_.size(); ++track) {
    text += ",\n" + metadata_event("thread_name", track, "name", json_string(tracks_[track]));
    text += ",\n" + metadata_event("thread_sort_index", track, "sort_index", std::to_string(track));
  }
  // Of spans that begin together, the one that encloses the others must come first.
  std::vector<const Span*> spans;
  for (const Span& span : spans_) spans.push_back(&span);
  std::ranges::stable_sort(
      spans, {}, [](const Span* span) { return std::pair(span->begin, -span->duration); });
  for (const Span* span : spans) text += ",\n" + span_event(*span, spans[0]->begin);
  return text + "\n]}\n";
}

}  // namespace sanderling::reports
