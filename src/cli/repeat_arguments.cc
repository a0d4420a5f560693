#include "cli/repeat_arguments.h"

#include "cli/stopwatch.h"
#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

constexpr int kMinRuns = 5;
constexpr int kMaxRuns = 10'000'000;
constexpr int kDefaultWarmup = 3;
constexpr double kDefaultMilliseconds = 1000;

}  // namespace

Argument RepeatArguments::runs_argument() {
  return {"--runs", &runs_, "N", "Timed runs (default: a second's worth, at least 5)"};
}

Argument RepeatArguments::warmup_argument() {
  return {"--warmup", &warmup_, "N", "Untimed runs before those (default: 3)"};
}

void RepeatArguments::check() const {
  if (runs_ && (*runs_ == 0 || *runs_ > kMaxRuns))
    refuse("--runs is {}, but must be from 1 to {}", *runs_, kMaxRuns);
}

void RepeatArguments::warm_up(const std::function<void()>& run) const {
  for (int done = 0; done < warmup_.value_or(kDefaultWarmup); ++done) run();
}

void RepeatArguments::repeat(const std::function<void()>& run) const {
  const Stopwatch all;
  for (int done = 0; done < runs_.value_or(kMinRuns); ++done) run();
  while (!runs_ && all.milliseconds() < kDefaultMilliseconds) run();
}

}  // namespace sanderling::cli
