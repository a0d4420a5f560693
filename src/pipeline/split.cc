// Shares a model's tensors out among stages, and connects those that cross.
#include <sanderling/pipeline_config.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "pipeline/balance.h"
#include "runtime/cut.h"
#include "runtime/model_state.h"
#include "runtime/varying.h"

namespace sanderling {
namespace pipelines {
namespace {

/// What comes from weights or sizes alone does not pass: each stage that needs it computes it
/// again, where it still folds away.
PassableValues passable_values(const EntryPoint& entry_point) {
  const Graph& graph = *entry_point.graph;
  const std::vector<bool> varies = varying_values(graph);
  PassableValues names;
  for (const auto& [name, value] : named_values(entry_point)) {
    if (varies[value->id] && value->type().is_ranked_tensor()) names.emplace(value, name);
  }
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    names[graph.inputs[i]] = entry_point.input_names[i];
  return names;
}

class Splitter {
 public:
  Splitter(const EntryPoint& entry_point, PassableValues passable, Stage pattern)
      : entry_point_(entry_point), pattern_(std::move(pattern)), names_(std::move(passable)) {
    for (const Value* input : entry_point.graph->inputs) sources_[input] = {{}, names_.at(input)};
  }

  /// The next stage computes these, and all that they need and no earlier stage has.
  void add_stage(const std::vector<const Value*>& ends) {
    Stage stage = pattern_;
    stage.name = fmt::format("part{}", config_.stages.size() + 1);
    for (const Value* value : walk_back(ends).computed) {
      if (names_.contains(value)) sources_.emplace(value, Endpoint{stage.name, names_.at(value)});
    }
    config_.stages.push_back(std::move(stage));
  }

  PipelineConfig finish() {
    const Graph& graph = *entry_point_.graph;
    add_stage({graph.outputs.begin(), graph.outputs.end()});
    const NamedValues values = named_results(entry_point_);
    for (const std::string& name : entry_point_.output_names) {
      const auto known = sources_.find(values.at(name));
      const Endpoint source =
          known == sources_.end() ? Endpoint{config_.stages.back().name, name} : known->second;
      config_.outputs.push_back({name, source});
      give(source);
    }
    // From the last, so that each stage knows by then what the later ones take from it.
    for (auto stage = config_.stages.rbegin(); stage != config_.stages.rend(); ++stage) {
      std::erase_if(sources_, [&](const auto& each) { return each.second.stage == stage->name; });
      std::vector<const Value*> ends;
      for (const std::string& name : stage->outputs) ends.push_back(values.at(name));
      for (const Value* input : walk_back(ends).taken)
        give(stage->inputs[names_.at(input)] = sources_.at(input));
    }
    std::erase_if(config_.stages, [](const Stage& stage) { return stage.outputs.empty(); });
    // The pipeline takes all that the model does, even what nothing reads.
    for (const std::string& name : entry_point_.input_names) {
      if (!taken_inputs_.contains(name) && !config_.stages.empty())
        config_.stages.front().inputs[name] = {{}, name};
    }
    return std::move(config_);
  }

 private:
  struct Walk {
    std::vector<const Value*> computed;
    std::vector<const Value*> taken;  ///< From the pipeline's inputs, or from earlier stages.
  };

  Walk walk_back(std::vector<const Value*> pending) const {
    Walk walk;
    std::set<const Value*> seen;
    std::set<const Node*> nodes;
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      if (!value || value->constant() || !seen.insert(value).second) continue;
      if (sources_.contains(value)) {
        walk.taken.push_back(value);
      } else if (const Node* node = value->producer; nodes.insert(node).second) {
        walk.computed.insert(walk.computed.end(), node->outputs.begin(), node->outputs.end());
        pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      }
    }
    return walk;
  }

  void give(const Endpoint& source) {
    if (source.stage.empty()) {
      taken_inputs_.insert(source.tensor);
      return;
    }
    auto& outputs = std::ranges::find(config_.stages, source.stage, &Stage::name)->outputs;
    if (std::ranges::count(outputs, source.tensor) == 0) outputs.push_back(source.tensor);
  }

  const EntryPoint& entry_point_;
  Stage pattern_;
  PassableValues names_;
  std::map<const Value*, Endpoint> sources_;
  std::set<std::string> taken_inputs_;
  PipelineConfig config_;
};

StageEnds named_ends(const EntryPoint& entry_point, const PassableValues& passable,
                     const std::vector<std::string>& names) {
  const NamedValues values = named_results(entry_point);
  StageEnds ends;
  for (const std::string& name : names) {
    if (!values.contains(name))
      fail(ErrorCode::kUnknownName, "it computes no tensor named '{}'", name);
    const Value* value = values.at(name);
    if (!value->producer || !passable.contains(value))
      fail(ErrorCode::kInvalidArgument, "'{}' is not a tensor that it computes from its inputs",
           name);
    ends.push_back({value});
  }
  std::ranges::sort(ends, {}, [](const auto& end) { return end[0]->id; });
  return ends;
}

PipelineConfig split_file(const std::filesystem::path& path, const SplitOptions& options) {
  if ((options.stages > 0) == !options.at.empty() || options.stages < 0)
    fail(ErrorCode::kInvalidArgument, "give either a number of stages, or the tensors to cut at");
  LoadOptions load_options = options.load;
  load_options.preprocess.reset();
  load_options.postprocess.reset();
  const Model model = load(path, load_options);
  const Model::State& state = *Model::State::of(model);
  check_can_cut(state.imported);
  const EntryPoint& entry_point =
      state.imported.entry_points[state.signature_index(options.signature)];
  const PassableValues passable = passable_values(entry_point);
  const StageEnds ends = options.at.empty()
                             ? balanced_ends(model, passable, *entry_point.graph, options)
                             : named_ends(entry_point, passable, options.at);
  Splitter splitter(entry_point, passable,
                    {.model = std::filesystem::absolute(path),
                     .signature = options.signature,
                     .device = options.load.device,
                     .precision = options.load.precision});
  for (const std::vector<const Value*>& end : ends) splitter.add_stage(end);
  PipelineConfig config = splitter.finish();
  if (config.stages.empty()) fail(ErrorCode::kInvalidArgument, "it computes nothing");
  if (config.stages.size() <= ends.size()) {
    config.notices.push_back(
        fmt::format("{} of the {} stages would have had no work, and are left out",
                    ends.size() + 1 - config.stages.size(), ends.size() + 1));
  }
  return config;
}

}  // namespace
}  // namespace pipelines

PipelineConfig split_model(const std::filesystem::path& model, const SplitOptions& options) {
  return with_context([&] { return pipelines::split_file(model, options); },
                      [&] { return fmt::format("cannot split '{}'", model.string()); });
}

}  // namespace sanderling
