#pragma once

namespace sanderling {

/// How many threads can run at once, by the affinity mask and the cgroup's CPU quota.
int available_processors();

}  // namespace sanderling
