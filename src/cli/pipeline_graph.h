/// A pipeline's graph, as `inspect` prints it.
#pragma once

#include <sanderling/pipeline.h>

#include <string>

namespace sanderling::cli {

/// Whether it is a JSON file, or a folder with a pipeline.json.
bool is_pipeline(const std::string& path);
/// Its functions are stand-ins, so it is not for running.
Pipeline load_for_looking(const std::string& path);

std::string pipeline_text(const std::string& title, const Pipeline& pipeline);
std::string pipeline_json(const Pipeline& pipeline);
std::string pipeline_graphviz(const Pipeline& pipeline);

}  // namespace sanderling::cli
