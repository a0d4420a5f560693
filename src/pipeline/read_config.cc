// Reads our own pipeline files.
#include <sanderling/pipeline_config.h>

#include "base/error.h"
#include "pipeline/file_format.h"

namespace sanderling {
namespace pipelines {
namespace {

Endpoint read_endpoint(const JsonPlace& place) {
  if (!place.value().is_object())
    place.refuse(R"(expected {"input": NAME} or {"stage": NAME, "output": NAME})");
  place.allow_keys({"input", "stage", "output"});
  const std::optional<JsonPlace> input = place.find("input");
  if (!input) return {place.at("stage").name(), place.at("output").name()};
  if (place.value().size() > 1) place.refuse("give 'input', or 'stage' and 'output', not both");
  return {{}, input->name()};
}

/// Fills in members from the keys of one object.
class SettingsReader {
 public:
  SettingsReader(JsonPlace object, std::filesystem::path folder)
      : object_(std::move(object)), folder_(std::move(folder)) {}

  template <typename Member>
  void operator()(const char* key, Member& member) const {
    if (const std::optional<JsonPlace> place = object_.find(key)) read(*place, member);
  }

 private:
  static void read(const JsonPlace& place, std::string& text) { text = place.text(); }
  static void read(const JsonPlace& place, int& count) { count = place.count(); }
  static void read(const JsonPlace& place, double& number) { number = place.number(); }
  static void read(const JsonPlace& place, float& number) {
    number = static_cast<float>(place.number());
  }
  void read(const JsonPlace& place, std::filesystem::path& path) const {
    path = folder_ / place.name();
  }
  template <typename T>
  void read(const JsonPlace& place, std::optional<T>& member) const {
    read(place, member.emplace());
  }
  /// A lone value stands for a list of one.
  template <typename T>
  void read(const JsonPlace& place, std::vector<T>& list) const {
    if (!place.value().is_array()) return read(place, list.emplace_back());
    for (const JsonPlace& element : place.elements()) read(element, list.emplace_back());
  }
  void read(const JsonPlace& place, Preprocess& settings) const {
    place.allow_keys({"input", "preset", "config_file", "mean", "std", "resize", "crop_fraction",
                      "interpolation", "resize_like", "pad_value", "width", "height",
                      "channel_order", "layout"});
    visit_preprocess(settings, SettingsReader(place, folder_));
  }
  void read(const JsonPlace& place, Postprocess& settings) const {
    place.allow_keys({"output", "activation", "top"});
    visit_postprocess(settings, SettingsReader(place, folder_));
  }

  JsonPlace object_;
  std::filesystem::path folder_;
};

Stage read_stage(const std::string& name, const JsonPlace& place,
                 const std::filesystem::path& folder) {
  place.allow_keys({"model", "function", "inputs", "outputs", "replicas", "affinity", "threads",
                    "signature", "weights", "device", "precision", "preprocess", "postprocess"});
  if (place.find("model").has_value() == place.find("function").has_value())
    place.refuse("give either 'model' or 'function'");
  Stage stage = {name};
  if (const std::optional<JsonPlace> function = place.find("function"))
    stage.function_name = function->name();
  if (const std::optional<JsonPlace> inputs = place.find("inputs")) {
    for (const auto& [input, source] : inputs->members())
      stage.inputs[input] = read_endpoint(source);
  }
  const SettingsReader read(place, folder);
  read("model", stage.model);
  read("outputs", stage.outputs);
  read("replicas", stage.replicas);
  read("affinity", stage.affinity);
  read("threads", stage.threads);
  read("signature", stage.signature);
  read("weights", stage.weights);
  read("device", stage.device);
  read("precision", stage.precision);
  read("preprocess", stage.preprocess);
  read("postprocess", stage.postprocess);
  return stage;
}

PipelineConfig read_own_config(const JsonPlace& top, const std::filesystem::path& folder) {
  if (const std::optional<JsonPlace> version = top.find("version");
      version && version->count() != kFileVersion) {
    fail(ErrorCode::kUnsupported, "it is of version {}, and this release reads version {}",
         version->count(), kFileVersion);
  }
  top.allow_keys({"version", "stages", "outputs", "parameter_groups", "capacity"});
  PipelineConfig config;
  for (const auto& [name, stage] : top.at("stages").members())
    config.stages.push_back(read_stage(name, stage, folder));
  for (const auto& [name, source] : top.at("outputs").members())
    config.outputs.push_back({name, read_endpoint(source)});
  if (const std::optional<JsonPlace> groups = top.find("parameter_groups")) {
    for (const auto& [name, stages] : groups->members())
      SettingsReader(*groups, folder)(name.c_str(), config.parameter_groups[name]);
  }
  SettingsReader(top, folder)("capacity", config.capacity);
  return config;
}

}  // namespace
}  // namespace pipelines

PipelineConfig read_pipeline(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path file = pipelines::file_at(path);
  const auto read = [&] {
    const pipelines::Json json = pipelines::read_json(file);
    // Absolute, so that the host may change folder before it loads or saves.
    const std::filesystem::path whole = std::filesystem::absolute(file, ignored);
    if (pipelines::is_tvm_file(json)) return pipelines::read_tvm_config(json, whole);
    return pipelines::read_own_config(pipelines::JsonPlace(json), whole.parent_path());
  };
  return with_context(read, [&] { return fmt::format("cannot read '{}'", file.string()); });
}

}  // namespace sanderling
