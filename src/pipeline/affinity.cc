#include "pipeline/affinity.h"

#include <fmt/ranges.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"

namespace sanderling::pipelines {

void check_affinity(const std::vector<int>& processors) {
  if (processors.empty()) return;
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(getpid(), sizeof(set), &set);
  std::vector<int> allowed;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &set)) allowed.push_back(processor);
  }
  for (const int processor : processors) {
    if (std::ranges::binary_search(allowed, processor)) continue;
    fail(ErrorCode::kInvalidArgument, "its affinity names processor {}; this process may use {}",
         processor, fmt::to_string(fmt::join(allowed, ", ")));
  }
}

void pin_thread(const std::vector<int>& processors) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int processor : processors) CPU_SET(processor, &set);
  // If the process has lost these processors since the check, the thread runs where it may.
  if (!processors.empty()) sched_setaffinity(0, sizeof(set), &set);
}

std::vector<int> share_threads(const std::vector<Stage>& stages, int processors) {
  std::vector<int> threads;
  std::int64_t spare = processors;
  int sharers = 0;
  for (const Stage& stage : stages) {
    const int pinned =
        static_cast<int>(std::set(stage.affinity.begin(), stage.affinity.end()).size());
    int own = std::min(stage.threads, processors);
    if (own == 0 && pinned > 0) own = std::max(1, pinned / stage.replicas);
    threads.push_back(stage.function ? 1 : own);
    // A function mostly waits, for the models or for the world.
    if (stage.function) continue;
    spare -= std::int64_t{own} * stage.replicas;
    sharers += own == 0 ? stage.replicas : 0;
  }
  std::ranges::replace(threads, 0, std::max(1, static_cast<int>(spare / std::max(sharers, 1))));
  return threads;
}

}  // namespace sanderling::pipelines
