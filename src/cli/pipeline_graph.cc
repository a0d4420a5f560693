#include "cli/pipeline_graph.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "cli/json.h"

namespace sanderling::cli {
namespace {

std::string work_text(const Stage& stage) {
  if (stage.model.empty()) return "function " + stage.function_name;
  return (stage.outputs.empty() ? "" : "part of ") + stage.model.filename().string();
}

std::string endpoint_text(const Endpoint& source) {
  if (source.stage.empty()) return fmt::format("input '{}'", source.tensor);
  return fmt::format("'{}' of {}", source.tensor, source.stage);
}

std::string port_type(const PipelinePort& port) { return port.info ? type_text(*port.info) : ""; }

std::string input_type(const std::optional<Signature>& signature, const std::string& input) {
  if (!signature) return "";
  return type_text(*std::ranges::find(signature->inputs, input, &TensorInfo::name));
}

Json source_json(const Endpoint& source) {
  if (source.stage.empty()) return {{"input", source.tensor}};
  return {{"stage", source.stage}, {"output", source.tensor}};
}

Json ports_json(const std::vector<PipelinePort>& ports) {
  Json list = Json::array();
  for (const auto& [name, endpoints, info] : ports) {
    Json ends = Json::array();
    for (const auto& [stage, tensor] : endpoints)
      ends.push_back({{"stage", stage}, {"tensor", tensor}});
    list.push_back({{"name", name},
                    {"dtype", info ? Json(to_string(info->dtype)) : Json()},
                    {"shape", info && info->has_rank ? Json(info->shape) : Json()},
                    {"endpoints", ends}});
  }
  return list;
}

/// A Graphviz string with a line for each that is not empty.
std::string dot_label(std::initializer_list<std::string> lines) {
  std::string label;
  for (const std::string& line : lines) {
    if (!line.empty() && !label.empty()) label += "\\n";
    for (const char letter : printable(line)) {
      if (letter == '"' || letter == '\\') label += '\\';
      label += letter == '&' ? "&amp;" : std::string(1, letter);
    }
  }
  return fmt::format("label=\"{}\"", label);
}

}  // namespace

bool is_pipeline(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(std::filesystem::path(path) / "pipeline.json", ignored)) return true;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string first_word;
  std::ifstream file(path);
  file.width(8);
  file >> first_word;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (first_word.starts_with(kByteOrderMark)) return true;
  return path.ends_with(".json") || first_word == "{" || first_word.starts_with("{\"");
}

Pipeline load_for_looking(const std::string& path) {
  PipelineConfig config = read_pipeline(path);
  for (Stage& stage : config.stages) {
    if (stage.model.empty()) stage.function = [](const StageCall&) { return Tensors(); };
  }
  return Pipeline(std::move(config));
}

std::string pipeline_text(const std::string& title, const Pipeline& pipeline) {
  const PipelineConfig& config = pipeline.config();
  std::vector<std::vector<std::string>> rows;
  for (const PipelinePort& port : pipeline.inputs())
    rows.push_back({"input", port.name, port_type(port), ""});
  for (const PipelinePort& port : pipeline.outputs())
    rows.push_back(
        {"output", port.name, port_type(port), "from " + endpoint_text(port.endpoints[0])});
  std::string text = fmt::format("{} (pipeline, {} items at once)\n\n{}", printable(title),
                                 pipeline.capacity(), format_table("<<<<", rows));
  const PipelineStatistics statistics = pipeline.statistics();
  for (std::size_t index = 0; index < config.stages.size(); ++index) {
    const Stage& stage = config.stages[index];
    std::string line =
        fmt::format("Stage {}: {}; replicas {}, threads {}", stage.name, work_text(stage),
                    stage.replicas, statistics.stages[index].threads);
    if (!stage.affinity.empty())
      line += fmt::format(", processors {}", fmt::join(stage.affinity, ","));
    rows.clear();
    const std::optional<Signature> signature = pipeline.signature(stage.name);
    for (const auto& [input, source] : stage.inputs)
      rows.push_back({input, input_type(signature, input), "from " + endpoint_text(source)});
    text += fmt::format("\n{}\n{}", printable(line), format_table("<<<", rows));
  }
  for (const auto& [group, stages] : config.parameter_groups)
    text += "\n" +
            printable(fmt::format("Parameter group {}: {}", group, fmt::join(stages, ", "))) + "\n";
  return text;
}

std::string pipeline_json(const Pipeline& pipeline) {
  const PipelineStatistics statistics = pipeline.statistics();
  Json stages = Json::array();
  for (const Stage& stage : pipeline.config().stages) {
    Json inputs = Json::object();
    for (const auto& [input, source] : stage.inputs) inputs[input] = source_json(source);
    const bool is_model = !stage.model.empty();
    stages.push_back({{"name", stage.name},
                      {"model", is_model ? Json(stage.model.string()) : Json()},
                      {"function", is_model ? Json() : Json(stage.function_name)},
                      {"inputs", inputs},
                      {"replicas", stage.replicas},
                      {"threads", statistics.stages[stages.size()].threads},
                      {"affinity", stage.affinity},
                      {"device", stage.device}});
  }
  return json_line({{"format", "pipeline"},
                    {"inputs", ports_json(pipeline.inputs())},
                    {"outputs", ports_json(pipeline.outputs())},
                    {"stages", stages},
                    {"parameter_groups", pipeline.config().parameter_groups},
                    {"capacity", pipeline.capacity()}});
}

std::string pipeline_graphviz(const Pipeline& pipeline) {
  const std::vector<Stage>& stages = pipeline.config().stages;
  const std::vector<PipelinePort>& inputs = pipeline.inputs();
  const auto node_of = [&](const Endpoint& source) {
    if (source.stage.empty())
      return fmt::format("input{}", std::ranges::find(inputs, source.tensor, &PipelinePort::name) -
                                        inputs.begin());
    return fmt::format("stage{}",
                       std::ranges::find(stages, source.stage, &Stage::name) - stages.begin());
  };
  std::string text = "digraph pipeline {\n";
  for (const PipelinePort& port : inputs)
    text += fmt::format("  {} [{}];\n", node_of({{}, port.name}),
                        dot_label({port.name, port_type(port)}));
  for (const Stage& stage : stages) {
    const std::string node = node_of({stage.name});
    text += fmt::format("  {} [shape=box, {}];\n", node, dot_label({stage.name, work_text(stage)}));
    for (const auto& [input, source] : stage.inputs) {
      const std::string given = source.stage.empty() || source.tensor == input ? "" : source.tensor;
      text += fmt::format("  {} -> {} [{}];\n", node_of(source), node, dot_label({given, input}));
    }
  }
  int number = 0;
  for (const PipelinePort& port : pipeline.outputs()) {
    text += fmt::format("  output{0} [{1}];\n  {2} -> output{0} [{3}];\n", number++,
                        dot_label({port.name, port_type(port)}), node_of(port.endpoints[0]),
                        dot_label({port.endpoints[0].tensor}));
  }
  return text + "}\n";
}

}  // namespace sanderling::cli
