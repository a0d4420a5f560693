/// The checks on a pipeline that need no model.
#pragma once

#include <sanderling/pipeline.h>

#include <cstddef>
#include <string_view>

namespace sanderling::pipelines {

/// docs/limits.md states these.
inline constexpr int kMaxReplicas = 1024;  ///< Over all the stages.
inline constexpr int kMaxCapacity = 1 << 20;

/// Throws kUnknownName, listing the stages.
std::size_t stage_index(const PipelineConfig& config, std::string_view name);

/// Checks each stage's settings and the names of stages, and gives functions to those that name
/// one.
void check_config(PipelineConfig& config, const PipelineOptions& options);

/// Puts each stage after those that feed it, and otherwise keeps their order. Throws for a cycle.
void sort_stages(PipelineConfig& config);

}  // namespace sanderling::pipelines
