/// A pipeline's connections, checked and numbered. Each tensor of an item has a slot.
#pragma once

#include <sanderling/pipeline.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/stage_models.h"

namespace sanderling::pipelines {

struct Socket {
  std::string name;
  std::size_t slot;
  bool is_from_model = false;
};

struct StageWiring {
  std::string name;
  std::vector<Socket> inputs = {};
  std::vector<Socket> outputs = {};         ///< Those that anything reads.
  std::vector<std::size_t> followers = {};  ///< The stages that it feeds, each once.
  int feeders = 0;
};

struct Wiring {
  std::vector<StageWiring> stages;
  std::vector<PipelinePort> inputs;  ///< These two run parallel.
  std::vector<std::size_t> input_slots;
  std::vector<PipelinePort> outputs;  ///< And these two.
  std::vector<std::size_t> output_slots;
  std::vector<int> readers;  ///< By slot: the stage inputs and pipeline outputs that take it.

  /// The stages must be sorted. It puts the outputs' names in the place of positions such as "#0".
  static Wiring of(PipelineConfig& config, const StageModels& models);

  /// The tensors by slot. Throws if they do not suit.
  std::vector<Tensor> accept(Tensors given) const;
};

}  // namespace sanderling::pipelines
