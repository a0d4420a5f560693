/// What the readers and the writer of pipeline files share.
#pragma once

#include <sanderling/pipeline_config.h>

#include <filesystem>

#include "pipeline/json_place.h"

namespace sanderling::pipelines {

inline constexpr int kFileVersion = 1;

/// A folder stands for its pipeline.json.
inline std::filesystem::path file_at(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? path / "pipeline.json" : path;
}

/// Whether it is one of the three files that TVM's pipeline executor writes.
bool is_tvm_file(const Json& json);
/// Its stages' outputs are named by position, as "#0".
PipelineConfig read_tvm_config(const Json& json, const std::filesystem::path& path);

/// Calls `visit(key, member)` for each setting.
template <typename Settings, typename Visit>
void visit_preprocess(Settings& settings, const Visit& visit) {
  visit("input", settings.input);
  visit("preset", settings.preset);
  visit("config_file", settings.config_file);
  visit("mean", settings.mean);
  visit("std", settings.std);
  visit("resize", settings.resize);
  visit("crop_fraction", settings.crop_fraction);
  visit("interpolation", settings.interpolation);
  visit("resize_like", settings.resize_like);
  visit("pad_value", settings.pad_value);
  visit("width", settings.width);
  visit("height", settings.height);
  visit("channel_order", settings.channel_order);
  visit("layout", settings.layout);
}

template <typename Settings, typename Visit>
void visit_postprocess(Settings& settings, const Visit& visit) {
  visit("output", settings.output);
  visit("activation", settings.activation);
  visit("top", settings.top);
}

}  // namespace sanderling::pipelines
