/// The C++ entry point: load a model, look at it, and make Sessions that run it.
#pragma once

#include <sanderling/error.h>
#include <sanderling/export.h>
#include <sanderling/model_info.h>
#include <sanderling/session.h>
#include <sanderling/tensor.h>

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

struct LoadOptions {
  /// The most threads that one run uses, the caller's included. 0 means all of the process's pool.
  int threads = 0;
  /// The arithmetic of float operators. Only "f32" exists.
  std::string precision = "f32";
  /// Only "cpu" exists.
  std::string device = "cpu";
  /// False runs the graph as imported, on the slow reference operators.
  bool optimize = true;
  /// Treats subnormal floats as zero during a run, since they slow some processors greatly.
  bool flush_subnormals = true;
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

  /// "tflite" or "onnx".
  const std::string& format() const;
  const Metadata& metadata() const;
  /// In the file's order. A file without signatures has one, "serving_default", by tensor names.
  const std::vector<Signature>& signatures() const;
  /// An empty key means the only signature, or else "serving_default". Throws kUnknownSignature.
  const Signature& signature(std::string_view key = {}) const;
  /// How many operators of each type the file holds, by the format's own type names.
  std::map<std::string, std::int64_t> operator_counts() const;
  /// The steps that a run takes. An input left out of `shapes` has its `example_shape`.
  Plan plan(std::string_view signature = {}, const std::map<std::string, Shape>& shapes = {}) const;

  Session session() const;

 private:
  std::shared_ptr<const State> state_;
};

/// Loads a TFLite or ONNX file, recognised by its content. The file is mapped, so do not rewrite it
/// in place while the Model lives; renaming another over it is safe.
SANDERLING_API Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Loads a model from memory. The bytes are copied, unless `owner` keeps them alive and unchanged.
SANDERLING_API Model load(std::span<const std::byte> bytes, const LoadOptions& options = {},
                          std::shared_ptr<const void> owner = nullptr);

/// The library's version, such as "0.1.0".
SANDERLING_API std::string_view version();

}  // namespace sanderling
