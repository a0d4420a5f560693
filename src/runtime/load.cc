// From a file or bytes to a Model.
#include <array>

#include "base/error.h"
#include "base/float_mode.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/importer.h"
#include "runtime/model_state.h"

namespace sanderling {
namespace {

constexpr std::array kFormats = {&tflite::kFormat, &onnx::kFormat};

void check_options(const LoadOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::kInvalidArgument, "threads is {}; give a count, or 0 for all", options.threads);
  }
  if (options.precision != "f32") {
    fail(ErrorCode::kInvalidArgument, "unknown precision '{}'; there is 'f32'", options.precision);
  }
  if (options.device != "cpu") {
    fail(ErrorCode::kInvalidArgument, "unknown device '{}'; there is 'cpu'", options.device);
  }
}

const Format& recognize(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail(ErrorCode::kInvalidModel, "it is empty");
  for (const Format* format : kFormats) {
    if (format->recognizes(bytes)) return *format;
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorCode::kInvalidModel, "it is a Git LFS pointer; fetch the model with `git lfs pull`");
  }
  fail(ErrorCode::kInvalidModel, "it is not a TFLite or ONNX model");
}

Model load_bytes(const ModelBytes& bytes, const LoadOptions& options) {
  const ScopedFloatMode mode(/*flush_subnormals=*/false);
  const Stop stop;
  const Format& format = recognize(bytes.bytes);
  return compile_model(format.name, format.import(bytes, stop), options, stop);
}

}  // namespace

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  const auto load_file = [&] {
    const auto file = std::make_shared<const MappedFile>(path);
    const Model model = load_bytes({file->bytes(), file, path.parent_path()}, options);
    file->release_pages();
    return model;
  };
  return with_context(load_file, [&] { return fmt::format("cannot load '{}'", path.string()); });
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options,
           std::shared_ptr<const void> owner) {
  constexpr std::uintptr_t kAlignment = 16;
  check_options(options);
  const auto load_memory = [&] {
    if (!owner || reinterpret_cast<std::uintptr_t>(bytes.data()) % kAlignment != 0) {
      const Tensor copy = Tensor::copy_of(TensorView(DType::kUInt8, {std::ssize(bytes)}, bytes));
      bytes = copy.bytes();
      owner = copy.owner();
    }
    return load_bytes({bytes, owner, std::nullopt}, options);
  };
  return with_context(load_memory, [] { return "cannot load the model from memory"; });
}

}  // namespace sanderling
