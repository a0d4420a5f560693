// From a file or bytes to a Model.
#include <array>

#include "base/error.h"
#include "base/float_mode.h"
#include "formats/coreml/importer.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/importer.h"
#include "runtime/model_state.h"
#include "runtime/processing.h"

namespace sanderling {
namespace {

// Core ML comes before ONNX, which takes any protobuf file that ends early for its own.
constexpr std::array kFormats = {&tflite::kFormat, &coreml::kFormat, &onnx::kFormat};

const Format& recognize(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail(ErrorCode::kInvalidModel, "it is empty");
  for (const Format* format : kFormats) {
    if (format->recognizes(bytes)) return *format;
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorCode::kInvalidModel, "it is a Git LFS pointer; fetch the model with `git lfs pull`");
  }
  if (text.substr(0, 8).find("ORTM") == 4) {
    fail(ErrorCode::kUnsupported,
         "it is in ONNX Runtime's own .ort format; load the .onnx file that it came from");
  }
  fail(ErrorCode::kInvalidModel, "it is not a TFLite, ONNX, OpenVINO IR or Core ML model");
}

/// The path itself, unless it is a model in the form of a folder.
std::filesystem::path model_file_at(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return path;
  for (const Format* format : kFormats) {
    if (format->find_in_folder == nullptr) continue;
    if (auto file = format->find_in_folder(path)) return *std::move(file);
  }
  return path;
}

/// The bytes, kept alive and aligned as importers need them.
Tensor hold(const FileBytes& file, const Stop& stop) {
  constexpr std::uintptr_t kAlignment = 16;
  const TensorView view(DType::kUInt8, {std::ssize(file.bytes)}, file.bytes);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(file.bytes.data()) % kAlignment == 0;
  return file.owner && is_aligned ? Tensor(view, file.owner) : copy_of(view, stop);
}

/// Where a model's bytes are mapped from, if they are.
struct Source {
  std::shared_ptr<const MappedFile> file = nullptr;
  std::optional<std::filesystem::path> folder = {};
  std::string name = {};
};

Model load_bytes(const FileBytes& given, const Source& source, const LoadOptions& options) {
  const ScopedFloatMode mode(/*flush_subnormals=*/false);
  const Stop stop(options, "loading");
  stop.check();
  const Format& format = recognize(given.bytes);
  const Tensor file = hold(given, stop);
  ModelBytes bytes{file.bytes(), file.owner(), source.folder};
  bytes.file_name = source.name;
  for (const auto& [name, data] : options.external_data)
    bytes.external_data[name] = hold(data, stop);
  bytes.custom_operators.insert(options.custom_operators.begin(), options.custom_operators.end());
  ImportedModel imported = format.import(bytes, stop);
  if (source.file) imported.weight_files.push_back(source.file);
  Recipe recipe = add_processing(imported, options);
  return compile_model({std::string(format.name), file, source.name, std::move(recipe)},
                       std::move(imported), options, stop);
}

}  // namespace

void check_load_options(const LoadOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::kInvalidArgument, "threads is {}; give a count, or 0 for all", options.threads);
  }
  if (options.precision != "f32" && options.precision != "bf16") {
    fail(ErrorCode::kInvalidArgument, "unknown precision '{}'; there are 'f32' and 'bf16'",
         options.precision);
  }
  if (options.cache_limit <= 0) {
    fail(ErrorCode::kInvalidArgument, "cache_limit is {}; give a number of bytes above 0",
         options.cache_limit);
  }
  if (options.device != "cpu") {
    fail(ErrorCode::kInvalidArgument, "unknown device '{}'; there is 'cpu'", options.device);
  }
  for (const auto& [type, custom] : options.custom_operators) {
    if (custom.shape_rule && custom.run) continue;
    fail(ErrorCode::kInvalidArgument, "custom operator '{}' needs a shape rule and a run function",
         type);
  }
}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  check_load_options(options);
  const auto load_file = [&] {
    const std::filesystem::path inner = model_file_at(path);
    const auto file = std::make_shared<const MappedFile>(inner);
    // Absolute, since a deferred part may read its weights after the host has changed folder.
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::absolute(inner, ignored).parent_path();
    const std::string name = (path / "").parent_path().filename();  // Without a trailing slash.
    return load_bytes({file->bytes(), file}, {file, folder, name}, options);
  };
  return with_context(load_file, [&] { return fmt::format("cannot load '{}'", path.string()); });
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options,
           std::shared_ptr<const void> owner) {
  check_load_options(options);
  return with_context([&] { return load_bytes({bytes, std::move(owner)}, {}, options); },
                      [] { return "cannot load the model from memory"; });
}

}  // namespace sanderling
