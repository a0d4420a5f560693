/// What a Pipeline is made of, and the files that hold it. See docs/pipelines.md.
#pragma once

#include <sanderling/export.h>
#include <sanderling/model.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sanderling {

/// Tensors by name. They are shared and not copied, so leave their elements as they are.
using Tensors = std::map<std::string, Tensor, std::less<>>;

/// A stage's tensor or, with no stage, an input of the pipeline.
struct Endpoint {
  std::string stage = {};
  std::string tensor = {};

  bool operator==(const Endpoint&) const = default;
};

struct StageCall {
  Tensors inputs;
  std::int64_t item = 0;
  /// Whether the item is no longer wanted. A slow function should ask, and then return or throw.
  std::function<bool()> cancelled = nullptr;
};

/// If it throws, that item fails. The replicas of a stage call it at the same time.
using StageFunction = std::function<Tensors(const StageCall& call)>;

/// Give one of `model`, `loaded` and `function`.
struct Stage {
  std::string name = {};
  std::filesystem::path model = {};
  std::optional<Model> loaded = {};
  StageFunction function = nullptr;
  /// What a pipeline file calls the function. Empty means the stage's name.
  std::string function_name = {};
  /// Where each of its inputs comes from.
  std::map<std::string, Endpoint> inputs = {};
  /// For a function, what it gives; empty means whatever is connected. For a model, these make the
  /// stage a part of it: that which computes them from `inputs`. Both may then be inner tensors.
  std::vector<std::string> outputs = {};
  /// How many items it works on at once, each on a thread. With one, it sees them in order.
  int replicas = 1;
  /// The processors that its threads may use. Empty means all.
  std::vector<int> affinity = {};

  /// The rest is for a model. 0 threads for each replica means a fair share of the processors.
  int threads = 0;
  std::string signature = {};
  /// A safetensors file, whose tensors replace the model's weights of the same names.
  std::filesystem::path weights = {};
  /// These four are as in LoadOptions. A `loaded` model has its own.
  std::string device = "cpu";
  std::string precision = "f32";
  std::optional<Preprocess> preprocess = {};
  std::optional<Postprocess> postprocess = {};
};

struct PipelineOutput {
  std::string name;
  Endpoint source;
};

struct PipelineConfig {
  std::vector<Stage> stages = {};  ///< In any order.
  std::vector<PipelineOutput> outputs = {};
  /// For each group, the stages whose weights Pipeline::set_parameters() replaces together.
  std::map<std::string, std::vector<std::string>> parameter_groups = {};
  /// The most items in the pipeline at once. 0 means four for each replica.
  int capacity = 0;
  /// What was ignored or guessed, a sentence each.
  std::vector<std::string> notices = {};
};

/// Reads a pipeline file, a folder's pipeline.json, or TVM's configuration. It loads no model, and
/// gives a function's stage only its `function_name`.
SANDERLING_API PipelineConfig read_pipeline(const std::filesystem::path& path);

/// Paths are written relative to the file, which appears whole or not at all.
SANDERLING_API void write_pipeline(const std::filesystem::path& path, const PipelineConfig& config);

struct SplitOptions {
  /// Give one of these two: how many stages of equal cost, or the tensors that end all but the
  /// last.
  int stages = 0;
  std::vector<std::string> at = {};
  std::string signature = {};
  /// For measuring. An input left out has its `example_shape`.
  std::map<std::string, Shape> shapes = {};
  /// The stages get its device and precision.
  LoadOptions load = {};
};

/// A pipeline with the inputs and outputs of a model, whose stages are parts of that file.
SANDERLING_API PipelineConfig split_model(const std::filesystem::path& model,
                                          const SplitOptions& options);

}  // namespace sanderling
