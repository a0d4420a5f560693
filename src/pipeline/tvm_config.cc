// Reads the configuration of TVM's pipeline executor.
#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "pipeline/file_format.h"

namespace sanderling::pipelines {
namespace {

namespace fs = std::filesystem;

std::vector<int> numbers_in(const JsonPlace& place) {
  std::vector<int> numbers;
  for (const std::string& word : split(place.text(), ",; ")) {
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, numbers.emplace_back());
    if (error != std::errc() || stop != end || numbers.back() < 0)
      place.refuse(fmt::format("expected numbers such as \"0,1\", not '{}'", place.text()));
  }
  return numbers;
}

/// DLPack's type and index, such as "1,0", or one of our own names.
std::string device_of(const JsonPlace& place) {
  constexpr int kCpu = 1;
  constexpr int kVulkan = 7;
  if (place.text().find_first_of("0123456789") != 0)
    return place.text().empty() ? "cpu" : place.text();
  const std::vector<int> numbers = numbers_in(place);
  if (numbers.size() > 2) place.refuse("expected a device's type and index, such as \"1,0\"");
  if (numbers[0] == kCpu) return "cpu";
  if (numbers[0] == kVulkan) return fmt::format("vulkan:{}", numbers.size() > 1 ? numbers[1] : 0);
  place.refuse(fmt::format("there is no device of type {}; \"1,0\" is the CPU", numbers[0]));
}

/// TVM writes paths as they were where it exported, so a folder that has moved has them beside it.
fs::path exported_file(const JsonPlace& place, const fs::path& folder) {
  const fs::path written = folder / place.name();
  const fs::path beside = folder / written.filename();
  std::error_code ignored;
  return !fs::exists(written, ignored) && fs::exists(beside, ignored) ? beside : written;
}

bool has_text(const std::optional<JsonPlace>& place) { return place && !place->text().empty(); }

class TvmReader {
 public:
  void read_modules(const JsonPlace& list, const fs::path& folder) {
    config_.stages.resize(list.elements().size());
    for (const JsonPlace& module : list.elements()) {
      module.allow_keys({"mod_idx", "lib_name", "json_name", "params_name", "dev"});
      Stage& stage = stage_of(module);
      if (!stage.name.empty()) module.at("mod_idx").refuse("two modules have this index");
      stage.name = fmt::format("mod{}", module.at("mod_idx").count());
      stage.model = exported_file(module.at("lib_name"), folder);
      if (is_one_of(stage.model.extension().string(), {".so", ".tar", ".dll", ".dylib", ".o"})) {
        fail(ErrorCode::kUnsupported,
             "'{}' is a library that TVM compiled, which cannot be run; put the model that it was "
             "compiled from in 'lib_name'",
             module.at("lib_name").text());
      }
      if (has_text(module.find("params_name")))
        stage.weights = exported_file(module.at("params_name"), folder);
      if (const std::optional<JsonPlace> device = module.find("dev"))
        stage.device = device_of(*device);
      if (has_text(module.find("json_name"))) {
        config_.notices.push_back(fmt::format(
            "the json_name of {} is ignored, since its model file holds the graph", stage.name));
      }
    }
  }

  void read_connections(const JsonPlace& top) {
    top.allow_keys({"module_connection", "input_connection", "param_connection"});
    for (const JsonPlace& module : top.at("module_connection").elements()) read_outputs(module);
    for (const JsonPlace& input : top.at("input_connection").elements()) {
      input.allow_keys({"global_interface_name", "mod_idx", "module_interface_name"});
      connect(input, input.at("module_interface_name"),
              {{}, input.at("global_interface_name").name()});
    }
    if (const std::optional<JsonPlace> groups = top.find("param_connection")) {
      for (const JsonPlace& group : groups->elements()) {
        group.allow_keys({"global_param_name", "mod_idx"});
        config_.parameter_groups[group.at("global_param_name").name()].push_back(
            stage_of(group).name);
      }
    }
    for (const auto& [index, source] : outputs_) {
      if (index != std::ssize(config_.outputs))
        top.refuse(fmt::format("no output has the global_output_index {}", config_.outputs.size()));
      config_.outputs.push_back({std::to_string(index), source});
    }
  }

  const PipelineConfig& config() const { return config_; }

 private:
  Stage& stage_of(const JsonPlace& object) {
    const JsonPlace index = object.at("mod_idx");
    if (index.count() >= std::ssize(config_.stages)) {
      index.refuse(fmt::format("there is no module {}; the load configuration has {}, from 0",
                               index.count(), config_.stages.size()));
    }
    return config_.stages[index.count()];
  }

  void connect(const JsonPlace& module, const JsonPlace& input, const Endpoint& source) {
    if (!stage_of(module).inputs.emplace(input.name(), source).second)
      input.refuse(
          fmt::format("input '{}' of {} is connected twice", input.name(), stage_of(module).name));
  }

  void read_outputs(const JsonPlace& module) {
    module.allow_keys({"mod_idx", "cpu_affinity", "dev", "output"});
    Stage& stage = stage_of(module);
    if (has_text(module.find("cpu_affinity")))
      stage.affinity = numbers_in(module.at("cpu_affinity"));
    if (module.at("output").elements().empty())
      module.at("output").refuse("a module needs an output");
    for (const JsonPlace& output : module.at("output").elements()) {
      output.allow_keys({"output_idx", "dependencies"});
      const Endpoint source = {stage.name, fmt::format("#{}", output.at("output_idx").count())};
      for (const JsonPlace& reader : output.at("dependencies").elements()) {
        reader.allow_keys({"mod_idx", "input_name", "global_output_index"});
        const std::optional<JsonPlace> index = reader.find("global_output_index");
        if (index && !outputs_.emplace(index->count(), source).second)
          index->refuse("two outputs have this index");
        if (!index || reader.find("mod_idx")) connect(reader, reader.at("input_name"), source);
      }
    }
  }

  PipelineConfig config_;
  std::map<int, Endpoint> outputs_;
};

template <typename Read>
void read_tvm_part(const fs::path& path, const Read& read) {
  with_context([&] { read(JsonPlace(read_json(path))); },
               [&] { return fmt::format("in '{}'", path.string()); });
}

}  // namespace

bool is_tvm_file(const Json& json) {
  if (json.is_array()) return !json.empty() && json.front().contains("mod_idx");
  return json.contains("load_config") || json.contains("pipeline_config") ||
         json.contains("module_connection");
}

PipelineConfig read_tvm_config(const Json& json, const fs::path& path) {
  if (json.is_array() || json.contains("module_connection")) {
    fail(ErrorCode::kInvalidFile,
         "it is half of a TVM configuration; give the file that names both halves, as "
         R"({{"load_config": PATH, "pipeline_config": PATH}})");
  }
  const JsonPlace top(json);
  top.allow_keys({"load_config", "pipeline_config"});
  TvmReader reader;
  const fs::path modules = exported_file(top.at("load_config"), path.parent_path());
  read_tvm_part(modules,
                [&](const JsonPlace& x) { reader.read_modules(x, modules.parent_path()); });
  read_tvm_part(exported_file(top.at("pipeline_config"), path.parent_path()),
                [&](const JsonPlace& x) { reader.read_connections(x); });
  return reader.config();
}

}  // namespace sanderling::pipelines
