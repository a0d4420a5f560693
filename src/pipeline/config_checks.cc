#include "pipeline/config_checks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "pipeline/affinity.h"
#include "runtime/signature.h"

namespace sanderling::pipelines {
namespace {

template <typename... Parts>
void check_that(bool holds, fmt::format_string<const Parts&...> cause, const Parts&... parts) {
  if (!holds) fail(ErrorCode::kInvalidArgument, cause, parts...);
}

void find_function(Stage& stage, const PipelineOptions& options) {
  if (stage.function || stage.function_name.empty()) return;
  const auto found = options.functions.find(stage.function_name);
  if (found == options.functions.end() || !found->second) {
    fail(ErrorCode::kUnknownName,
         "it runs the function '{}', which the program that loads the pipeline must supply",
         stage.function_name);
  }
  stage.function = found->second;
}

void check_stage(const Stage& stage) {
  const int kinds =
      (stage.model.empty() ? 0 : 1) + (stage.loaded ? 1 : 0) + (stage.function ? 1 : 0);
  check_that(kinds == 1, "it needs one model or one function, and has {}", kinds);
  check_that(stage.replicas >= 1, "replicas must be 1 or more, not {}", stage.replicas);
  check_that(stage.threads >= 0, "threads must be 0 or more, not {}", stage.threads);
  check_affinity(stage.affinity);
  check_that(std::set(stage.outputs.begin(), stage.outputs.end()).size() == stage.outputs.size(),
             "it lists an output twice");
  const bool has_load_settings =
      stage.device != "cpu" || stage.precision != "f32" || stage.preprocess || stage.postprocess;
  check_that(
      !has_load_settings || !stage.model.empty(),
      "device, precision, preprocess and postprocess are for a stage that names a model file");
  check_that(!stage.function || (stage.signature.empty() && stage.weights.empty()),
             "a function has no signature and no weights");
}

void check_groups(const PipelineConfig& config) {
  for (const auto& [group, stages] : config.parameter_groups) {
    const auto check = [&, &stages = stages] {
      check_that(!stages.empty(), "it has no stage");
      for (const std::string& name : stages)
        check_that(!config.stages[stage_index(config, name)].function, "stage '{}' is a function",
                   name);
    };
    with_context(check, [&, &group = group] { return fmt::format("parameter group '{}'", group); });
  }
}

/// `left` are the stages that could not be placed, each of which another of them feeds.
[[noreturn]] void fail_as_cycle(const std::vector<Stage>& left) {
  std::vector<std::string> path;
  for (const Stage* stage = &left.front();;) {
    if (const auto seen = std::ranges::find(path, stage->name); seen != path.end()) {
      path.erase(path.begin(), seen);
      path.push_back(stage->name);
      std::ranges::reverse(path);
      fail(ErrorCode::kInvalidArgument, "the stages form a cycle: '{}'",
           fmt::to_string(fmt::join(path, "' feeds '")));
    }
    path.push_back(stage->name);
    for (const auto& [input, source] : stage->inputs) {
      const auto feeder = std::ranges::find(left, source.stage, &Stage::name);
      if (feeder == left.end()) continue;
      stage = &*feeder;
      break;
    }
  }
}

}  // namespace

std::size_t stage_index(const PipelineConfig& config, std::string_view name) {
  const auto found = std::ranges::find(config.stages, name, &Stage::name);
  if (found != config.stages.end()) return found - config.stages.begin();
  fail(ErrorCode::kUnknownName, "there is no stage '{}'; the stages are {}", name,
       quote_names(config.stages, &Stage::name));
}

void check_config(PipelineConfig& config, const PipelineOptions& options) {
  check_that(!config.stages.empty(), "a pipeline needs a stage");
  check_that(config.capacity >= 0 && config.capacity <= kMaxCapacity,
             "the capacity must be from 0 to {}, not {}", kMaxCapacity, config.capacity);
  std::set<std::string> names;
  std::int64_t replicas = 0;
  for (Stage& stage : config.stages) {
    check_that(!stage.name.empty(), "a stage has no name");
    check_that(names.insert(stage.name).second, "two stages are named '{}'", stage.name);
    if (replicas += stage.replicas; replicas > kMaxReplicas)
      fail(ErrorCode::kLimitExceeded, "the stages have more than {} replicas in all", kMaxReplicas);
    with_context([&] { find_function(stage, options), check_stage(stage); },
                 [&] { return fmt::format("stage '{}'", stage.name); });
    for (const auto& input : stage.inputs) {
      if (input.second.stage.empty()) continue;
      with_context(
          [&] { stage_index(config, input.second.stage); },
          [&] { return fmt::format("input '{}' of stage '{}'", input.first, stage.name); });
    }
  }
  names.clear();
  for (const PipelineOutput& output : config.outputs)
    check_that(names.insert(output.name).second, "two outputs are named '{}'", output.name);
  check_groups(config);
}

void sort_stages(PipelineConfig& config) {
  std::vector<Stage> left = std::exchange(config.stages, {});
  std::set<std::string> placed = {""};
  while (!left.empty()) {
    const auto next = std::ranges::find_if(left, [&](const Stage& stage) {
      return std::ranges::all_of(
          stage.inputs, [&](const auto& input) { return placed.contains(input.second.stage); });
    });
    if (next == left.end()) fail_as_cycle(left);
    placed.insert(next->name);
    config.stages.push_back(std::move(*next));
    left.erase(next);
  }
}

}  // namespace sanderling::pipelines
