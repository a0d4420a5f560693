/// Where a Session's time goes. See Session::start_profiling() and docs/profiling.md.
#pragma once

#include <sanderling/events.h>
#include <sanderling/export.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sanderling {

/// Of the time taken in one run.
struct Timing {
  double median_ms = 0;
  double mean_ms = 0;
  double min_ms = 0;
  double p10_ms = 0;
  double p90_ms = 0;
  double max_ms = 0;
};

struct StepProfile {
  StepInfo info;           ///< With the shapes that it had last.
  std::int64_t count = 0;  ///< Of executions. In a loop, a run has several.
  Timing timing = {};
  double share = 0;            ///< Of the time that all steps took, from 0 to 1.
  double estimated_share = 0;  ///< The same, as FLOPs and bytes alone would have it.
  double gflops = 0;           ///< Achieved, in billions of operations a second.
};

/// The steps whose first source operator has some type, or lies in some module.
struct ProfileTotal {
  std::string name;
  std::int64_t steps = 0;
  double mean_ms = 0;  ///< In one run.
  double share = 0;
};

struct TimelineEntry {
  std::size_t step = 0;  ///< Its place in Profile::steps.
  std::int64_t run = 0;  ///< Counted from 0 among the profiled runs.
  ThreadSpan span = {};
};

struct Profile {
  std::string model;  ///< The file's name, if it has one.
  std::string instruction_set;
  int threads = 1;
  std::int64_t runs = 0;
  Timing total = {};
  std::vector<StepProfile> steps = {};  ///< In the order in which they first ran.
  /// These two are sorted, the slowest first. A module's total includes the modules inside it.
  std::vector<ProfileTotal> by_type = {};
  std::vector<ProfileTotal> by_module = {};
  /// The latest runs, thread by thread. A loop's span encloses those of its steps.
  std::vector<TimelineEntry> timeline = {};
};

/// For a terminal: the `rows` slowest steps, or all for 0, and the totals.
SANDERLING_API std::string to_table(const Profile& profile, std::size_t rows = 0);
SANDERLING_API std::string to_json(const Profile& profile);
/// The timeline in Chrome's trace format, which Perfetto opens.
SANDERLING_API std::string to_trace(const Profile& profile);
/// One page that needs no other file and no network.
SANDERLING_API std::string to_html(const Profile& profile);

}  // namespace sanderling
