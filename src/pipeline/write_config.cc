// Writes pipeline files.
#include <sanderling/pipeline_config.h>

#include "base/error.h"
#include "io/atomic_file.h"
#include "pipeline/file_format.h"
#include "runtime/load.h"
#include "runtime/model_state.h"

namespace sanderling {
namespace pipelines {
namespace {

Json endpoint_json(const Endpoint& endpoint) {
  if (endpoint.stage.empty()) return {{"input", endpoint.tensor}};
  return {{"stage", endpoint.stage}, {"output", endpoint.tensor}};
}

/// Adds the members that are not empty to one object.
class SettingsWriter {
 public:
  SettingsWriter(Json& object, std::filesystem::path folder)
      : object_(object), folder_(std::move(folder)) {}

  template <typename Member>
  void operator()(const char* key, const Member& member) const {
    if (!member.empty()) object_[key] = member;
  }
  template <typename T>
  void operator()(const char* key, const std::optional<T>& member) const {
    if (member) object_[key] = *member;
  }
  /// Links among the folders are resolved, since ".." follows them. The file's own name is kept.
  void operator()(const char* key, const std::filesystem::path& path) const {
    if (path.empty()) return;
    const std::filesystem::path whole = std::filesystem::absolute(path);
    object_[key] = (std::filesystem::relative(whole.parent_path(), folder_) / whole.filename())
                       .lexically_normal()
                       .generic_string();
  }
  void operator()(const char* key, const std::optional<Preprocess>& settings) const {
    if (settings)
      visit_preprocess(*settings, SettingsWriter(object_[key] = Json::object(), folder_));
  }
  void operator()(const char* key, const std::optional<Postprocess>& settings) const {
    if (settings)
      visit_postprocess(*settings, SettingsWriter(object_[key] = Json::object(), folder_));
  }

 private:
  Json& object_;
  std::filesystem::path folder_;
};

/// A stage that names the file of its loaded model, with the settings that it was loaded with.
Stage by_path(Stage stage) {
  if (!stage.loaded) return stage;
  const auto& origin = Model::State::of(*stage.loaded)->source.origin;
  if (!origin || origin->path.empty())
    fail(ErrorCode::kInvalidArgument, "the model of stage '{}' has no file to name", stage.name);
  stage.model = origin->path;
  stage.device = origin->options.device;
  stage.precision = origin->options.precision;
  stage.preprocess = origin->options.preprocess;
  stage.postprocess = origin->options.postprocess;
  return stage;
}

Json stage_json(const Stage& stage, const std::filesystem::path& folder) {
  Json json = Json::object();
  const SettingsWriter write(json, folder);
  write("model", stage.model);
  if (stage.model.empty())
    json["function"] = stage.function_name.empty() ? stage.name : stage.function_name;
  write("signature", stage.signature);
  json["inputs"] = Json::object();
  for (const auto& [name, source] : stage.inputs) json["inputs"][name] = endpoint_json(source);
  write("outputs", stage.outputs);
  if (stage.replicas != 1) json["replicas"] = stage.replicas;
  write("affinity", stage.affinity);
  if (stage.threads != 0) json["threads"] = stage.threads;
  write("weights", stage.weights);
  if (stage.device != "cpu") json["device"] = stage.device;
  if (stage.precision != "f32") json["precision"] = stage.precision;
  write("preprocess", stage.preprocess);
  write("postprocess", stage.postprocess);
  return json;
}

std::string config_text(const PipelineConfig& config, const std::filesystem::path& folder) {
  Json json = {{"version", kFileVersion}, {"stages", Json::object()}, {"outputs", Json::object()}};
  for (const Stage& stage : config.stages)
    json["stages"][stage.name] = stage_json(by_path(stage), folder);
  for (const auto& [name, source] : config.outputs) json["outputs"][name] = endpoint_json(source);
  if (!config.parameter_groups.empty()) json["parameter_groups"] = config.parameter_groups;
  if (config.capacity != 0) json["capacity"] = config.capacity;
  return json.dump(2) + "\n";
}

}  // namespace
}  // namespace pipelines

void write_pipeline(const std::filesystem::path& path, const PipelineConfig& config) {
  const std::filesystem::path target = pipelines::file_at(path);
  const auto write = [&] {
    std::string text;
    try {
      text = pipelines::config_text(config, std::filesystem::absolute(target).parent_path());
    } catch (const pipelines::Json::type_error&) {
      fail(ErrorCode::kInvalidArgument, "a name or a path is not UTF-8");
    } catch (const std::filesystem::filesystem_error& error) {
      fail(ErrorCode::kFileAccess, "{}", error.code().message());
    }
    io::AtomicFile file(target);
    file.write(std::as_bytes(std::span(text)), Stop());
    file.commit(Stop());
  };
  with_context(write, [&] { return fmt::format("cannot write '{}'", target.string()); });
}

}  // namespace sanderling
