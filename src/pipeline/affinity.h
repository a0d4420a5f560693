/// Which processors a stage uses, and how many threads.
#pragma once

#include <sanderling/pipeline_config.h>

#include <vector>

namespace sanderling::pipelines {

/// Throws kInvalidArgument for a processor that this process may not use.
void check_affinity(const std::vector<int>& processors);

/// Keeps this thread, and those that it starts, on the processors. Empty changes nothing.
void pin_thread(const std::vector<int>& processors);

/// For each stage, the threads of one replica. Stages that leave it open share out the processors
/// that the others have not asked for.
std::vector<int> share_threads(const std::vector<Stage>& stages, int processors);

}  // namespace sanderling::pipelines
