/// The C++ entry point: load a model, look at it, and make Sessions that run it.
#pragma once

#include <sanderling/cancel.h>
#include <sanderling/custom_operator.h>
#include <sanderling/error.h>
#include <sanderling/export.h>
#include <sanderling/model_info.h>
#include <sanderling/processing.h>
#include <sanderling/profile.h>
#include <sanderling/runner.h>
#include <sanderling/session.h>
#include <sanderling/tensor.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

/// A file's content. It is copied, unless `owner` keeps it alive and unchanged.
struct FileBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner = nullptr;
};

struct LoadOptions {
  /// The most threads that one run uses, the caller's included. 0 means all of the process's pool.
  int threads = 0;
  /// The arithmetic of float operators: "f32"; "bf16", which lets convolutions and matrix products
  /// round their operands to bfloat16 where the processor is faster that way; or "f16", which does
  /// the same with float16 on a GPU.
  std::string precision = "f32";
  /// "cpu", "vulkan" or one such as "vulkan:1". What a GPU cannot run stays on the CPU. See
  /// devices.h.
  std::string device = "cpu";
  /// Reorders operators so that a GPU gets as few partitions as can be. False keeps their order.
  bool clustering = true;
  /// Gives a GPU even the partitions that are too small to repay their transfers.
  bool offload_small = false;
  /// False runs the graph as imported, on the slow reference operators.
  bool optimize = true;
  /// Treats subnormal floats as zero during a run, since they slow some processors greatly.
  bool flush_subnormals = true;
  /// Keeps weights no larger than float32, at a cost in speed: 3 by 3 convolutions are computed
  /// directly, and not by Winograd's method.
  bool save_memory = false;
  /// If given, packed weights are kept there, and a later load maps them back in. It is made if it
  /// is missing. See cache.h.
  std::filesystem::path cache_folder = {};
  /// In bytes. Beyond it, the least recently used entries go, unless they are in use.
  std::int64_t cache_limit = std::int64_t{10} << 30;
  /// By type: a TFLite operator's custom code, or an ONNX node's "domain.Type". One of these takes
  /// the place of any operator that Sanderling has under that name.
  std::map<std::string, CustomOperator> custom_operators = {};
  /// Files of weights, by the names that the model gives them. Any other is read from its folder.
  std::map<std::string, FileBytes> external_data = {};
  /// A JSON file of debug symbols for the operators. docs/profiling.md gives its forms.
  std::filesystem::path debug_symbols = {};
  /// Built into the graph, in each signature that has their input or output. See Model::recipe().
  std::optional<Preprocess> preprocess = {};
  std::optional<Postprocess> postprocess = {};
  /// These stop loading, as those of RunOptions stop a run.
  std::optional<std::chrono::nanoseconds> timeout = {};
  std::optional<CancelToken> cancel = {};
  std::function<bool()> should_abort = nullptr;
  std::chrono::nanoseconds polling_period = kDefaultPollingPeriod;
};

/// A loaded and compiled model. It is immutable, cheap to copy and safe to share between threads.
class SANDERLING_API Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<const State> state);
  // Moving copies, so that no Model is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

  /// "tflite", "onnx", "openvino" or "coreml".
  const std::string& format() const;
  const Metadata& metadata() const;
  /// What LoadOptions::preprocess and postprocess came to.
  const Recipe& recipe() const;
  /// The most that one run uses.
  int threads() const;
  /// In the file's order. A file without signatures has one, "serving_default", by tensor names.
  const std::vector<Signature>& signatures() const;
  /// An empty key means the only signature, or else "serving_default". Throws kUnknownSignature.
  const Signature& signature(std::string_view key = {}) const;
  /// How many operators of each type the file holds, by the format's own type names.
  std::map<std::string, std::int64_t> operator_counts() const;
  /// The steps that a run takes. An input left out of `shapes` has its `example_shape`.
  Plan plan(std::string_view signature = {}, const std::map<std::string, Shape>& shapes = {}) const;

  Session session(const SessionOptions& options = {}) const;

 private:
  friend State;
  std::shared_ptr<const State> state_;
};

/// Loads a TFLite, ONNX, OpenVINO IR or Core ML model, recognised by its content. The path may be
/// an .mlpackage folder. A file is mapped, so do not rewrite it in place while the Model lives;
/// renaming another over it is safe.
SANDERLING_API Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Loads a model from memory. The bytes are copied, unless `owner` keeps them alive and unchanged.
SANDERLING_API Model load(std::span<const std::byte> bytes, const LoadOptions& options = {},
                          std::shared_ptr<const void> owner = nullptr);

/// A Model of only the steps before an input, whose one input is "pixels". Its one output, under
/// that input's name, can be passed on as it is. `options.preprocess` holds the settings.
SANDERLING_API Model make_preprocessor(const TensorInfo& input, const Metadata& metadata,
                                       const LoadOptions& options = {});

/// A Model of only the steps after an output. `options.postprocess` holds the settings.
SANDERLING_API Model make_postprocessor(const TensorInfo& output, const LoadOptions& options = {});

/// The library's version, such as "0.1.0".
SANDERLING_API std::string_view version();

}  // namespace sanderling
