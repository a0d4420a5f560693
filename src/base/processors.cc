#include "base/processors.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/checked.h"

namespace sanderling {
namespace {

int affinity_count() {
  cpu_set_t set;
  if (sched_getaffinity(getpid(), sizeof(set), &set) == 0) return CPU_COUNT(&set);
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

/// Lowers `count` to a quota of processor time per period. No quota reads as "max" or -1.
int within_quota(int count, std::istream& quota_text, std::istream& period_text) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_text >> quota) || !(period_text >> period) || quota <= 0 || period <= 0) return count;
  return static_cast<int>(std::min<std::int64_t>(count, divide_up(quota, period)));
}

/// This process's version 2 cgroup, relative to the root.
std::filesystem::path own_cgroup() {
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("0::/")) return line.substr(4);
  }
  return {};
}

}  // namespace

int available_processors() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  std::ifstream version_1_quota(root / "cpu/cpu.cfs_quota_us");
  std::ifstream version_1_period(root / "cpu/cpu.cfs_period_us");
  int count = within_quota(affinity_count(), version_1_quota, version_1_period);
  for (std::filesystem::path group = own_cgroup();; group = group.parent_path()) {
    std::ifstream limit(root / group / "cpu.max");
    count = within_quota(count, limit, limit);
    if (!group.has_relative_path()) return std::max(count, 1);
  }
}

}  // namespace sanderling
