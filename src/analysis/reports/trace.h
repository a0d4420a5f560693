/// Named tracks of spans, in Chrome's trace format, which Perfetto opens.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace sanderling::reports {

class Trace {
 public:
  struct Span {
    std::size_t track = 0;  ///< From add_track().
    std::string name;
    std::string category = {};
    /// On any one clock. The file counts from the earliest span.
    std::chrono::nanoseconds begin = {};
    std::chrono::nanoseconds duration = {};
    /// Names and values that a viewer shows for the chosen span.
    std::vector<std::pair<std::string, std::string>> details = {};
  };

  explicit Trace(std::string title) : title_(std::move(title)) {}

  /// Tracks are shown in the order in which they are added.
  std::size_t add_track(std::string name);
  /// In any order. Two spans of a track must lie apart, or one within the other.
  void add_span(Span span) { spans_.push_back(std::move(span)); }

  std::string json() const;

 private:
  std::string title_;
  std::vector<std::string> tracks_;
  std::vector<Span> spans_;
};

}  // namespace sanderling::reports
