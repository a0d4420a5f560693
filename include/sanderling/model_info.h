/// What a Model says about itself.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sanderling {

struct TensorInfo {
  std::string name;
  DType dtype = DType::kFloat32;
  Shape shape;  ///< -1 marks a dynamic dimension.
  std::optional<Quantization> quantization;
  /// For an input, `shape` with dynamic dimensions filled in: from the file where it suggests
  /// sizes, else with 1 on the first axis and 224 on the others.
  Shape example_shape;
  /// For an output, the graph operator that computes it, such as "softmax" or "sigmoid". Operators
  /// that only move, convert or requantise values are looked through.
  std::string producer;
  /// False if only a run can tell the rank. `shape` is then empty.
  bool has_rank = true;
  /// The size of the elements, or -1 for strings and where a dimension is dynamic.
  std::int64_t bytes = -1;
};

/// An entry point of a model. Inputs and outputs are in the file's order.
struct Signature {
  std::string key;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

/// What the file says about its first input and output. A field is empty if the file is silent.
struct Metadata {
  /// The input is (pixel - mean) / std, pixels being 0 to 255. One value, or one for each channel
  /// in the model's channel order.
  std::vector<float> mean;
  std::vector<float> std;
  std::string channel_order;  ///< "RGB" or "BGR".
  std::string layout;         ///< Such as "NCHW".
  std::string resize;         ///< "stretch", "crop", "fit" or "letterbox".
  std::vector<std::string> labels;
  std::optional<int> pad_value;  ///< The pixel level around an image that is left smaller.
  /// For a model that takes any size.
  std::optional<int> width;
  std::optional<int> height;
  std::optional<int> top;  ///< How many predictions to give.
  /// Any number of classes may hold at once: those whose sigmoid is above `threshold`.
  bool multi_label = false;
  std::optional<float> threshold;
  /// The output joins the scores of several separate classifications.
  bool hierarchical = false;
};

struct PlanStep {
  std::string kernel;
  bool reference = false;            ///< No tuned kernel took it, so a plain serial loop runs it.
  std::vector<std::string> sources;  ///< The names of the file's operators that it computes.
  DType dtype = DType::kFloat32;     ///< Of its first output.
  Shape shape;                       ///< Of its first output; -1 where only a run can tell.
  std::int64_t flops = 0;            ///< A multiply-add counts as two.
  std::string device = "cpu";        ///< Or one such as "vulkan:0".
  int partition = -1;                ///< On a GPU, which stretch of steps it is in, counted from 0.
  std::string reason = {};           ///< Why it stays on the CPU, if a GPU was asked for.
};

struct Plan {
  std::string instruction_set;  ///< Such as "avx2".
  std::vector<PlanStep> steps;
};

}  // namespace sanderling
