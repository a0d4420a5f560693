#include "pipeline/stage_models.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/error.h"
#include "io/safetensors.h"
#include "pipeline/config_checks.h"
#include "runtime/load.h"
#include "runtime/model_state.h"

namespace sanderling::pipelines {
namespace {

template <typename Weights>
NamedWeights copies_of(const Weights& weights) {
  NamedWeights copies;
  for (const auto& [name, tensor] : weights) copies[name] = Tensor::copy_of(tensor);
  return copies;
}

NamedWeights read_weights(const std::filesystem::path& path) {
  if (path.empty()) return {};
  return with_context([&] { return copies_of(io::read_safetensors(path).tensors); },
                      [&] {
                        return fmt::format("cannot read '{}' as a safetensors file of weights",
                                           path.string());
                      });
}

Model load_stage(const Stage& stage, LoadOptions options) {
  Alterations alterations = {read_weights(stage.weights)};
  if (!stage.outputs.empty()) {
    const auto inputs = std::views::keys(stage.inputs);
    alterations.cut = {stage.signature, {inputs.begin(), inputs.end()}, stage.outputs};
  }
  if (stage.loaded) {
    const bool is_altered = alterations.cut || !alterations.weights.empty();
    return is_altered ? reload(*stage.loaded, alterations) : *stage.loaded;
  }
  options.threads = stage.threads;
  options.device = stage.device;
  options.precision = stage.precision;
  options.preprocess = stage.preprocess;
  options.postprocess = stage.postprocess;
  return load_altered(stage.model, options, alterations);
}

void check_model(const Stage& stage, const Model& model) {
  model.signature(stage.signature);
  const std::vector<Variable>& variables = Model::State::of(model)->imported.variables;
  if (stage.replicas == 1 || variables.empty()) return;
  fail(ErrorCode::kInvalidArgument,
       "its model keeps state, such as '{}', so it must see the items in order and cannot have {} "
       "replicas",
       variables.front().name, stage.replicas);
}

}  // namespace

StageModels load_models(PipelineConfig& config, const LoadOptions& options) {
  StageModels models;
  for (const Stage& stage : config.stages) {
    std::optional<Model>& model = models.emplace_back();
    if (stage.function) continue;
    with_context([&] { check_model(stage, model.emplace(load_stage(stage, options))); },
                 [&] { return fmt::format("stage '{}'", stage.name); });
    if (stage.loaded) continue;
    for (const std::string& notice : model->recipe().notices)
      config.notices.push_back(fmt::format("stage '{}': {}", stage.name, notice));
  }
  return models;
}

StageModels with_weights(StageModels models, const PipelineConfig& config, const std::string& group,
                         const Tensors& weights) {
  const auto& groups = config.parameter_groups;
  if (!groups.contains(group)) {
    fail(
        ErrorCode::kUnknownName, "there is no parameter group '{}'; there are {}", group,
        groups.empty() ? "none" : fmt::format("'{}'", fmt::join(std::views::keys(groups), "', '")));
  }
  const Alterations alterations = {copies_of(weights)};
  for (const std::string& stage : groups.at(group)) {
    std::optional<Model>& model = models[stage_index(config, stage)];
    model = with_context([&] { return reload(*model, alterations); },
                         [&] { return fmt::format("stage '{}'", stage); });
  }
  return models;
}

}  // namespace sanderling::pipelines
