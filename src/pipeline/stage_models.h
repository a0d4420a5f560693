/// The Models that a pipeline's stages run.
#pragma once

#include <sanderling/pipeline.h>

#include <optional>
#include <vector>

namespace sanderling::pipelines {

/// By stage. A function has none.
using StageModels = std::vector<std::optional<Model>>;

/// Adds the models' notices to the configuration.
StageModels load_models(PipelineConfig& config, const LoadOptions& options);

/// The same models, but for those of a parameter group, which have copies of these weights.
StageModels with_weights(StageModels models, const PipelineConfig& config, const std::string& group,
                         const Tensors& weights);

}  // namespace sanderling::pipelines
